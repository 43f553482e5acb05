"""Kaldi's mel filterbank, with its piecewise-linear VTLN warp."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.corpus.utterance import RATE

FFT_SIZE = 512
SHIFT = RATE // 100
PREEMPHASIS = np.float32(0.97)
_BLOCK = 256  # frames
LOW_HZ, HIGH_HZ = 20.0, RATE / 2
_WARP_LOW_HZ, _WARP_HIGH_HZ = 100.0, HIGH_HZ - 500


def mel_banks(bins: int, warp: float = 1.0) -> np.ndarray:
    """[bins, FFT_SIZE / 2] triangles. A warp above 1 moves formants up, as a shorter tract does."""
    edges = np.linspace(_mel(LOW_HZ), _mel(HIGH_HZ), bins + 2)
    low, high = _WARP_LOW_HZ * max(1, warp), _WARP_HIGH_HZ * min(1, warp)
    hertz = 700 * np.expm1(edges / 1127)
    knees, warped_knees = [LOW_HZ, low, high, HIGH_HZ], [LOW_HZ, low / warp, high / warp, HIGH_HZ]
    edges = _mel(np.interp(hertz, knees, warped_knees))[:, None]

    mels = _mel(np.arange(FFT_SIZE // 2) * RATE / FFT_SIZE)
    rising = (mels - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - mels) / (edges[2:] - edges[1:-1])
    return np.minimum(rising, falling).clip(0).astype(np.float32)


def filter_energies(pcm: np.ndarray, length: int, weights: np.ndarray) -> np.ndarray:
    """[frames, 1 + filters]: what `spectrum.Filterbank` gives, turned over, for the speech checks.

    It is slower, but needs no numba, which takes as long to start as this does over half an hour.
    """
    frames = sliding_window_view(np.pad(pcm, (0, max(length - len(pcm), 0))), length)[::SHIFT]
    window = (np.hanning(length) ** 0.85).astype(np.float32)
    energies = np.empty((len(frames), 1 + len(weights)), np.float32)
    for first in range(0, len(frames), _BLOCK):
        block, out = frames[first : first + _BLOCK].astype(np.float32), energies[first:][:_BLOCK]
        block -= block.mean(axis=1, keepdims=True)
        out[:, 0] = np.einsum("fs,fs->f", block, block)
        block -= PREEMPHASIS * np.hstack([block[:, :1], block[:, :-1]])
        spectra = np.fft.rfft(block * window, FFT_SIZE)[:, :-1]
        out[:, 1:] = (spectra.real**2 + spectra.imag**2) @ weights.T
    return energies


def cepstral_transform(bins: int, cepstra: int, lifter: float = 22) -> np.ndarray:
    """[bins, cepstra]: the orthonormal DCT, then Kaldi's liftering."""
    order = np.arange(cepstra)
    dct = np.sqrt(2 / bins) * np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, order))
    dct[:, 0] /= np.sqrt(2)
    return (dct * (1 + lifter / 2 * np.sin(np.pi * order / lifter))).astype(np.float32)


def _mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)
