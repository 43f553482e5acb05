"""Kaldi's MFCCs and filterbanks, and what is done to them on the way to a model."""

from collections.abc import Sequence

import numpy as np

from earmark.compiled import kernel
from earmark.config import Config, Fbank, FrontEnd
from earmark.corpus.utterance import RATE
from earmark.features.kinds import Extractor
from earmark.features.mel import cepstral_transform, mel_banks
from earmark.features.spectrum import SHIFT, Filterbank
from earmark.features.speech import find_speech

CEPSTRA = 13
_FLOOR = np.finfo(np.float32).eps
_DELTA = np.arange(-2, 3) / 10
_DELTA_TAPS = np.stack([np.pad(_DELTA, 2), np.convolve(_DELTA, _DELTA)]).astype(np.float32)


class Spectral(Extractor):
    """The ark holds what Kaldi would compute without dither; `finish` does the rest."""

    def __init__(self, settings: Fbank, front_end: FrontEnd) -> None:
        self.settings, self.front_end = settings, front_end
        self._filterbanks: dict[tuple[float, ...], Filterbank] = {}
        banks = mel_banks(settings.mel_bins)
        emphasis = np.abs(1 - 0.97 * np.exp(-1j * np.linspace(0, np.pi, banks.shape[1]))) ** 2
        white = (banks @ emphasis).astype(np.float32)  # the mel powers of white noise of energy 1
        self._floor = 10 ** (-front_end.floor_db / 10)
        self._hiss = self._floor * white
        # Undoing the pre-emphasis, roughly, takes a frame's mel powers to its energy.
        self._flatten = banks.sum(axis=1) / white / banks.shape[1]

    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        return self.extract_warped(pcm, [1.0])[0]

    def extract_warped(self, pcm: np.ndarray, warps: Sequence[float]) -> list[np.ndarray]:
        """A matrix for each warp, all from one spectrum."""
        bins = self.settings.mel_bins
        if (key := tuple(warps)) not in self._filterbanks:
            weights = np.concatenate([mel_banks(bins, warp) for warp in warps])
            self._filterbanks[key] = Filterbank(
                self.settings.frame_length_ms * RATE // 1000, weights
            )
        logs = np.log(np.maximum(self._filterbanks[key](pcm), _FLOOR))
        return [self._matrix(logs[0], mels.T) for mels in logs[1:].reshape(len(warps), bins, -1)]

    def finish(self, matrix: np.ndarray, shorten: bool = False) -> np.ndarray:
        kept, _, level = find_speech(self.log_energy(matrix), self.front_end, shorten)
        return self._levelled(matrix[kept], level)

    def speech_frames(
        self, matrix: np.ndarray, shorten: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which frames `finish` keeps, and which of those are speech."""
        return find_speech(self.log_energy(matrix), self.front_end, shorten)[:2]

    def frame_starts(self, frames: np.ndarray) -> np.ndarray:
        """Seconds. A frame stands for the 10 ms in the middle of its window."""
        return (frames * SHIFT - SHIFT / 2) / RATE + self.settings.frame_length_ms / 2000

    def log_energy(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _matrix(self, log_energy: np.ndarray, log_mels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _levelled(self, matrix: np.ndarray, level: float) -> np.ndarray:
        raise NotImplementedError


class Mfccs(Spectral):
    """13 cepstra with the log energy first; models see them with their deltas, 39 in all."""

    def __init__(self, config: Config) -> None:
        super().__init__(config.mfcc, config.front_end)
        self._transform = cepstral_transform(config.mfcc.mel_bins, CEPSTRA)
        self._inverse = np.linalg.pinv(self._transform)[1:]

    def log_energy(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[:, 0].copy()

    def _matrix(self, log_energy: np.ndarray, log_mels: np.ndarray) -> np.ndarray:
        cepstra = log_mels @ self._transform
        cepstra[:, 0] = log_energy
        return cepstra

    def _levelled(self, matrix: np.ndarray, level: float) -> np.ndarray:
        """Hiss adds to powers, so the cepstra go back to a smoothed mel spectrum for it."""
        energy = np.exp(matrix[:, 0] - np.float32(level))
        powers = np.exp(matrix[:, 1:] @ self._inverse)
        powers *= (energy / (powers @ self._flatten))[:, None]
        return add_deltas(self._matrix(np.log(energy + self._floor), np.log(powers + self._hiss)))


class Fbanks(Spectral):
    def __init__(self, config: Config) -> None:
        super().__init__(config.fbank, config.front_end)

    def log_energy(self, matrix: np.ndarray) -> np.ndarray:
        return np.log(np.exp(matrix) @ self._flatten)

    def _matrix(self, log_energy: np.ndarray, log_mels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(log_mels)

    def _levelled(self, matrix: np.ndarray, level: float) -> np.ndarray:
        return np.log(np.exp(matrix - np.float32(level)) + self._hiss)


@kernel
def add_deltas(matrix: np.ndarray) -> np.ndarray:
    """Kaldi's add-deltas: edge frames repeat, and the second order is one nine-tap filter."""
    frames, dims = matrix.shape
    out = np.zeros((frames, 3 * dims), np.float32)
    for t in range(frames):
        row = out[t]
        for tap in range(9):
            near = matrix[min(max(t + tap - 4, 0), frames - 1)]
            for d in range(dims):
                row[dims + d] += _DELTA_TAPS[0, tap] * near[d]
                row[2 * dims + d] += _DELTA_TAPS[1, tap] * near[d]
        for d in range(dims):
            row[d] = matrix[t, d]
    return out
