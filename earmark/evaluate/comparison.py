"""Each system's accuracy, the differences between systems, and the raters' own agreement."""

import warnings
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from earmark.evaluate.metrics import CORRELATIONS, METRICS, correlation, estimate, partial_pearson
from earmark.evaluate.sample import UNITS, Sample, Unit


@dataclass(frozen=True)
class Column:
    """One system's held-out predictions, by utterance id."""

    scores: dict[str, float]
    units: tuple[Unit, ...] = UNITS
    metrics: tuple[str, ...] = tuple(METRICS)


def compare(sample: Sample, columns: dict[str, Column]) -> dict[str, Any]:
    """`systems`[name][unit][metric], and `differences`[a][b][unit][metric] for a minus b."""
    speakers = sample.levels["speaker"].num_speakers
    log_lengths = np.log([u.duration for u in sample.utterances])
    draws: dict[str, dict[tuple[Unit, str], np.ndarray]] = {name: {} for name in columns}
    systems: dict[str, Any] = {name: {} for name in columns}
    for name, column in columns.items():
        for unit in column.units:
            level, values = sample.levels[unit], sample.at(unit, sample.values(column.scores))
            figures = systems[name][unit] = {}
            for metric in column.metrics:
                each = draws[name][unit, metric] = METRICS[metric](level, values)
                figures[metric] = estimate(each, speakers, sides=int(metric in CORRELATIONS))
            if "pearson" in column.metrics and name != "length":
                partial = partial_pearson(level, values, sample.at(unit, log_lengths))
                figures["pearson_given_length"] = estimate(partial, speakers, sides=1)

    differences: dict[str, Any] = {name: {} for name in columns}
    for a, b in combinations(columns, 2):
        for unit, metric in sorted(draws[a].keys() & draws[b].keys()):
            for first, second in ((a, b), (b, a)):
                gap = draws[first][unit, metric] - draws[second][unit, metric]
                pair = differences[first].setdefault(second, {}).setdefault(unit, {})
                pair[metric] = estimate(gap, speakers, sides=2)
    return {
        "utterances": len(sample.utterances),
        "speakers": speakers,
        "systems": systems,
        "differences": differences,
        "raters": rater_agreement(sample),
    }


def most_accurate(results: dict[str, Any], names: list[str]) -> str:
    """By the error on speakers, which is defined even when a correlation is not."""
    return min(names, key=lambda name: results["systems"][name]["speaker"]["rmse"]["value"])


def rater_agreement(sample: Sample) -> dict[str, Any]:
    """Mean Pearson r between two raters, and between one and the mean of the others."""
    raters = sorted({rater for u in sample.utterances for rater in u.ratings})
    if len(raters) < 2:
        return {}
    given = np.array(
        [[u.ratings.get(rater, np.nan) for u in sample.utterances] for rater in raters]
    )
    agreement: dict[str, Any] = {"count": len(raters)}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # means of nothing
        rests = [np.nanmean(np.delete(given, row, axis=0), axis=0) for row in range(len(raters))]
        for unit in UNITS:
            agreement[unit] = {}
            for name, pairs in (
                ("pairwise", combinations(given, 2)),
                ("one_against_rest", zip(given, rests, strict=True)),
            ):
                each = [_shared_correlation(sample, unit, a, b) for a, b in pairs]
                speakers = sample.levels[unit].num_speakers
                agreement[unit][name] = estimate(np.nanmean(each, axis=0), speakers)
    return agreement


def _shared_correlation(sample: Sample, unit: Unit, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    either_missing = a * b * 0
    a, b = sample.at(unit, a + either_missing), sample.at(unit, b + either_missing)
    level = sample.levels[unit].where(shared := ~np.isnan(a))
    if level.num_speakers < 3:
        return np.full(len(level.counts), np.nan)
    return correlation(level, a[shared], b[shared])
