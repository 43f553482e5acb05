"""What is rated, and how a user's sheets are to be read."""

from typing import Self

from pydantic import model_validator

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


class Sheets(Section):
    """The top-level keys that stage 0 and `earmark evaluate` read ratings by."""

    scale: Scale = Scale()
    ppd_costs: UserPath | None = None
