"""Telling recordings without speech, and recordings unlike those that a model learnt from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.config import Config
from earmark.config.base import Section
from earmark.corpus.utterance import RATE, Quality
from earmark.features.sounds import SPEECH_ODDS, odds_of_speech
from earmark.features.spectral import Fbanks
from earmark.features.speech import DIGITAL_SILENCE

STEADY_DB = 11.0  # steady noise varies by less than this, in every band
_BAND_STARTS = [3, 12, 21, 30]  # of 40 mel bins: from 0.2, 0.8, 1.9 and 3.8 kHz
_SPAN = 9  # frames in a running median, which passes over clicks
_DEPTH = 1e-5  # a band this far below the strongest holds only rounding and codec noise

_CLEAN_SNR_DB, _SNR_SLACK_DB = 25.0, 3.0
_ODDS_SLACK = 1.0
_HARMLESS_CLIPPING = 0.004
_CHILD_F0, _CHILD_F3 = 220, 3200  # Hz
_WINDOW, _HOP, _POLES, _WIDEST_HZ = 400, 320, 16, 700  # of the search for formants
_COMMON = 0.05  # of the training recordings: enough for the model to know their kind


@dataclass(frozen=True)
class Traits:
    change_db: float  # the most that any band's level moves
    speech_s: float  # from the first speech to the last
    clipped: float  # share of the speech's samples
    snr_db: float
    narrow_band: bool
    speech_odds: float


def measure(pcm: np.ndarray, quality: Quality) -> Traits:
    fbanks = _fbanks()
    matrix = fbanks.extract(pcm)
    kept, _ = fbanks.speech_frames(matrix)
    speech_s = len(kept) / 100
    sounding = kept[fbanks.log_energy(matrix[kept]) > DIGITAL_SILENCE]  # a dropout is not speech
    return Traits(
        _change_db(matrix[sounding]),
        speech_s,
        _piled_up(pcm) / (RATE * speech_s),
        quality.snr_db,
        quality.narrow_band,
        odds_of_speech(pcm),
    )


@cache
def _fbanks() -> Fbanks:
    return Fbanks(Config())


def _change_db(log_mels: np.ndarray) -> float:
    if len(log_mels) <= _SPAN:
        return 0.0
    bands = np.add.reduceat(np.exp(log_mels), _BAND_STARTS, axis=1)  # [frames, bands]
    smooth = np.sort(sliding_window_view(bands, _SPAN, axis=0))[..., _SPAN // 2]
    smooth = np.maximum(smooth, _DEPTH * smooth.max())
    return float(10 * np.log10((smooth.max(axis=0) / smooth.min(axis=0)).max()))


def _piled_up(pcm: np.ndarray) -> int:
    """Samples heaped near the peak, where those of unclipped speech only grow rarer.

    Unlike flat tops, the heap outlasts resampling and lossy coding.
    """
    magnitudes = np.abs(pcm.astype(np.int32))
    peak = magnitudes.max()
    upper_tenths = np.bincount(magnitudes[2 * magnitudes > peak] * 10 // (peak + 1))[5:]
    return int((upper_tenths - np.minimum.accumulate(upper_tenths)).sum())


def sounds_like_a_child(pcm: np.ndarray, f0: float) -> bool:
    """For running speech. Many disordered voices are high, but few also have a short throat."""
    return f0 > _CHILD_F0 and _third_formant(pcm) > _CHILD_F3


def _third_formant(pcm: np.ndarray) -> float:
    """Its median over the vowels, by linear prediction."""
    frames = sliding_window_view(pcm.astype(float), _WINDOW)[::_HOP]
    spectra = abs(np.fft.rfft(frames * np.hanning(_WINDOW), 1024)) ** 2
    power = spectra[:, 13:192].sum(axis=1)  # from 0.2 to 3 kHz
    frames = frames[power > np.percentile(power, 95) / 10]
    frames = (frames[:, 1:] - 0.97 * frames[:, :-1]) * np.hamming(_WINDOW - 1)
    lags, n = np.fft.irfft(abs(np.fft.rfft(frames, 1024)) ** 2), np.arange(_POLES)
    toeplitz = lags[:, abs(n[:, None] - n)] * (1 + 1e-7 * np.eye(_POLES))
    companions = np.tile(np.eye(_POLES, k=-1), (len(frames), 1, 1))
    companions[:, 0] = np.linalg.solve(toeplitz, lags[:, n + 1, None])[..., 0]
    poles = np.log(np.linalg.eigvals(companions) + 0j) * RATE / np.pi
    hz, is_sharp = poles.imag / 2, -poles.real < _WIDEST_HZ
    return float(np.median(np.sort(np.where((hz > 200) & is_sharp, hz, np.inf))[:, 2]))


class Usual(Section):
    """What the training recordings were like. Limits are their 1st and 99th percentiles."""

    lowest_snr_db: float
    most_clipped: float
    shortest_s: float
    longest_s: float
    narrow_band_share: float
    steady_share: float
    lowest_speech_odds: float | None = None  # format 1 has none

    @classmethod
    def of(cls, training: Iterable[Traits]) -> "Usual":
        training = list(training)
        rows = [(t.snr_db, t.clipped, t.speech_s, t.narrow_band, t.change_db) for t in training]
        snr, clipped, seconds, narrow, change = np.array(rows).T
        return cls(
            lowest_snr_db=np.percentile(snr, 1),
            most_clipped=np.percentile(clipped, 99),
            shortest_s=np.percentile(seconds, 1),
            longest_s=np.percentile(seconds, 99),
            narrow_band_share=narrow.mean(),
            steady_share=(change < STEADY_DB).mean(),
            lowest_speech_odds=np.percentile([t.speech_odds for t in training], 1).item(),
        )

    def is_speechless(self, traits: Traits) -> bool:
        """A model of sustained vowels has to accept steady sounds."""
        return traits.change_db < STEADY_DB and self.steady_share < _COMMON

    def is_another_sound(self, traits: Traits) -> bool:
        """A model whose own recordings were less like speech than the limit lowers it."""
        if self.lowest_speech_odds is None:
            return False
        return traits.speech_odds < min(SPEECH_ODDS, self.lowest_speech_odds - _ODDS_SLACK)

    def flags(self, traits: Traits) -> Iterator[str]:
        if self.is_another_sound(traits):
            yield "not-speech"
        if traits.clipped > max(_HARMLESS_CLIPPING, 1.5 * self.most_clipped):
            yield "clipped"
        if traits.narrow_band and self.narrow_band_share < _COMMON:
            yield "narrow-band"
        if not traits.narrow_band and self.narrow_band_share > 1 - _COMMON:
            yield "wide-band"
        if traits.snr_db < min(_CLEAN_SNR_DB, self.lowest_snr_db - _SNR_SLACK_DB):
            yield "noisy"
        if traits.speech_s < self.shortest_s / 2:
            yield "short"
        if traits.speech_s > self.longest_s * 2:
            yield "long"
