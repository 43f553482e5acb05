"""Correlations and errors, for the sample and for every resample of its speakers at once."""

from collections.abc import Callable

import numpy as np
from scipy import special

from earmark.evaluate.results import Estimate
from earmark.evaluate.sample import Level

FEWEST_SPEAKERS = 5  # for an interval. Fewer have too few distinct resamples.
_CHUNK = 1 << 17  # weights ranked at a time, to stay in the cache


def correlation(level: Level, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(), b - b.mean()
    mean_a, mean_b = level.mean(a), level.mean(b)
    return _ratio(
        level.mean(a * b) - mean_a * mean_b,
        level.mean(a * a) - mean_a**2,
        level.mean(b * b) - mean_b**2,
    )


def pearson(level: Level, predictions: np.ndarray) -> np.ndarray:
    return correlation(level, predictions, level.ratings)


def spearman(level: Level, predictions: np.ndarray) -> np.ndarray:
    """A speaker who is drawn twice counts as tied with themselves, so ranks come from weights."""
    rankers, results = [_ranker(predictions), _ranker(level.ratings)], []
    rows = max(_CHUNK // len(predictions), 1)
    for start in range(0, len(level.counts), rows):
        weights = level.counts[start : start + rows, level.speakers]
        a, b = (rank(weights) for rank in rankers)
        sums = (np.einsum("ri,ri,ri->r", weights, *pair) for pair in ((a, b), (a, a), (b, b)))
        results.append(_ratio(*sums))
    return np.concatenate(results)


def mae(level: Level, predictions: np.ndarray) -> np.ndarray:
    return level.mean(abs(predictions - level.ratings))


def rmse(level: Level, predictions: np.ndarray) -> np.ndarray:
    return np.sqrt(level.mean((predictions - level.ratings) ** 2))


def partial_pearson(level: Level, predictions: np.ndarray, confound: np.ndarray) -> np.ndarray:
    """The correlation that remains once a line through `confound` is taken from both sides."""
    with_rating, with_prediction = (
        pearson(level, confound),
        correlation(level, predictions, confound),
    )
    remaining = pearson(level, predictions) - with_rating * with_prediction
    return _ratio(remaining, 1 - with_rating**2, 1 - with_prediction**2)


METRICS: dict[str, Callable[[Level, np.ndarray], np.ndarray]] = {
    "pearson": pearson,
    "spearman": spearman,
    "mae": mae,
    "rmse": rmse,
}
CORRELATIONS = ("pearson", "spearman")


def estimate(draws: np.ndarray, speakers: int, *, sides: int = 0) -> Estimate:
    """The value, its 95% interval and, with `sides`, the p of its being above 0 (1) or not 0 (2).

    Plain percentiles are too narrow for few speakers, so they are widened as Student's t would
    be (Hesterberg 2015, the expanded percentile interval), and p is raised to match.
    """
    value, resampled = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
    if (
        not np.isfinite(value)
        or speakers < FEWEST_SPEAKERS
        or len(resampled) < max(len(draws) / 2, 1)
    ):
        return Estimate(value=value if np.isfinite(value) else None, low=None, high=None)
    widening = np.sqrt(speakers / (speakers - 1))
    tail = special.ndtr(widening * special.stdtrit(speakers - 1, 0.025))
    # As np.quantile, whose overhead would be most of the time that an evaluation takes.
    places = np.array([tail, 1 - tail]) * (len(resampled) - 1)
    low, high = np.interp(places, np.arange(len(resampled)), np.sort(resampled)).tolist()
    result = Estimate(value=value, low=low, high=high)
    if sides:
        against = (resampled <= 0).sum()
        against = against if sides == 1 else min(against, (resampled >= 0).sum())
        share = (against + 1) / (len(resampled) + 1)
        p = special.stdtr(speakers - 1, special.ndtri(share) / widening)
        result.p = min(float(sides * p), 1.0)
    return result


def _ratio(covariance: np.ndarray, variance_a: np.ndarray, variance_b: np.ndarray) -> np.ndarray:
    varies = (variance_a > 1e-12) & (variance_b > 1e-12)
    return (covariance / np.sqrt(np.where(varies, variance_a * variance_b, np.nan))).clip(-1, 1)


def _ranker(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From [rows, items] weights to centred mid-ranks."""
    order = np.argsort(values, kind="stable")
    _, tie, sizes = np.unique(values, return_inverse=True, return_counts=True)
    last = np.cumsum(sizes) - 1

    def rank(weights: np.ndarray) -> np.ndarray:
        upto = np.cumsum(weights[:, order], axis=1)[:, last]
        return (upto - np.diff(upto, axis=1, prepend=0) / 2 - upto[:, -1:] / 2)[:, tie]

    return rank
