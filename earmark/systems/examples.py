"""Feeding a dataset to a network."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.config import Training
from earmark.corpus.utterance import Utterance
from earmark.systems.base import State
from earmark.systems.dataset import Dataset
from earmark.train.schedule import Schedule


def schedule_of(settings: Training) -> Schedule:
    return Schedule(
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        final_learning_rate=settings.final_learning_rate,
        decay_epochs=settings.decay_epochs,
        decay_power=settings.decay_power,
        all_versions=settings.versions == "all",
    )


def fit_normaliser(matrices: Iterable[np.ndarray]) -> State:
    """Each column's mean and deviation, without holding the matrices."""
    frames, total, squares = 0, np.zeros(1), np.zeros(1)
    for matrix in matrices:
        matrix = matrix.astype(float)
        frames += len(matrix)
        total, squares = total + matrix.sum(axis=0), squares + np.einsum("td,td->d", matrix, matrix)
    mean = total / frames
    deviation = np.sqrt((squares / frames - mean**2).clip(1e-10))
    return {"mean": mean.astype(np.float32), "deviation": deviation.astype(np.float32)}


def normalise(values: np.ndarray, normaliser: State) -> np.ndarray:
    return (values - normaliser["mean"]) / normaliser["deviation"]


def denormalise(values: np.ndarray, normaliser: State) -> np.ndarray:
    return values * normaliser["deviation"] + normaliser["mean"]


@dataclass
class FeatureExamples:
    """Each example is a group of utterances, read from the dataset when it is needed."""

    data: Dataset
    groups: list[list[Utterance]]
    settings: Training
    normaliser: State
    targets: np.ndarray

    @cached_property
    def lengths(self) -> list[list[int]]:
        versions = 1 if self.settings.versions == "original" else None
        kind = self.settings.features
        return [
            np.sum([self.data.lengths(kind, u)[:versions] for u in group], axis=0).tolist()
            for group in self.groups
        ]

    def read(self, example: int, version: int) -> list[np.ndarray]:
        kind = self.settings.features
        matrices = (self.data.features(kind, u, version) for u in self.groups[example])
        return [normalise(matrix, self.normaliser) for matrix in matrices]

    def __iter__(self) -> Iterator[list[np.ndarray]]:
        return (self.read(example, 0) for example in range(len(self.groups)))


def spread(data: Dataset, groups: list[list[Utterance]], scores: np.ndarray) -> np.ndarray:
    """Each group's score, for each of its utterances, in the dataset's order."""
    score_of = {u.id: score for group, score in zip(groups, scores, strict=True) for u in group}
    return np.array([score_of[u.id] for u in data.utterances])


def group_targets(data: Dataset, groups: list[list[Utterance]]) -> np.ndarray:
    return np.array([np.mean([data.ratings[u.id] for u in group]) for group in groups])
