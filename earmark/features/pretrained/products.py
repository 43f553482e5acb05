"""The matrix products that take a model's time, in 8-bit integers by oneDNN, and attention."""

import math
import mmap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.corpus.utterance import RATE

RECIPE = "int8.2"  # changes with `quantise` and `calibration_sound`
PARTS = ("levels", "steps", "bias", "gain", "offset")
_STEP = 16  # oneDNN compiles a kernel for each shape, so sizes are rounded up to multiples of this
ROWS = 512  # the most that one call takes, so that its results stay in the processor's cache
_ROTATION = 32  # channels turned together: twice as many cost twice as much, and gain little
_SHORT = 64  # frames, below which attention in float32 is the quicker
_SCORES = 1 << 18  # attention weights at a time


class Channels(NamedTuple):
    """The mean and deviation of each channel of a layer's input."""

    centre: Tensor
    spread: Tensor


def survey(inputs: Tensor) -> Channels:
    """From [rows, width] inputs like those that a layer will meet."""
    size = inputs.abs().amax(dim=1, keepdim=True)
    share = (size.median() / size).nan_to_num(1).clamp(max=1) ** 2  # lest a few huge rows rule
    share /= share.sum()
    centre = (share * inputs).sum(dim=0)
    return Channels(centre, (share * (inputs - centre) ** 2).sum(dim=0).sqrt())


def quantise(weight: Tensor, bias: Tensor | None, channels: Channels) -> dict[str, Tensor]:
    """A layer's `PARTS`.

    A few channels of a transformer's states are far larger than the rest, and would leave them
    few levels. So each channel is centred, and its size is shared evenly between the input and
    the weights, as in SmoothQuant. Then a Hadamard rotation spreads each channel over its
    neighbours, which tames those that are large only now and then. The weights undo it all.
    """
    centre, spread = channels
    reach = torch.linalg.vector_norm(weight, dim=0)
    scale = ((spread + spread.mean() + 1e-12) / (reach + reach.mean() / 100 + 1e-12)).sqrt()
    scale *= torch.from_numpy(np.random.default_rng(0).choice([-1, 1], len(scale)))

    # Mapped memory goes back to the system once the levels are packed. The heap's would not.
    levels = torch.frombuffer(mmap.mmap(-1, weight.numel()), dtype=torch.int8).view(weight.shape)
    steps = torch.empty(len(weight))
    for rows, out, step in zip(*(x.split(ROWS) for x in (weight, levels, steps)), strict=True):
        rows = _rotated(rows * scale)
        step.copy_(rows.abs().amax(dim=1).clamp(min=1e-30) / 127)
        out.copy_(rows.div_(step[:, None]).round_())
    shifted = weight @ centre + (0 if bias is None else bias)
    return dict(zip(PARTS, (levels, steps, shifted, 1 / scale, -centre / scale), strict=True))


