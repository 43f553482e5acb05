"""Kaldi's framing, FFT and filterbank in one pass.

Frames are worked on LANES at a time, one to a column, so that each step of the FFT is a plain
vector loop and all of the work stays in the cache.
"""

import numpy as np
from numba import njit

from earmark.corpus.utterance import RATE
from earmark.features.mel import FFT_SIZE

SHIFT = RATE // 100
LANES = 32
PREEMPHASIS = np.float32(0.97)

_HALF = FFT_SIZE // 2  # a real FFT is a complex one of half the size
_TURN = np.exp(-2j * np.pi * np.arange(_HALF) / FFT_SIZE)
_COS, _SIN = _TURN.real.astype(np.float32), _TURN.imag.astype(np.float32)
_REVERSED = np.array([int(f"{index:08b}"[::-1], 2) for index in range(_HALF)])

_kernel = njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")


class Filterbank:
    """Filters, as [filters, FFT_SIZE / 2] weights, over Povey windows of `length` samples."""

    def __init__(self, length: int, weights: np.ndarray) -> None:
        self.window = (np.hanning(length) ** 0.85).astype(np.float32)
        self.weights = weights
        self.spans = np.array([(bins[0], bins[-1] + 1) for bins in map(np.flatnonzero, weights)])

    def __call__(self, pcm: np.ndarray) -> np.ndarray:
        """[1 + filters, frames]: each frame's raw energy, then each filter's."""
        # A sped-up clip may be shorter than a window, and must still give a frame.
        samples = np.zeros(max(len(pcm), len(self.window)), np.float32)
        samples[: len(pcm)] = pcm
        frames = 1 + (len(samples) - len(self.window)) // SHIFT
        energies = np.zeros((1 + len(self.weights), frames + LANES), np.float32)
        _filter(samples, frames, self.window, self.weights, self.spans, energies, LANES)
        return energies[:, :frames]


@_kernel
def _filter(
    samples: np.ndarray,
    frames: int,
    window: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    energies: np.ndarray,
    lanes: int,  # an argument, since LLVM unrolls a loop of known length and then cannot vectorise
) -> None:
    block = np.zeros((FFT_SIZE, lanes), np.float32)
    power = np.empty((_HALF, lanes), np.float32)
    for first in range(0, frames, lanes):
        for lane in range(min(lanes, frames - first)):
            frame = samples[(first + lane) * SHIFT :]
            for n in range(len(window)):
                block[n, lane] = frame[n]
        block[:, frames - first :] = 0
        block[len(window) :] = 0
        _window(block, window, energies[0, first:])
        _power_spectrum(block, power)
        for band in range(len(weights)):
            total = energies[1 + band, first:]
            for k in range(spans[band, 0], spans[band, 1]):
                weight, row = weights[band, k], power[k]
                for lane in range(lanes):
                    total[lane] += weight * row[lane]


@_kernel
def _window(block: np.ndarray, window: np.ndarray, energy: np.ndarray) -> None:
    """Remove the mean, measure the energy, pre-emphasise and taper, in Kaldi's order."""
    lanes = block.shape[1]
    mean = np.zeros(lanes, np.float32)
    for n in range(len(window)):
        for lane in range(lanes):
            mean[lane] += block[n, lane]
    mean /= np.float32(len(window))
    previous = block[0] - mean
    for n in range(len(window)):
        row, taper = block[n], window[n]
        for lane in range(lanes):
            sample = row[lane] - mean[lane]
            energy[lane] += sample * sample
            row[lane] = (sample - PREEMPHASIS * previous[lane]) * taper
            previous[lane] = sample


@_kernel
def _power_spectrum(block: np.ndarray, power: np.ndarray) -> None:
    """Rows 2n and 2n + 1 of `block` are taken as one complex number, and are overwritten."""
    lanes = block.shape[1]
    span = _HALF // 2
    while span:
        for start in range(0, _HALF, 2 * span):
            for offset in range(span):
                cos, sin = _COS[offset * _HALF // span], _SIN[offset * _HALF // span]
                a, b = 2 * (start + offset), 2 * (start + offset + span)
                a_re, a_im, b_re, b_im = block[a], block[a + 1], block[b], block[b + 1]
                for lane in range(lanes):
                    p, q, r, s = a_re[lane], a_im[lane], b_re[lane], b_im[lane]
                    a_re[lane], a_im[lane] = p + r, q + s
                    b_re[lane] = (p - r) * cos - (q - s) * sin
                    b_im[lane] = (p - r) * sin + (q - s) * cos
        span //= 2

    # Part the spectra of the even and the odd samples, and join them.
    for k in range(_HALF):
        a, b = 2 * _REVERSED[k], 2 * _REVERSED[-k % _HALF]
        a_re, a_im, b_re, b_im = block[a], block[a + 1], block[b], block[b + 1]
        cos, sin, row = _COS[k], _SIN[k], power[k]
        for lane in range(lanes):
            odd_re, odd_im = a_im[lane] + b_im[lane], b_re[lane] - a_re[lane]
            re = a_re[lane] + b_re[lane] + cos * odd_re - sin * odd_im
            im = a_im[lane] - b_im[lane] + sin * odd_re + cos * odd_im
            row[lane] = np.float32(0.25) * (re * re + im * im)
