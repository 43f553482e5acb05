"""Ways to turn each sequence of states into one vector."""

import torch
from torch import Tensor, nn

from earmark.models.backend import kernels_for
from earmark.models.ragged import Ragged


class FinalPooling(nn.Module):
    """Joins the last state of each direction."""

    def forward(self, states: Ragged) -> Tensor:
        forwards, backwards = states.values.chunk(2, dim=1)
        bounds = states.bounds()
        return torch.cat([forwards[bounds[1:] - 1], backwards[bounds[:-1]]], dim=1)


class MeanPooling(nn.Module):
    def forward(self, states: Ragged) -> Tensor:
        return states.means()


class AttentionPooling(nn.Module):
    """Weighted mean of frames, with weights softmax(w·h) (Mathad et al. 2021, eq. 1)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.empty(size).uniform_(-(size**-0.5), size**-0.5))

    def weights(self, sequence: Tensor) -> Tensor:
        return (sequence @ self.w).softmax(0)

    def forward(self, states: Ragged) -> Tensor:
        if fused := kernels_for(states.values):
            return fused.AttentionPooling.apply(states.values, self.w, states.bounds())
        return torch.stack([self.weights(h) @ h for h in states.sequences()])
