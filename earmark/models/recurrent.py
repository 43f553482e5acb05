"""A bidirectional LSTM or GRU layer over ragged batches."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from earmark.models.kernels.recurrence import KEPT, run_backward, run_forward, walk
from earmark.models.kernels.vectors import LANES
from earmark.models.ragged import Ragged


def arrays(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


class FusedRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, bounds: np.ndarray, training: bool, *weights: Tensor
    ) -> Tensor:
        cells = weights[1].shape[1]
        states = x.new_empty(len(x), 2 * cells)
        kept = x.new_empty(2, len(x) if training else 0, -(-cells // LANES) * KEPT)
        ctx.orders = [walk(bounds, direction) for direction in (0, 1)]
        for direction, order in enumerate(ctx.orders):
            own = arrays(*weights[4 * direction : 4 * direction + 4])
            run_forward(*arrays(x), own, order, direction, *arrays(states, kept[direction]))
        ctx.save_for_backward(x, states, kept, *weights)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        x, states, kept, *weights = ctx.saved_tensors
        d_x = x.new_zeros(len(x) if ctx.needs_input_grad[0] else 0, x.shape[1])
        d_weights = [torch.zeros_like(weight) for weight in weights]
        for direction, order in enumerate(ctx.orders):
            own = slice(4 * direction, 4 * direction + 4)
            run_backward(
                *arrays(x),
                arrays(*weights[own]),
                order,
                direction,
                *arrays(states, kept[direction], d_states, d_x),
                arrays(*d_weights[own]),
            )
        return d_x if len(d_x) else None, None, None, *d_weights


class Bidirectional(nn.Module):
    """[frames, inputs] to [frames, 2 * cells], the forward direction first."""

    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU], inputs: int, cells: int) -> None:
        super().__init__()
        self.rnn = kind(inputs, cells, bidirectional=True)

    def forward(self, frames: Ragged) -> Ragged:
        if frames.values.is_cuda or self.rnn.hidden_size < LANES:
            return frames.holding(self.reference(frames))
        training = torch.is_grad_enabled()
        weights = self.rnn.parameters()
        return frames.holding(
            FusedRecurrence.apply(frames.values, frames.bounds(), training, *weights)
        )

    def reference(self, frames: Ragged) -> Tensor:
        """Torch's own module on packed sequences, which is fast on a GPU only."""
        packed, _ = self.rnn(rnn.pack_sequence(list(frames.sequences()), enforce_sorted=False))
        padded, _ = rnn.pad_packed_sequence(packed, batch_first=True)
        lengths = torch.tensor(frames.lengths, device=padded.device)
        return padded[torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]]
