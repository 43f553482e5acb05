"""What is rated, and how a user's sheets are to be read."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    WrapSerializer,
    field_validator,
    model_serializer,
    model_validator,
)

from earmark.config.base import Section, UserPath


class Range(NamedTuple):
    low: float
    high: float


class Scale(Section):
    name: str = "score"
    low: float = 0
    high: float = 4
    higher_is_better: bool = False
    ordinal: bool = False
    labels: tuple[str, ...] = ()  # lowest first, evenly spaced from low to high
    timing: bool = False  # pauses are part of what is rated, as they are of fluency
    # Of the raters, to judge predictions against. Phones always take the mean, as does training.
    consensus: Literal["mean", "median"] = "mean"
    words: Range | None = None  # if words are rated over another range than whole utterances
    phones: Range | None = None

    @model_validator(mode="before")
    @classmethod
    def _count_labels(cls, given: Any) -> Any:
        """Labels alone make an ordinal scale in steps of one."""
        labels = given.get("labels") if isinstance(given, dict) else None
        if not labels or not isinstance(labels, list | tuple) or "high" in given:
            return given
        return {"ordinal": True, "high": float(given.get("low", 0)) + len(labels) - 1} | given

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not re.search(r"[^\W_]", self.name):
            raise ValueError("name needs a letter or a digit")
        if self.labels and len({label.casefold() for label in self.labels}) < max(
            len(self.labels), 2
        ):
            raise ValueError("labels must be two or more different words")
        if any(low >= high for low, high in filter(None, [self.range, self.words, self.phones])):
            raise ValueError("low must be below high")
        if self.labels and self.ordinal and (self.high - self.low) % (len(self.labels) - 1):
            raise ValueError(
                f"{len(self.labels)} labels do not fit the whole numbers from {self.low:g} to"
                f" {self.high:g}. Set high: {self.low + len(self.labels) - 1:g}, or ordinal: false"
            )
        return self

    @model_serializer(mode="wrap")
    def _without_unused(self, serialise: Any) -> Any:
        """Most scales have none of these, and their stamps and results need not say so."""
        unused = [("consensus", "mean"), ("words", None), ("phones", None)]
        return dict(item for item in serialise(self).items() if item not in unused)

    @property
    def range(self) -> Range:
        return Range(self.low, self.high)

    def own_range(self, level: str) -> Range | None:
        return {"word": self.words, "phone": self.phones}.get(level)

    def at(self, level: str) -> "Scale":
        """The scale as it applies to a "word" or a "phone". At other levels it is itself."""
        changes: dict[str, object] = {"consensus": "mean"} if level == "phone" else {}
        if (own := self.own_range(level)) and own != self.range:
            changes |= own._asdict() | {"labels": (), "ordinal": False}
        return self.model_copy(update=changes) if changes else self

    @property
    def label_values(self) -> dict[str, float]:
        span, steps = self.high - self.low, len(self.labels) - 1
        return {label: self.low + span * n / steps for n, label in enumerate(self.labels)}


def _listed(given: object) -> object:
    return given if isinstance(given, list | tuple) else [Scale.model_validate(given)]


def _alone_if_one(values: tuple[Any, ...], serialise: Any) -> Any:
    return serialise(values)[0] if len(values) == 1 else serialise(values)


def _one_or_more(given: object) -> object:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


def _pairs(given: object) -> object:
    return list(given.items()) if isinstance(given, dict) else given


ONE_OR_MORE = WrapSerializer(_alone_if_one)
Words = Annotated[tuple[str, ...], BeforeValidator(_one_or_more)]


class Sheets(Section):
    """The top-level keys that stage 0 and `earmark evaluate` read ratings by."""

    model_config = ConfigDict(serialize_by_alias=True)

    scales: Annotated[tuple[Scale, ...], BeforeValidator(_listed), ONE_OR_MORE] = Field(
        default=(Scale(),), alias="scale", min_length=1
    )
    ratings: Annotated[tuple[UserPath, ...], BeforeValidator(_one_or_more)] = ()
    worksheet: Words = ()
    # Pairs, so that a stamp holds them as one setting and notices one that is added.
    columns: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)] = ()
    ignore_columns: Words = ()
    missing: Words = ()
    raters: Words = ()
    controls: Words = ()
    trust: Words = ()  # values, prompts and scales' directions that are as they were written
    ppd_costs: UserPath | None = None

    @field_validator("scales")
    @classmethod
    def _distinct_names(cls, scales: tuple[Scale, ...]) -> tuple[Scale, ...]:
        names = [re.sub(r"[\W_]", "", scale.name.casefold()) for scale in scales]
        if len(set(names)) < len(names):
            raise ValueError("two scales have one name. Give each its own")
        return scales

    @property
    def scale(self) -> Scale:
        """The first, which deals the folds. A system's config, from `on`, has no other."""
        return self.scales[0]

    def on(self, scale: Scale) -> Self:
        return self.model_copy(update={"scales": (scale,)})
