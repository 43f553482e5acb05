"""What a few rated speakers of a new site say about a model's scores and intervals there.

Their mean error is mostly chance, and correcting for it in full makes a model worse.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from earmark.predict.intervals import LEVEL

FEWEST_TO_ADAPT = 5  # speakers
CLEAR = 2.5  # standard errors: a smaller mean error is taken for chance
_KNOWN = 10  # speakers: the weight of the model's own intervals in judging the errors' spread
_UNLIKELY = 0.075  # the chance, if the intervals are right, of a count that has them changed


@dataclass(frozen=True)
class Correction:
    """The errors are root mean squares, with each speaker corrected by the others alone."""

    speakers: int
    mean_error: float  # the rating, less the score
    offset: float  # to add to every score; 0 unless it helps
    error_before: float
    error_after: float
    outside: int  # speakers whose rating lies outside their interval
    stretch: float  # for every interval's width; 1 unless they clearly fail, or are too wide


def correct(misses: np.ndarray, half_widths: np.ndarray) -> Correction:
    """From each speaker's rating less their score, and half of the width of their interval."""
    speakers, has_intervals = len(misses), bool(np.isfinite(half_widths).all())
    has_intervals &= bool((half_widths > 0).all())
    deviations = half_widths / ndtri((1 + LEVEL) / 2) if has_intervals else np.ones(speakers)
    known = _KNOWN * has_intervals
    mean, shrunk, is_clear = _mean_error(misses, deviations, known)
    others = ~np.eye(speakers, dtype=bool)
    left = misses - [_mean_error(misses[own], deviations[own], known)[1] for own in others]
    helps = is_clear and _rms(left) < _rms(misses)
    left = left if helps else misses

    reach = np.sort(abs(left) / half_widths) if has_intervals else np.zeros(speakers)
    outside, stretch = int((reach > 1).sum()), 1.0
    too_many = outside and 1 - bdtr(outside - 1, speakers, 1 - LEVEL) < _UNLIKELY
    too_few = has_intervals and bdtr(outside, speakers, 1 - LEVEL) < _UNLIKELY
    if too_many or too_few:
        rank = min(int(np.ceil(LEVEL * (speakers + 1) - 1e-7)), speakers)  # the conformal one
        stretch = float(reach[rank - 1])
    offset = shrunk if helps else 0.0
    return Correction(speakers, mean, offset, _rms(misses), _rms(left), outside, stretch)


def _mean_error(
    misses: np.ndarray, deviations: np.ndarray, known: int
) -> tuple[float, float, bool]:
    """The mean, the same less its share of chance, and whether it is clear.

    A speaker with a narrow interval says more about an offset, and weighs more.
    """
    weights = deviations**-2
    mean = float(weights @ misses / weights.sum())
    spread = (known + weights @ (misses - mean) ** 2) / (known + len(misses) - 1)
    variance = float(spread / weights.sum())  # of the mean
    shrunk = mean - variance / mean if mean**2 > variance else 0.0
    return mean, shrunk, mean**2 > CLEAR**2 * variance


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
