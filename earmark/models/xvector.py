"""The x-vector baseline: a narrow TDNN (Snyder et al. 2018), and the network that scores it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.models.base import Network, summarise_in_pieces
from earmark.models.layers import BatchNorm, Dense, Dropout, Score
from earmark.models.ragged import Batch, Ragged

CONTEXTS = ((-2, -1, 0, 1, 2), (-2, 0, 2), (-3, 0, 3), (0,), (0,))  # frame offsets of each layer
VARIANCE_FLOOR = 1e-5  # keeps the square root's gradient finite


class TimeDelay(nn.Module):
    """A dense layer over spliced frames. Edge frames repeat, so that any length will do."""

    def __init__(self, inputs: int, outputs: int, context: tuple[int, ...]) -> None:
        super().__init__()
        self.context = context
        self.dense = Dense(inputs * len(context), outputs)
        self.norm = BatchNorm(outputs)

    def splice(self, frames: Ragged) -> Tensor:
        """[frames, inputs] to [frames, len(context) * inputs]."""
        if self.context == (0,):
            return frames.values
        bounds = frames.bounds()
        first, last = (np.repeat(edge, frames.lengths) for edge in (bounds[:-1], bounds[1:] - 1))
        rows = np.add.outer(self.context, np.arange(bounds[-1])).clip(first, last).T.ravel()
        spliced = frames.values.index_select(0, torch.from_numpy(rows).to(frames.values.device))
        return spliced.view(len(frames.values), -1)

    def forward(self, frames: Ragged) -> Ragged:
        return frames.holding(self.norm(self.dense(self.splice(frames))))


class Tdnn(Network):
    """Tells the training speakers apart, from statistics pooled over an example's matrices."""

    def __init__(
        self, input_dim: int, classes: int, width: int = 128, embedding_dim: int = 128
    ) -> None:
        super().__init__()
        sizes = [input_dim, width, width, width, width, 3 * width]
        self.frame_layers = nn.Sequential(*map(TimeDelay, sizes, sizes[1:], CONTEXTS))
        self.embedding = nn.Linear(2 * sizes[-1], embedding_dim)
        self.classifier = nn.Sequential(
            nn.ReLU(),
            BatchNorm(embedding_dim),
            Dense(embedding_dim, embedding_dim),
            BatchNorm(embedding_dim),
            nn.Linear(embedding_dim, classes),
        )

    def moments(self, frames: Ragged) -> Tensor:
        """Sums of 1, h and h² over each sequence: [sequences, 3, size]. They add up."""
        rows = []
        for h in self.frame_layers(frames).sequences():
            total = h.sum(0)
            rows.append(torch.stack([torch.full_like(total, len(h)), total, (h * h).sum(0)]))
        return torch.stack(rows).double()

    def xvectors(self, moments: Tensor) -> Tensor:
        """[examples, 3, size] to [examples, embedding_dim], by way of mean and deviation."""
        count, total, squares = moments.unbind(1)
        mean = total / count
        deviation = (squares / count - mean.square()).clamp(min=VARIANCE_FLOOR).sqrt()
        return self.embedding(torch.cat([mean, deviation], dim=1).float())

    def forward(self, batch: Batch) -> Tensor:
        """Logits, [examples, classes]."""
        moments = summarise_in_pieces(self.moments, batch.frames).split(batch.counts)
        return self.classifier(self.xvectors(torch.stack([each.sum(0) for each in moments])))

    def losses(self, batch: Batch, targets: Tensor) -> Tensor:
        return functional.cross_entropy(self(batch), targets, reduction="none")


class Shallow(Network):
    """Scores one embedding, given as a [1, input_dim] matrix."""

    def __init__(self, input_dim: int, dropout: float = 0.2) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(Dense(input_dim, 128), BatchNorm(128), Dropout(dropout)),
            *(Dense(128, 64), BatchNorm(64), Dropout(dropout)),
            Score(64),
        )

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(batch.utterances.means())
