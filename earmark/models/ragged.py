"""Batches of sequences without padding, so that padding cannot change a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Ragged:
    """Sequences laid end to end."""

    values: Tensor  # [sum(lengths), ...]
    lengths: list[int]

    def holding(self, values: Tensor) -> "Ragged":
        """The same sequences, with other values."""
        return Ragged(values, self.lengths)

    def sequences(self) -> tuple[Tensor, ...]:
        return self.values.split(self.lengths)

    def bounds(self) -> np.ndarray:
        """Sequence i is rows bounds[i] to bounds[i + 1]."""
        return np.cumsum([0, *self.lengths])

    def means(self) -> Tensor:
        return torch.stack([sequence.mean(0) for sequence in self.sequences()])

    def maxima(self) -> Tensor:
        # One gather has a far cheaper gradient than a maximum for each sequence.
        peaks = [sequence.max(0).indices for sequence in self.values.detach().split(self.lengths)]
        starts = torch.from_numpy(self.bounds()[:-1, None]).to(self.values.device)
        return self.values.gather(0, starts + torch.stack(peaks))


@dataclass(frozen=True)
class Batch:
    """Examples, each of one or more [frames, dims] matrices."""

    frames: Ragged  # one sequence a matrix
    counts: list[int]  # matrices in each example

    @classmethod
    def of(cls, examples: Sequence[Sequence[np.ndarray]], device: torch.device) -> Self:
        matrices = [matrix for example in examples for matrix in example]
        lengths = [len(matrix) for matrix in matrices]
        counts = [len(example) for example in examples]
        if 0 in lengths or 0 in counts:
            raise ValueError("An example or a matrix is empty.")
        values = torch.from_numpy(np.concatenate(matrices, dtype=np.float32))
        return cls(Ragged(values.to(device), lengths), counts)

    @property
    def utterances(self) -> Ragged:
        """The frames, for a network that takes one matrix an example."""
        if max(self.counts) > 1:
            raise ValueError("This network takes one matrix an example.")
        return self.frames