class Int8Linear:
    """A row's result does not depend on other rows: its scale is its own, and sums are exact."""

    def __init__(self, parts: Mapping[str, Tensor], arithmetic: str) -> None:
        levels = parts["levels"]
        self.packed = torch.ops.onednn.qlinear_prepack(levels, [ROWS, levels.shape[1]])
        self.steps, self.bias, self.gain, self.offset = (parts[k].clone() for k in PARTS[1:])
        # Without VNNI, pairs of products are summed in 16 bits, which full inputs would overflow.
        self.zero = 64 if arithmetic == "int8-avx2" else 128
        self.no_shift = torch.zeros(1, dtype=torch.long)

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        if len(rows) <= ROWS:
            result = self._multiply(rows)
        else:
            result = rows.new_empty(len(rows), len(self.bias))
            for block, out in zip(rows.split(ROWS), result.split(ROWS), strict=True):
                self._multiply(block, out)
        return result.view(*inputs.shape[:-1], -1)

    def _multiply(self, rows: Tensor, out: Tensor | None = None) -> Tensor:
        count, width = rows.shape
        padded = rows.new_empty(_rounded(count), width)
        torch.addcmul(self.offset, rows, self.gain, out=padded[:count])
        if count < len(padded):
            padded[count:] = 0
        rows = _rotated(padded)
        del padded  # its memory, still in the cache, serves what follows
        steps = torch.maximum(rows.amax(dim=1, keepdim=True), rows.amin(dim=1, keepdim=True).neg_())
        steps.clamp_(min=1e-30).div_(self.zero - 1)
        levels = rows.mul_(steps.reciprocal()).round_().to(torch.int8)
        unsigned = levels.view(torch.uint8).add_(self.zero)  # oneDNN has no quick signed kernel
        sums = torch.ops.onednn.qlinear_pointwise.default(
            *(unsigned, 1.0, self.zero),
            *(self.packed, self.steps, self.no_shift, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )[:count]
        return torch.addcmul(self.bias, sums, steps[:count], out=sums if out is None else out)


class FloatLinear:
    """oneDNN's float32 product, which on AMD is twice as quick as torch's usual one."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, ROWS), bias

    def __call__(self, rows: Tensor) -> Tensor:
        count = len(rows)
        if count < _rounded(count):
            rows = functional.pad(rows, (0, 0, 0, _rounded(count) - count))
        multiply = torch.ops.mkldnn._linear_pointwise.default
        return multiply(rows, self.packed, self.bias, "none", [], "")[:count]


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, arithmetic: str, mask: Tensor | None = None
) -> Tensor:
    """Scaled dot-product attention within one utterance. All are [rows, heads, size]."""
    count, heads, size = queries.shape
    queries, keys, values = (each.transpose(0, 1) for each in (queries, keys, values))
    if arithmetic != "int8-bf16" or mask is not None or count < _SHORT:
        fused = functional.scaled_dot_product_attention
        return fused(queries[None], keys[None], values[None], mask)[0].transpose(0, 1)

    # torch's fused attention multiplies with MKL, which is slow on AMD and gains nothing from
    # bfloat16. Its plain bfloat16 products go to oneDNN.
    length = keys.shape[1]
    q, k, v = map(_padded, (queries, keys, values))
    q *= size**-0.5
    together = max(_SCORES // (q.shape[1] * k.shape[1]), 1)
    mixed = torch.empty_like(q)
    for head in range(0, heads, together):
        group = slice(head, head + together)
        scores = q[group] @ k[group].mT
        scores[..., length:] = -torch.inf
        torch.bmm(scores.softmax(dim=-1), v[group], out=mixed[group])
    return mixed[:, :count].transpose(0, 1)


def calibration_sound(seconds: float, seed: int) -> np.ndarray:
    """Babble, to show `quantise` the channels' sizes: vowels, hisses and pauses in faint noise."""
    rng, syllables = np.random.default_rng(seed), list[np.ndarray]()
    pitch = rng.uniform(90, 280)
    while sum(map(len, syllables)) < seconds * RATE:
        count = int(rng.uniform(0.06, 0.25) * RATE)
        hertz = np.fft.rfftfreq(count, 1 / RATE)
        if rng.random() < 0.6:
            first, last = pitch * rng.uniform(0.85, 1.2, 2)
            cycles = np.cumsum(np.linspace(first, last, count)) / RATE
            source, level = cycles % 1 - 0.5 + rng.normal(0, 0.01, count), rng.uniform(0.03, 0.15)
            peaks = rng.uniform([250, 900, 2300, 3300], [850, 2200, 3100, 4200])
            shape = np.prod([1 / (1 - (hertz / f) ** 2 + 100j * hertz / f**2) for f in peaks], 0)
        else:
            source, level = rng.normal(size=count), rng.choice([0, 0.005, 0.03])
            shape = 1 / (1 + ((hertz - rng.uniform(1500, 7000)) / 1000) ** 2)
        sound = np.fft.irfft(np.fft.rfft(source) * shape, count)
        syllables.append(level * sound / sound.std() * np.hanning(count) ** 0.5)
    babble = np.concatenate(syllables)[: int(seconds * RATE)]
    return (babble + rng.normal(0, 10 ** rng.uniform(-4, -2.5), len(babble))).astype(np.float32)


@contextmanager
def one_thread() -> Iterator[None]:
    """Float sums are rounded by how they are shared out, so one thread does all of a batch."""
    # Once glibc has freed a block this large, it reuses smaller ones and does not fault them in.
    torch.empty(30 << 20, dtype=torch.uint8)
    if (threads := torch.get_num_threads()) > 1:
        torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)


def _rotated(rows: Tensor) -> Tensor:
    size = math.gcd(rows.shape[1], _ROTATION)
    return _hadamard(size)(rows.reshape(-1, size)).view(rows.shape)


@cache
def _hadamard(size: int) -> FloatLinear:
    order = np.arange(size)
    signs = (-1.0) ** np.bitwise_count(order & order[:, None])
    return FloatLinear(torch.tensor(signs / math.sqrt(size), dtype=torch.float32))


def _padded(states: Tensor) -> Tensor:
    heads, count, size = states.shape
    padded = torch.empty(heads, _rounded(count), size, dtype=torch.bfloat16)
    padded[:, :count], padded[:, count:] = states, 0
    return padded


def _rounded(count: int) -> int:
    """Up to a multiple of 16, or of 64 beyond 256."""
    step = _STEP if count <= 16 * _STEP else 4 * _STEP
    return -(-count // step) * step
