"""The self-attentive GRU of Quintas et al. (ICASSP 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.models.base import Network
from earmark.models.layers import Dense, Dropout, Score
from earmark.models.ragged import Batch, Ragged
from earmark.models.recurrent import Bidirectional

DENSE_LAYERS = 3


def self_attention(states: Ragged) -> Tensor:
    """softmax(h hᵀ / √size) h within each sequence: one head, no projections."""
    # With batch and head axes, torch works in blocks and never holds a [frames, frames] map.
    heads = states.values[None, None].split(states.lengths, dim=2)
    attended = [functional.scaled_dot_product_attention(h, h, h) for h in heads]
    return torch.cat(attended, dim=2).flatten(0, 2)


class BigruAttention(Network):
    def __init__(
        self, input_dim: int, cells: int = 100, layers: int = 3, dropout: float = 0.0
    ) -> None:
        super().__init__()
        sizes = [input_dim] + [2 * cells] * (layers - 1)
        self.layers = nn.ModuleList(Bidirectional(nn.GRU, size, cells) for size in sizes)
        self.dropout = Dropout(dropout)
        self.norm = nn.LayerNorm(cells)
        self.dense = nn.Sequential(*(Dense(cells, cells) for _ in range(DENSE_LAYERS)))
        self.output = Score(cells)

    def states(self, frames: Ragged) -> Ragged:
        """[frames, input_dim] to [frames, cells]: the last layer's directions, summed."""
        for layer in self.layers:
            frames = frames.holding(self.dropout(layer(frames).values))
        forwards, backwards = frames.values.chunk(2, dim=1)
        return frames.holding(forwards + backwards)

    def forward(self, batch: Batch) -> Tensor:
        states = self.states(batch.utterances)
        attended = self.norm(states.values + self_attention(states))
        return self.output(states.holding(attended + self.dense(attended)).maxima())

    def attention(self, utterance: Ragged) -> Tensor:
        h = self.states(utterance).values
        return (h @ h.T / h.shape[1] ** 0.5).softmax(1)
