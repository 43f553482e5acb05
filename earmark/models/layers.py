"""Layers that act on each row alone."""

from torch import Tensor, nn
from torch.nn import functional

from earmark.models.backend import kernels_for


class Dropout(nn.Dropout):
    """On a CPU, torch's random numbers cost nearly as much as an LSTM. These do not."""

    def forward(self, values: Tensor) -> Tensor:
        if self.training and self.p and (fused := kernels_for(values)):
            return fused.Dropout.apply(values, self.p)
        return super().forward(values)


class Dense(nn.Linear):
    """A linear layer, a ReLU and dropout."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__(inputs, outputs)
        self.dropout = dropout

    def forward(self, rows: Tensor) -> Tensor:
        rate = self.dropout if self.training else 0.0
        if fused := kernels_for(rows):
            return fused.Dense.apply(rows, self.weight, self.bias, True, rate)
        return functional.dropout(super().forward(rows).relu(), rate)


class Score(nn.Linear):
    """One linear output: [rows, inputs] to [rows]."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 1)

    def forward(self, rows: Tensor) -> Tensor:
        # BLAS would round a row's sum differently in batches of different sizes.
        if fused := kernels_for(rows):
            return fused.Dense.apply(rows, self.weight, self.bias, False, 0.0).squeeze(1)
        return super().forward(rows).squeeze(1)


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation in which a lone row, having no variance, takes the running statistics."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return functional.batch_norm(
            rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )
