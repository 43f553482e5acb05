"""How far a score may lie from the listeners' rating, going by held-out speakers."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from earmark.config.base import Section

LEVEL = 0.9
FEWEST_SPEAKERS = 9  # with fewer, even the largest error does not bound nine in ten
NEGLIGIBLE = 0.05  # of an interval's width
_NARROWEST = 0.5  # of the width at the mean score
_SCEPTICISM = 20  # speakers: with so many, half of the widening's slope is believed
_COVERAGE_GROUPS = 20  # of speakers, left out in turn

Ends = tuple[float, float]  # of the scale


class Widening(Section):
    """Errors are usually larger in severe speech, so an interval's width follows its score."""

    centre: float = 0
    slope: float = 0

    def at(self, scores: ArrayLike) -> np.ndarray:
        return np.maximum(1 + self.slope * np.subtract(scores, self.centre), _NARROWEST)


class Margin(Section):
    """Half of an interval's width, and how often it held. None if speakers are too few to say."""

    items: PositiveInt
    half_width: NonNegativeFloat | None  # at the mean score
    widening: Widening = Widening()
    coverage: float | None  # each speaker judged by a margin set without them, or their site
    worst_third_coverage: float | None  # among the speakers with the worst ratings
    mean_width: NonNegativeFloat | None = None  # of the intervals so judged, within the scale

    def at(self, score: float) -> float:
        """The half-width for this score."""
        return (
            np.inf if self.half_width is None else self.half_width * self.widening.at(score).item()
        )


class Spread(Section):
    """Standard deviations of held-out scores, from speakers who had several items."""

    within_speakers: NonNegativeFloat  # of one sitting's items
    between_speakers: NonNegativeFloat  # of sittings' means


class Intervals(Section):
    speakers: NonNegativeInt  # held out and rated
    recording: Margin  # round one recording's own rating
    by_items: tuple[Margin, ...]  # round the rating of a whole sitting; ascending, from one item
    spread: Spread | None = None
    sites: NonNegativeInt = 0  # if not 0, each error is on a site that its model had not heard

    def margin(self, items: int) -> Margin:
        """That of the largest number of items that was measured and is not above `items`."""
        return self.by_items[bisect_right(self.by_items, items, key=lambda m: m.items) - 1]

    @property
    def narrowest_from(self) -> int | None:
        """From so many items on, the interval is within 5% of the narrowest that was measured."""
        if (narrowest := self.by_items[-1].half_width) is None:
            return None
        limit = narrowest * (1 + NEGLIGIBLE)
        return min(m.items for m in self.by_items if (m.half_width or 0) <= limit)


@dataclass(frozen=True)
class Errors:
    """Held-out absolute errors, each with the score that it was the error of."""

    speakers: np.ndarray  # numbered from 0
    scores: np.ndarray
    sizes: np.ndarray

    @staticmethod
    def of(by_speaker: list[np.ndarray]) -> "Errors":
        """From each speaker's [2, errors]: scores, and the ratings that they should have been."""
        scores, ratings = np.hstack(by_speaker)
        speakers = np.arange(len(by_speaker)).repeat([each.shape[1] for each in by_speaker])
        return Errors(speakers, scores, abs(scores - ratings))

    def among(self, chosen: np.ndarray) -> "Errors":
        """`chosen` has a flag for each speaker."""
        kept = chosen[self.speakers]
        return Errors(self.speakers[kept], self.scores[kept], self.sizes[kept])

    @cached_property
    def weights(self) -> np.ndarray:
        """Each speaker weighs 1, however many errors they have."""
        return 1 / np.bincount(self.speakers)[self.speakers]

    def widening(self) -> Widening:
        """A line through the errors' sizes. With few speakers, its slope is mostly chance."""
        speakers = self.weights.sum()
        centre, mean_size = (self.weights @ each / speakers for each in (self.scores, self.sizes))
        offsets = self.scores - centre
        scale = mean_size * (self.weights @ offsets**2)
        slope = self.weights @ (offsets * self.sizes) / scale if scale > 1e-12 else 0.0
        return Widening(centre=centre, slope=slope * speakers / (speakers + _SCEPTICISM))

    def relative(self, widening: Widening) -> np.ndarray:
        return self.sizes / widening.at(self.scores)

    def half_width(self, widening: Widening) -> float:
        """The conformal quantile, in which the new speaker counts as one more, infinite, error."""
        order = np.argsort(relative := self.relative(widening))
        needed = LEVEL * (self.weights.sum() + 1) - 1e-7  # less the rounding in a sum of weights
        index = np.searchsorted(np.cumsum(self.weights[order]), needed)
        return float(relative[order[index]]) if index < len(order) else np.inf


def margins(
    errors: dict[int, Errors],
    worst_third: np.ndarray,
    sites: np.ndarray | None = None,
    ends: Ends = (-np.inf, np.inf),
) -> list[Margin]:
    """From errors by ascending numbers of items. `worst_third` and `sites` are by speaker."""
    widening, widths = _fit(list(errors.values()))
    groups = np.arange(len(worst_third)) % _COVERAGE_GROUPS if sites is None else sites
    held, spans = _held(list(errors.values()), groups, ends) or (None, None)
    return [
        Margin(
            items=items,
            half_width=width if np.isfinite(width) else None,
            widening=widening,
            coverage=None if held is None else held[row].mean(),
            worst_third_coverage=None if held is None else held[row, worst_third].mean(),
            mean_width=None if spans is None else spans[row].mean(),
        )
        for row, (items, width) in enumerate(zip(errors, widths, strict=True))
    ]


def _fit(errors: list[Errors]) -> tuple[Widening, np.ndarray]:
    """One widening, from the most items, so that fewer items never get a narrower interval."""
    widening = errors[-1].widening()
    widths = [each.half_width(widening) for each in reversed(errors)]
    return widening, np.maximum.accumulate(widths)[::-1]


def _held(
    errors: list[Errors], groups: np.ndarray, ends: Ends
) -> tuple[np.ndarray, np.ndarray] | None:
    """[numbers of items, speakers]: the share of errors inside intervals that were set without
    that speaker's group, and those intervals' width. None if the others are too few to set any.
    """
    if (speakers := len(groups)) - np.bincount(groups).max() < FEWEST_SPEAKERS:
        return None
    held, spans = np.zeros((2, len(errors), speakers))
    for group in np.unique(groups):
        widening, widths = _fit([each.among(groups != group) for each in errors])
        for row, each in enumerate(errors):
            own = each.among(groups == group)
            inside = own.relative(widening) <= widths[row]
            held[row] += np.bincount(own.speakers, own.weights * inside, speakers)
            half = widths[row] * widening.at(own.scores)
            low, high = np.clip([own.scores - half, own.scores + half], *ends)
            spans[row] += np.bincount(own.speakers, own.weights * (high - low), speakers)
    return held, spans
