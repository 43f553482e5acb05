"""Layers that act on each row alone."""

from torch import Tensor, nn
from torch.nn import functional


class Dropout(nn.Dropout):
    """Dropout."""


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
