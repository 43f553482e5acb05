"""Whom a model learnt from, as far as a new speaker can be set beside them."""

from collections.abc import Sequence
from math import ceil, floor

import numpy as np
from pydantic import Field

from earmark.config.base import Section
from earmark.systems.other_words import is_judged

FEWEST_CONTROLS = 20  # with fewer, the ends of the range would be two people's own values
DOUBTED_LANGUAGE = -3.0  # log probability: severe voices and strong accents seldom get less
_OLDEST_CHILD = 12
_AGE_SLACK = 1.15  # a ratio, since a year means more at 5 than at 50


class Band(Section):
    """Nine in ten controls lie from `low` to `high`."""

    speakers: int
    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Band | None":
        """From a value for each speaker."""
        if len(values) < FEWEST_CONTROLS:
            return None
        # This method's quantiles hold for new speakers, where the usual ones are too narrow.
        low, median, high = np.quantile(values, [0.05, 0.5, 0.95], method="weibull").round(4)
        return cls(speakers=len(values), low=low, median=median, high=high)


class Reference(Section):
    """Older models have none of this."""

    ages: tuple[int, int] | None = None  # of the youngest and the oldest training speaker
    language_limit: float | None = None  # on the log probability of the model's language
    controls: dict[str, Band] = Field(default={})  # held-out scores, by the scale's name
    measures: dict[str, dict[str, Band]] = Field(default={})  # the controls', by task and key

    @property
    def lacks_children(self) -> bool:
        return bool(self.ages and self.ages[0] > _OLDEST_CHILD)

    def knows_age(self, age: float) -> bool:
        return not self.ages or self.ages[0] / _AGE_SLACK <= age <= self.ages[1] * _AGE_SLACK


def shows_language(text: str, language: str) -> bool:
    """A single word or a pseudo-word could be in any language."""
    return not text or is_judged(text, language)


def age_range(ages: Sequence[float | None]) -> tuple[int, int] | None:
    """From each utterance's age. It is unknown unless most of them have one."""
    known = [age for age in ages if age]
    return (floor(min(known)), ceil(max(known))) if 2 * len(known) > len(ages) else None
