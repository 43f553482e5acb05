"""What a network is trained on, and in what order."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from earmark.train.schedule import Schedule


class Examples(Protocol):
    """Training examples that are read when needed, so that memory does not grow with the corpus."""

    @property
    def targets(self) -> np.ndarray:
        """One for each example: a standardised score, or an integer class."""

    @property
    def lengths(self) -> Sequence[Sequence[int]]:
        """For each example, about how many frames each of its versions has, the original first."""

    def read(self, example: int, version: int) -> list[np.ndarray]:
        """The example's normalised float32 [frames, dims] matrices."""


def epoch_batches(examples: Examples, schedule: Schedule, seed: int) -> list[np.ndarray]:
    """One epoch's batches, as rows of (example, version).

    Batches are not sorted by length. The kernels do not need it, and since severe speech is slow,
    it would fill each batch with like scores.
    """
    random = np.random.default_rng(seed)
    versions = np.array([len(lengths) for lengths in examples.lengths])
    if schedule.all_versions:
        shown = np.argwhere(np.arange(versions.max()) < versions[:, None])
    else:
        shown = np.column_stack([np.arange(len(versions)), random.integers(versions)])
    shown = random.permutation(shown)
    return np.split(shown, range(schedule.batch_size, len(shown), schedule.batch_size))
