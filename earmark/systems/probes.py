"""Yardsticks that hear no speech. A system that does not beat them has shown nothing."""

import numpy as np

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


def _log_lengths(data: Dataset) -> np.ndarray:
    return np.log([u.duration for u in data.utterances])
