"""Layers that act on each row alone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.models.kernels.dropout import drop


def dropped(values: Tensor, rate: float, seed: int) -> Tensor:
    out = values.new_empty(values.shape)
    drop(values.detach().numpy().ravel(), rate, seed, out.numpy().ravel())
    return out


class HashedDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, rate: float) -> Tensor:
        ctx.mask = rate, int(torch.randint(2**63 - 1, ()))
        return dropped(values, *ctx.mask)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return dropped(gradient, *ctx.mask), None


class Dropout(nn.Dropout):
    """On a CPU, torch's random numbers cost nearly as much as an LSTM. These do not."""

    def forward(self, values: Tensor) -> Tensor:
        if self.training and 0 < self.p < 1 and values.is_cpu:
            return HashedDropout.apply(values, self.p)
        return super().forward(values)


class Dense(nn.Linear):
    """A linear layer, a ReLU and dropout."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__(inputs, outputs)
        self.dropout = Dropout(dropout)

    def forward(self, rows: Tensor) -> Tensor:
        return self.dropout(super().forward(rows).relu_())


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation in which a lone row, having no variance, takes the running statistics."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return functional.batch_norm(
            rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )


class Score(nn.Linear):
    """One linear output: [rows, inputs] to [rows]."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 1)

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows).squeeze(1)
