"""What is rated, and how a user's sheets are to be read."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, WrapSerializer, model_validator

from earmark.config.base import Section, UserPath


class Scale(Section):
    name: str = "score"
    low: float = 0
    high: float = 4
    higher_is_better: bool = False
    ordinal: bool = False

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


def _listed(given: object) -> object:
    return given if isinstance(given, list | tuple) else [Scale.model_validate(given)]


def _alone_if_one(values: tuple[Any, ...], serialise: Any) -> Any:
    return serialise(values)[0] if len(values) == 1 else serialise(values)


def _one_or_more(given: object) -> object:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


ONE_OR_MORE = WrapSerializer(_alone_if_one)


class Sheets(Section):
    """The top-level keys that stage 0 and `earmark evaluate` read ratings by."""

    model_config = ConfigDict(serialize_by_alias=True)

    scales: Annotated[tuple[Scale, ...], BeforeValidator(_listed), ONE_OR_MORE] = Field(
        default=(Scale(),), alias="scale", min_length=1
    )
    ratings: Annotated[tuple[UserPath, ...], BeforeValidator(_one_or_more)] = ()
    ppd_costs: UserPath | None = None

    @property
    def scale(self) -> Scale:
        """The first, which deals the folds. A system's config, from `on`, has no other."""
        return self.scales[0]

    def on(self, scale: Scale) -> Self:
        return self.model_copy(update={"scales": (scale,)})
