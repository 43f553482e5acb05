"""How far a score may lie from the listeners' rating, going by held-out speakers."""

from bisect import bisect_right

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from earmark.config_base import Section

LEVEL = 0.9
FEWEST_SPEAKERS = 9  # with fewer, even the largest error does not bound nine in ten
NEGLIGIBLE = 0.05  # of an interval's width


class Margin(Section):
    """Half of an interval's width, and how often it held. None if speakers are too few to say."""

    items: PositiveInt
    half_width: NonNegativeFloat | None
    coverage: float | None  # each speaker judged by a margin set without them
    worst_third_coverage: float | None  # among the speakers with the worst ratings


class Intervals(Section):
    speakers: NonNegativeInt  # held out and rated
    recording: Margin  # round one recording's own rating
    by_items: tuple[Margin, ...]  # round the rating of a whole sitting; ascending, from one item

    def margin(self, items: int) -> Margin:
        """That of the largest number of items that was measured and is not above `items`."""
        return self.by_items[bisect_right(self.by_items, items, key=lambda m: m.items) - 1]

    @property
    def enough_items(self) -> int | None:
        """From this number on, the interval is within 5% of the narrowest that was measured."""
        if (narrowest := self.by_items[-1].half_width) is None:
            return None
        limit = narrowest * (1 + NEGLIGIBLE)
        return min(m.items for m in self.by_items if (m.half_width or 0) <= limit)


class Errors:
    """Held-out absolute errors. Each speaker weighs 1, however many errors they have."""

    def __init__(self, by_speaker: list[np.ndarray]) -> None:
        self.by_speaker = by_speaker
        sizes = np.array([len(errors) for errors in by_speaker])
        order = np.argsort(errors := np.concatenate(by_speaker), kind="stable")
        self._sorted = errors[order]
        self._weight_up_to = np.cumsum((1 / sizes).repeat(sizes)[order])

    def half_width(self) -> float:
        """The conformal quantile, in which the new speaker counts as one more, infinite, error."""
        index = np.searchsorted(self._weight_up_to, _needed(len(self.by_speaker)))
        return float(self._sorted[index]) if index < len(self._sorted) else np.inf

    def half_width_without(self, speaker: int) -> float:
        own, needed = np.sort(self.by_speaker[speaker]), _needed(len(self.by_speaker) - 1)
        # The speaker's own weight is at most 1, so the answer lies in this stretch.
        first, last = np.searchsorted(self._weight_up_to, [needed, needed + 1])
        near = self._sorted[first : last + 1]
        everyone = self._weight_up_to[np.searchsorted(self._sorted, near, "right") - 1]
        enough = everyone - np.searchsorted(own, near, "right") / len(own) >= needed
        return float(near[enough.argmax()]) if enough.any() else np.inf


def _needed(speakers: int) -> float:
    return LEVEL * (speakers + 1) - 1e-7  # less the rounding in a sum of weights


def margins(errors: dict[int, Errors], worst_third: np.ndarray) -> list[Margin]:
    """From errors by ascending numbers of items. Fewer items never get a narrower interval."""

    def never_rising(widths: list) -> np.ndarray:
        return np.maximum.accumulate(np.array(widths)[::-1])[::-1]

    speakers = range(len(worst_third))
    widths = never_rising([each.half_width() for each in errors.values()])
    without = never_rising(
        [[each.half_width_without(s) for s in speakers] for each in errors.values()]
    )
    found = []
    for (items, each), width, limits in zip(errors.items(), widths, without, strict=True):
        held = np.array([(each.by_speaker[s] <= limits[s]).mean() for s in speakers])
        testable = np.isfinite(limits).all()
        found.append(
            Margin(
                items=items,
                half_width=width if np.isfinite(width) else None,
                coverage=held.mean() if testable else None,
                worst_third_coverage=held[worst_third].mean() if testable else None,
            )
        )
    return found
