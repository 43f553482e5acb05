"""The self-attentive GRU of Quintas et al. (ICASSP 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.models.backend import kernels_for
from earmark.models.base import Network
from earmark.models.layers import Dense, Dropout, Score
from earmark.models.ragged import Batch, Ragged
from earmark.models.recurrent import Bidirectional

DENSE_LAYERS = 3


class SelfAttention(nn.Module):
    """softmax(h hᵀ / √size) h within each sequence: one head, no projections."""

    def weights(self, h: Tensor) -> Tensor:
        return (h @ h.T / h.shape[1] ** 0.5).softmax(1)

    def forward(self, states: Ragged) -> Tensor:
        if fused := kernels_for(states.values):
            return fused.SelfAttention.apply(states.values, states.bounds())
        # With batch and head axes, torch too works in blocks and never holds the whole map.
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
        self.self_attention = SelfAttention()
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
        attended = self.norm(states.values + self.self_attention(states))
        return self.output(states.holding(attended + self.dense(attended)).maxima())

    def attention(self, utterance: Ragged) -> Tensor:
        return self.self_attention.weights(self.states(utterance).values)
