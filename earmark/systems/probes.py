"""Yardsticks that hear no speech. A system that does not beat them has shown nothing."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from earmark.config import Config
from earmark.corpus.utterance import Utterance
from earmark.systems.base import Fitting, Predictions, System, fit_line
from earmark.systems.dataset import Dataset


class Mean(System):
    def fit(self, train: Dataset, fitting: Fitting) -> None:
        self.state = {"mean": train.rated().targets.mean(keepdims=True)}

    def predict(self, data: Dataset) -> Predictions:
        return Predictions(self.state["mean"].repeat(len(data.utterances)))


class Length(System):
    """A line through the logarithm of the recording's length, silence included."""

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        rated = train.rated()
        self.state = {"line": fit_line(_log_lengths(rated), rated.targets)}

    def predict(self, data: Dataset) -> Predictions:
        return Predictions(np.polyval(self.state["line"], _log_lengths(data)))


class Confound(System):
    """Ridge regression on a few measures of each utterance, in which NaN is a missing value."""

    def __init__(
        self, name: str, config: Config, measure: Callable[[Utterance], ArrayLike]
    ) -> None:
        super().__init__(name, config)
        self._measure = measure
        self._measured: dict[str, np.ndarray] = {}  # kept from fold to fold

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        rated = train.rated()
        measures, targets = self.measures(rated.utterances), rated.targets
        centre = np.nansum(measures, axis=0) / np.isfinite(measures).sum(axis=0).clip(1)
        centred = np.nan_to_num(measures - centre)
        deviation = np.where(centred.std(axis=0) > 1e-9, centred.std(axis=0), np.inf)
        inputs = centred / deviation
        # A room or an age belongs to a speaker, so the evidence is counted in speakers.
        dims, speakers = inputs.shape[1], len({u.speaker for u in rated.utterances})
        penalty = len(inputs) * dims / speakers * np.eye(dims)
        weights = np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ targets)
        mean = targets.mean(keepdims=True)
        self.state = {"centre": centre, "weights": weights / deviation, "mean": mean}

    def predict(self, data: Dataset) -> Predictions:
        centred = np.nan_to_num(self.measures(data.utterances) - self.state["centre"])
        return Predictions(centred @ self.state["weights"] + self.state["mean"])

    def measures(self, utterances: list[Utterance]) -> np.ndarray:
        """[utterances, measures]"""
        for utterance in utterances:
            if utterance.id not in self._measured:
                self._measured[utterance.id] = np.array(self._measure(utterance), float, ndmin=1)
        return np.array([self._measured[u.id] for u in utterances])


def _log_lengths(data: Dataset) -> np.ndarray:
    return np.log([u.duration for u in data.utterances])
