"""Dropout whose mask is a hash of the position, so that it is neither drawn nor stored."""

import numpy as np
from numpy import uint32

from earmark.compiled import kernel
from earmark.models.kernels.compiled import helper


@helper
def scramble(n: uint32) -> uint32:
    """MurmurHash3's 32-bit finaliser, in which every input bit sways every output bit."""
    n = uint32(uint32(n ^ (n >> 16)) * 0x85EBCA6B)
    n = uint32(uint32(n ^ (n >> 13)) * 0xC2B2AE35)
    return uint32(n ^ (n >> 16))


@kernel
def drop(values: np.ndarray, rate: float, seed: int, out: np.ndarray) -> None:
    """Zero a share `rate` of a flat array and scale up the rest. One seed, one mask."""
    threshold, scale = uint32(rate * 2**32), np.float32(1 / (1 - rate))
    # With an offset alone, every mask would be a shifted copy of every other.
    offset, stride = uint32(seed), uint32(seed >> 32 | 1)
    for i in range(len(values)):
        kept = scramble(uint32(offset + uint32(i) * stride)) >= threshold
        out[i] = values[i] * (scale if kept else np.float32(0))
