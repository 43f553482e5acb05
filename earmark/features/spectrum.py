"""Kaldi's framing, FFT and filterbank in one pass.

Frames are worked on LANES at a time, one to a column, so that each step of the FFT is a plain
vector loop and all of the work stays in the cache.
"""

import numpy as np
from numba import uintp

from earmark.compiled import kernel
from earmark.features.mel import FFT_SIZE, PREEMPHASIS, SHIFT

LANES = 32

_HALF = FFT_SIZE // 2  # a real FFT is a complex one of half the size
_TURN = np.exp(-2j * np.pi * np.arange(_HALF) / FFT_SIZE)
_COS, _SIN = _TURN.real.astype(np.float32), _TURN.imag.astype(np.float32)
_REVERSED = np.array([int(f"{index:08b}"[::-1], 2) for index in range(_HALF)])

_POINT = 2 * LANES  # a complex point: a row of real parts, then one of imaginary parts


class Filterbank:
    """Filters, as [filters, FFT_SIZE / 2] weights, over Povey windows of `length` samples."""

    def __init__(self, length: int, weights: np.ndarray) -> None:
        self.window = (np.hanning(length) ** 0.85).astype(np.float32)
        self.weights = weights
        self.spans = np.array([(bins[0], bins[-1] + 1) for bins in map(np.flatnonzero, weights)])

    def __call__(self, pcm: np.ndarray) -> np.ndarray:
        """[1 + filters, frames]: each frame's raw energy, then each filter's."""
        # A sped-up clip may be shorter than a window, and must still give a frame.
        frames = 1 + max(len(pcm) - len(self.window), 0) // SHIFT
        samples = np.zeros((frames + LANES) * SHIFT + len(self.window), np.float32)
        samples[: len(pcm)] = pcm
        energies = np.zeros((1 + len(self.weights), frames + LANES), np.float32)
        _filter(samples, frames, self.window, self.weights, self.spans, energies)
        return energies[:, :frames]


@kernel
def _filter(
    samples: np.ndarray,
    frames: int,
    window: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    energies: np.ndarray,
) -> None:
    block, spare = np.empty(FFT_SIZE * LANES, np.float32), np.empty(FFT_SIZE * LANES, np.float32)
    for first in range(0, frames, LANES):
        _window(samples[first * SHIFT :], window, block, energies[0, first:])
        for step in range(0, 8, 2):
            _butterflies(block, spare, step)
            _butterflies(spare, block, step + 1)
        _power(block, spare)
        for band in range(len(weights)):
            total = energies[1 + band, first:]
            for k in range(spans[band, 0], spans[band, 1]):
                weight = weights[band, k]
                for lane in range(LANES):
                    total[lane] += weight * spare[uintp(k * LANES + lane)]


@kernel
def _window(samples: np.ndarray, window: np.ndarray, block: np.ndarray, energy: np.ndarray) -> None:
    """Remove the mean, measure the energy, pre-emphasise and taper, in Kaldi's order."""
    mean = np.zeros(LANES, np.float32)
    for n in range(len(window)):
        for lane in range(LANES):
            block[n * LANES + lane] = samples[lane * SHIFT + n]
        for lane in range(LANES):
            mean[lane] += block[n * LANES + lane]
    mean /= np.float32(len(window))
    previous = block[:LANES] - mean
    for n in range(len(window)):
        taper = window[n]
        for lane in range(LANES):
            sample = block[n * LANES + lane] - mean[lane]
            energy[lane] += sample * sample
            block[n * LANES + lane] = (sample - PREEMPHASIS * previous[lane]) * taper
            previous[lane] = sample
    for index in range(len(window) * LANES, len(block)):
        block[uintp(index)] = 0


@kernel
def _butterflies(source: np.ndarray, target: np.ndarray, step: int) -> None:
    """One of the eight steps of Pease's FFT, whose strides never change. It ends bit-reversed."""
    far = _HALF // 2 * _POINT
    for point in range(_HALF // 2):
        turn = uintp(2 * (point >> step << step))
        cos, sin = _COS[turn], _SIN[turn]
        for lane in range(LANES):
            at, to = point * _POINT + lane, 2 * point * _POINT + lane
            p, q, r, s = source[at], source[at + LANES], source[at + far], source[at + far + LANES]
            target[to], target[to + LANES] = p + r, q + s
            target[to + _POINT] = (p - r) * cos - (q - s) * sin
            target[to + _POINT + LANES] = (p - r) * sin + (q - s) * cos


@kernel
def _power(block: np.ndarray, power: np.ndarray) -> None:
    """Part the spectra of the even and the odd samples, join them, and square the result."""
    for k in range(_HALF):
        a, b = _REVERSED[k] * _POINT, _REVERSED[-k % _HALF] * _POINT
        cos, sin = _COS[k], _SIN[k]
        for lane in range(LANES):
            p, q = block[uintp(a + lane)], block[uintp(a + LANES + lane)]
            r, s = block[uintp(b + lane)], block[uintp(b + LANES + lane)]
            re = p + r + cos * (q + s) - sin * (r - p)
            im = q - s + sin * (q + s) + cos * (r - p)
            power[k * LANES + lane] = np.float32(0.25) * (re * re + im * im)
