"""The statistics of a clinical agreement study, for a sample and every resample of its speakers."""

import numpy as np

from earmark.config import Scale
from earmark.evaluate.comparison import Column
from earmark.evaluate.metrics import estimate, pearson, rmse
from earmark.evaluate.predictions import Interval
from earmark.evaluate.results import Agreement, Coverage, Figures, Unit
from earmark.evaluate.sample import Level, Sample
from earmark.ratings.table import sitting_id

Z_95 = 1.96


def agreement(
    sample: Sample, systems: dict[str, Column], given: np.ndarray, scale: Scale
) -> Agreement:
    """On speakers' scores. `given` is [raters, utterances]."""
    level = sample.levels["speaker"]
    sittings = [sample.utterances[first] for first in sample.firsts]
    controls = np.array([u.is_control for u in sittings])
    patients = np.array([bool(u.group) for u in sittings]) & ~controls

    def separation(scores: np.ndarray) -> dict[str, np.ndarray]:
        severity = -scores if scale.higher_is_better else scores
        both = controls.any() and patients.any()
        return {"auc": auc(level, severity, patients, controls)} if both else {}

    results = {}
    for name, column in systems.items():
        items = sample.values(column.scores)
        scores = sample.at("speaker", items)
        draws = bland_altman(level, scores) | separation(scores)
        draws["slope"] = calibration_slope(level, scores)
        draws["icc"] = icc(level, np.stack([scores, level.ratings]))
        if scale.ordinal:
            draws["kappa"] = weighted_kappa(level, scores)
        if "utterance" in column.units and sample.sizes.max() > 1:
            draws["sem"] = split_half_error(sample, items)
            draws["detectable_change"] = Z_95 * np.sqrt(2) * draws["sem"]
        results[name] = _estimates(level, draws)

    table = np.array([sample.at("speaker", row) for row in given])
    draws = separation(level.ratings)
    if len(table) > 1 and np.isfinite(table).all():
        draws["icc"] = icc(level, table)
    return Agreement(systems=results, raters=_estimates(level, draws))


def speaker_accuracy(sample: Sample, systems: dict[str, Column]) -> dict[str, Figures]:
    level, results = sample.levels["speaker"], {}
    for name, column in systems.items():
        scores = sample.at("speaker", sample.values(column.scores))
        draws = {"pearson": pearson(level, scores), "rmse": rmse(level, scores)}
        results[name] = _estimates(level, draws | {"bias": level.mean(scores - level.ratings)})
    return results


def coverage(sample: Sample, intervals: list[Interval], scale: Scale) -> dict[Unit, Coverage]:
    """Of one system's intervals. The worst-rated third is of the sittings, for utterances too."""
    badness = sample.levels["speaker"].ratings * (-1 if scale.higher_is_better else 1)
    worst = badness >= np.quantile(badness, 2 / 3)
    bounds = {(each.level, each.id): (each.low, each.high) for each in intervals}
    sittings = [sitting_id(sample.utterances[first]) for first in sample.firsts]
    units: tuple[tuple[Unit, list, np.ndarray], ...] = (
        ("utterance", [("utterance", u.id) for u in sample.utterances], worst[sample.sittings]),
        ("speaker", [("sitting", id) for id in sittings], worst),
    )
    results = {}
    for unit, keys, in_worst in units:
        if not (has := np.array([key in bounds for key in keys])).any():
            continue
        low, high = np.array([bounds[key] for key in keys if key in bounds]).T
        level = sample.levels[unit].where(has)
        held, third = (low <= level.ratings) & (level.ratings <= high), level.where(in_worst[has])
        results[unit] = Coverage(
            items=len(low),
            overall=estimate(level.mean(held), level.num_speakers),
            worst_third=estimate(third.mean(held[in_worst[has]]), third.num_speakers),
            width=estimate(level.mean(high - low), level.num_speakers),
        )
    return results


def _estimates(level: Level, draws: dict[str, np.ndarray]) -> Figures:
    return {name: estimate(each, level.num_speakers) for name, each in draws.items()}


def bland_altman(level: Level, predictions: np.ndarray) -> dict[str, np.ndarray]:
    """The mean of prediction minus rating, and the limits that hold 95% of such differences."""
    errors = predictions - level.ratings
    bias, reach = level.mean(errors), Z_95 * np.sqrt(_sample_variance(level, errors).clip(0))
    return {"bias": bias, "lower_limit": bias - reach, "upper_limit": bias + reach}


def calibration_slope(level: Level, predictions: np.ndarray) -> np.ndarray:
    """Of the rating on the prediction. Above 1, the predictions keep too close to their mean."""
    return _divide(
        _covariance(level, predictions, level.ratings), _covariance(level, predictions, predictions)
    )


def icc(level: Level, table: np.ndarray) -> np.ndarray:
    """ICC(2,1) of [judges, items]: absolute agreement of single scores (Shrout and Fleiss 1979)."""
    k, n = len(table), _sizes(level)
    between_items = k * _sample_variance(level, table.mean(axis=0))
    between_judges = n * np.var([level.mean(judge) for judge in table], axis=0, ddof=1)
    residual = (sum(_sample_variance(level, judge) for judge in table) - between_items) / (k - 1)
    return _divide(
        between_items - residual,
        between_items + (k - 1) * residual + k * (between_judges - residual) / n,
    )


def weighted_kappa(level: Level, predictions: np.ndarray) -> np.ndarray:
    """Cohen's kappa with quadratic weights, once both sides are rounded to whole points."""
    a, b = np.floor(predictions + 0.5), np.floor(level.ratings + 0.5)
    by_chance = level.mean(a * a) + level.mean(b * b) - 2 * level.mean(a) * level.mean(b)
    return 1 - _divide(level.mean((a - b) ** 2), by_chance)


def auc(
    level: Level, severity: np.ndarray, patients: np.ndarray, controls: np.ndarray
) -> np.ndarray:
    """The chance that a patient scores as more severe than a control. Ties count half."""
    weights = level.counts[:, level.speakers]  # [resamples, items]
    ranked = np.flatnonzero(controls)[np.argsort(severity[controls])]
    upto = np.pad(weights[:, ranked].cumsum(axis=1), ((0, 0), (1, 0)))
    below = upto[:, severity[ranked].searchsorted(severity[patients], "left")]
    not_above = upto[:, severity[ranked].searchsorted(severity[patients], "right")]
    wins = (weights[:, patients] * (below + not_above) / 2).sum(axis=1)
    return _divide(wins, weights[:, patients].sum(axis=1) * upto[:, -1])


def split_half_error(sample: Sample, scores: np.ndarray) -> np.ndarray:
    """The standard error of a sitting's score: half the RMS difference between its halves' means.

    Over every possible split, the square of that is the items' variance divided by their number.
    """
    spread = sample.at("speaker", (scores - sample.at("speaker", scores)[sample.sittings]) ** 2)
    several = sample.sizes > 1
    level = sample.levels["speaker"].where(several)
    return np.sqrt(level.mean(spread[several] / (sample.sizes[several] - 1)))


def _covariance(level: Level, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(), b - b.mean()
    return level.mean(a * b) - level.mean(a) * level.mean(b)


def _sample_variance(level: Level, values: np.ndarray) -> np.ndarray:
    return _covariance(level, values, values) * _divide(_sizes(level), _sizes(level) - 1)


def _sizes(level: Level) -> np.ndarray:
    return level.counts @ np.bincount(level.speakers, minlength=level.counts.shape[1])


def _divide(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 1e-12, below, np.nan)
