"""Each system's accuracy, the differences between systems, and the raters' own agreement."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from earmark.evaluate.metrics import CORRELATIONS, METRICS, correlation, estimate, partial_pearson
from earmark.evaluate.probes import Direct, Measures, log_length
from earmark.evaluate.results import LENGTH, UNITS, Estimate, Figures, Levels, Raters, Unit
from earmark.evaluate.sample import Level, Sample

BRIEF = ("pearson", "rmse")
FEWEST_SHARED = 3  # speakers that two raters must both have rated, to be compared


@dataclass(frozen=True)
class Column:
    """The held-out predictions of a system or a probe, by utterance id."""

    scores: dict[str, float]
    units: tuple[Unit, ...] = UNITS
    metrics: tuple[str, ...] = tuple(METRICS)
    measures: Measures | None = None  # what a probe predicts from


class Judged:
    """Columns' figures on a sample, each worked out for all of its resamples."""

    def __init__(self, sample: Sample, columns: dict[str, Column]) -> None:
        self.sample, self.speakers = sample, sample.levels["speaker"].num_speakers
        self.systems: dict[str, Levels] = {}
        self.direct: dict[str, Direct] = {}
        self._bars: dict[str, dict[tuple[Unit, str], np.ndarray]] = {}
        self._log_lengths = np.array([log_length(u) for u in sample.utterances])
        for name, column in columns.items():
            self.add(name, column)

    def add(self, name: str, column: Column) -> None:
        sample, items = self.sample, self.sample.values(column.scores)
        self.systems[name], self._bars[name] = {}, {}
        if column.measures is not None and "pearson" in column.metrics:
            self.direct[name] = Direct(sample, column.measures)
        for unit in column.units:
            level, values = sample.levels[unit], sample.at(unit, items)
            draws = {metric: METRICS[metric](level, values) for metric in column.metrics}
            for metric, each in draws.items():
                self._bars[name][unit, metric] = self._bar(name, column, unit, metric, each)
            if "pearson" in draws and name != LENGTH:
                lengths = sample.at(unit, self._log_lengths)
                draws["pearson_given_length"] = partial_pearson(level, values, lengths)
            if unit == "speaker" and name in self.direct and self.direct[name].r is not None:
                draws["direct"] = self.direct[name].r  # type: ignore[assignment]
            self.systems[name][unit] = {
                key: estimate(each, self.speakers, sides=int(key.startswith(CORRELATIONS)))
                for key, each in draws.items()
            }

    def lead(self, first: str, second: str, unit: Unit, metric: str) -> Estimate:
        gap = self._bars[first][unit, metric] - self._bars[second][unit, metric]
        return estimate(gap, self.speakers, sides=2)

    def difference(self, first: str, second: str) -> Levels:
        gaps: Levels = {}
        for unit, metric in sorted(self._bars[first].keys() & self._bars[second].keys()):
            gaps.setdefault(unit, {})[metric] = self.lead(first, second, unit, metric)
        return gaps

    def differences(self, names: Iterable[str]) -> dict[str, dict[str, Levels]]:
        table: dict[str, dict[str, Levels]] = {name: {} for name in names}
        for a, b in combinations(table, 2):
            if gaps := self.difference(a, b):
                table[a][b] = gaps
                table[b][a] = {u: {m: _negated(e) for m, e in f.items()} for u, f in gaps.items()}
        return table

    def _bar(
        self, name: str, column: Column, unit: Unit, metric: str, draws: np.ndarray
    ) -> np.ndarray:
        """The figure as it enters a difference. Pooled folds push a weak predictor below chance,
        since its training mean moves away from whoever is held out, and that is no one's lead.
        """
        level = self.sample.levels[unit]
        if metric in CORRELATIONS:
            if (direct := self.direct.get(name)) and (line := direct.line(unit)) is not None:
                draws = np.fmax(draws, direct.shrunk(METRICS[metric](level, line)))
            return np.fmax(draws, 0)
        if column.measures is None:
            return draws
        constant = np.median(level.ratings) if metric == "mae" else level.ratings.mean()
        return np.fmin(draws, METRICS[metric](level, np.full(len(level.ratings), constant)))


def _negated(gap: Estimate) -> Estimate:
    value, low, high = (None if x is None else 0 - x for x in (gap.value, gap.high, gap.low))
    return gap.model_copy(update={"value": value, "low": low, "high": high})


def rater_agreement(sample: Sample, given: np.ndarray) -> Raters | None:
    """`given` is [raters, utterances]."""
    if len(given) < 2:
        return None
    rated, speakers = ~np.isnan(given), sample.levels["utterance"].speakers
    shared = (len(set(speakers[rated[a] & rated[b]].tolist())) for a, b in _couples(given))

    def at(unit: Unit) -> Figures:
        def correlate(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            either_missing = a * b * 0
            a, b = sample.at(unit, a + either_missing), sample.at(unit, b + either_missing)
            return shared_correlation(sample.levels[unit], a, b)

        return mean_correlations(given, speakers, correlate)

    return Raters(
        count=len(given),
        utterance=at("utterance"),
        speaker=at("speaker"),
        shared_speakers=max(shared, default=0),
    )


def mean_correlations(
    given: np.ndarray,
    speakers: np.ndarray,
    correlate: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Figures:
    """Mean Pearson r between two raters, and between one and the mean of the others.

    The ceiling is the r that a faultless system would reach with the raters' mean, which has
    errors of its own: the root of that mean's reliability, by Spearman and Brown's formula.
    `given` is [raters, items], and `speakers` is [items].
    """
    panels, draws = (~np.isnan(given)).sum(axis=0), {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # means of nothing
        rests = (np.nanmean(np.delete(given, row, axis=0), axis=0) for row in range(len(given)))
        for name, pairs in (
            ("pairwise", [(given[a], given[b]) for a, b in _couples(given)]),
            ("one_against_rest", zip(given, rests, strict=True)),
        ):
            each = [correlate(a, b) for a, b in pairs]
            draws[name] = np.nanmean(each, axis=0) if each else np.array([np.nan])
    r, raters = draws["pairwise"].clip(0), 1 / np.mean(1 / panels)
    draws["ceiling"] = np.sqrt(raters * r / (1 + (raters - 1) * r))
    return {name: estimate(each, len(set(speakers[panels > 1]))) for name, each in draws.items()}


def shared_correlation(level: Level, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Over the items that both have."""
    level = level.where(shared := ~np.isnan(a + b))
    if level.num_speakers < FEWEST_SHARED:
        return np.full(len(level.counts), np.nan)
    return correlation(level, a[shared], b[shared])


def _couples(given: np.ndarray) -> list[list[int]]:
    """The pairs of raters who share an item."""
    rated = ~np.isnan(given)
    return np.argwhere(np.triu(rated @ rated.T, 1)).tolist()
