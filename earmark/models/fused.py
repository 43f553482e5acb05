"""The CPU kernels as differentiable functions of tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from earmark.models import base
from earmark.models.kernels import attention, dense, dropout, recurrence, vectors

FEWEST_CELLS = vectors.LANES  # of a recurrent layer


def arrays(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    return tuple(tensor.contiguous().numpy(force=True) for tensor in tensors)


def check_fit(x: Tensor, weight: Tensor) -> None:
    """Kernels check no bounds, and would read a misfit's memory without complaint."""
    if x.shape[1:] != weight.shape[-1:] or not x.dtype == weight.dtype == torch.float32:
        raise ValueError(
            f"Expected float32 [rows, {weight.shape[-1]}], not {x.dtype} {[*x.shape]}."
        )


def halves(weights: Sequence[Tensor]) -> tuple[tuple[np.ndarray, ...], ...]:
    """The weights of each direction."""
    return arrays(*weights[:4]), arrays(*weights[4:])


def rows_if(wanted: bool, x: Tensor) -> int:
    """A kernel skips an output that has no rows."""
    return len(x) if wanted else 0


def mask_seed() -> int:
    return int(torch.randint(2**63 - 1, ()))


def dropped(values: Tensor, rate: float, seed: int) -> Tensor:
    out = values.new_empty(values.shape)
    dropout.drop(values.detach().numpy().ravel(), rate, seed, out.numpy().ravel())
    return out


class Dropout(Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, rate: float) -> Tensor:
        ctx.mask = rate, mask_seed()
        return dropped(values, *ctx.mask)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return dropped(gradient, *ctx.mask), None


class Dense(Function):
    """x Wᵀ + b, then optionally a ReLU with dropout."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, relu: bool, rate: float
    ) -> Tensor:
        check_fit(x, weight)
        y = x.new_empty(len(x), len(weight))
        dense.dense_forward(*arrays(x, weight, bias), relu, *arrays(y))
        if rate:
            y = dropped(y, rate, mask_seed())  # zeros in y then serve as both masks
        ctx.activation = relu, 1 / (1 - rate)
        ctx.save_for_backward(x, weight, y)
        return y

    @staticmethod
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, y = ctx.saved_tensors
        d_x = x.new_empty(rows_if(ctx.needs_input_grad[0], x), x.shape[1])
        d_weights = torch.zeros_like(weight), weight.new_zeros(len(weight))
        dense.dense_backward(*arrays(x, weight), *ctx.activation, *arrays(y, d_y, d_x, *d_weights))
        return d_x if len(d_x) else None, *d_weights, None, None


class Recurrence(Function):
    """Both directions of an LSTM or GRU layer, from the eight parameters of torch's module.

    A passage longer than the frame cap keeps no gates, and computes them again when going back.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, bounds: np.ndarray, learn: bool, *weights: Tensor) -> Tensor:
        check_fit(x, weights[0])
        states = x.new_empty(len(x), 2 * weights[1].shape[1])
        keep = learn and len(x) <= base.FRAME_CAP
        ctx.orders = [recurrence.walk(bounds, direction) for direction in (0, 1)]
        kept = [
            Recurrence.run(x, own, ctx.orders[direction], direction, states, keep)
            for direction, own in enumerate(halves(weights))
        ]
        ctx.save_for_backward(x, states, *kept, *weights)
        return states

    @staticmethod
    def run(
        x: Tensor, own: tuple, order: tuple, direction: int, states: Tensor, keep: bool
    ) -> Tensor:
        """Fill one direction's half of `states`, and return what its backward pass needs."""
        kept = x.new_empty(rows_if(keep, x), recurrence.kept_per_frame(states.shape[1] // 2))
        recurrence.run_forward(own, order, direction, *arrays(x, states, kept))
        return kept

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        x, states, kept_0, kept_1, *weights = ctx.saved_tensors
        d_x = x.new_zeros(rows_if(ctx.needs_input_grad[0], x), x.shape[1])
        d_weights = [torch.zeros_like(weight) for weight in weights]
        directions = zip((kept_0, kept_1), halves(weights), halves(d_weights), strict=True)
        for direction, (kept, own, d_own) in enumerate(directions):
            order = ctx.orders[direction]
            if not len(kept):
                kept = Recurrence.run(x, own, order, direction, states, keep=True)
            recurrence.run_backward(
                own, order, direction, *arrays(x, states, kept, d_states, d_x), d_own
            )
        return d_x if len(d_x) else None, None, None, *d_weights


class AttentionPooling(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, w: Tensor, bounds: np.ndarray) -> Tensor:
        check_fit(h, w)
        a, z = h.new_empty(len(h)), h.new_zeros(len(bounds) - 1, len(w))
        attention.pool_forward(bounds, *arrays(h, w, a, z))
        ctx.bounds = bounds
        ctx.save_for_backward(h, w, a, z)
        return z

    @staticmethod
    def backward(ctx: Any, d_z: Tensor) -> tuple[Tensor | None, ...]:
        h, w, a, z = ctx.saved_tensors
        d_h, d_w = h.new_empty(h.shape), torch.zeros_like(w)
        attention.pool_backward(ctx.bounds, *arrays(h, w, a, z, d_z, d_h, d_w))
        return d_h, d_w, None


class SelfAttention(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, bounds: np.ndarray) -> Tensor:
        out = h.new_empty(h.shape)
        attention.self_attention_forward(bounds, *arrays(h, out))
        ctx.bounds = bounds
        ctx.save_for_backward(h)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (h,) = ctx.saved_tensors
        d_h = h.new_empty(h.shape)
        attention.self_attention_backward(ctx.bounds, *arrays(h, d_out, d_h))
        return d_h, None
