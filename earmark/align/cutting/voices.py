"""Whether two stretches of speech are one person's. benchmarks/fit_voices.py fitted the model.

It is probabilistic LDA over the pitch and the spectrum: along each of a few directions, a stretch
lies at its speaker's own place, plus noise that shrinks as the stretch grows longer.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark.align.cutting.sound import FRAMES, Sound, Stretch

MODEL = Path(__file__).with_suffix(".tsv")
_MOST_FRAMES = 600
_DRIFT = 0.25  # of one sentence's noise: what no amount of speech averages away


@dataclass(frozen=True)
class Voice:
    """What is known of a speaker. The voices of one person's stretches add up."""

    total: np.ndarray  # the places, each times its precision
    precision: np.ndarray

    def __add__(self, other: "Voice") -> "Voice":
        return Voice(self.total + other.total, self.precision + other.precision)

    def __sub__(self, other: "Voice") -> "Voice":
        return Voice(self.total - other.total, self.precision - other.precision)

    def odds_same(self, other: "Voice") -> float:
        """The log likelihood ratio of one speaker to two."""
        first, second = self._drifting(), other._drifting()
        return (first + second)._evidence() - first._evidence() - second._evidence()

    def _drifting(self) -> "Voice":
        shrink = 1 / (1 + _DRIFT * self.precision)
        return Voice(self.total * shrink, self.precision * shrink)

    def _evidence(self) -> float:
        spread = _model()[0, 1:]
        widened = 1 + spread * self.precision
        return float((spread * self.total**2 / widened - np.log(widened)).sum() / 2)


def pooled(voices: Iterable[Voice]) -> Voice:
    nothing = np.zeros(_model().shape[1] - 1)
    return sum(voices, Voice(nothing, nothing))


def voice_of(sound: Sound, stretch: Stretch) -> Voice:
    measures, seconds = measure(sound, stretch)
    model = _model()
    precision = 1 / (model[1, 1:] + model[2, 1:] / seconds)
    return Voice(((measures - model[3:, 0]) @ model[3:, 1:]) * precision, precision)


def measure(sound: Sound, stretch: Stretch) -> tuple[np.ndarray, float]:
    """The pitch, the voicing and the spectrum's mean and spread, and the seconds behind them."""
    frames = sound.frames(stretch, 25)
    seconds = len(frames) / FRAMES
    frames = frames[:: max(len(frames) // _MOST_FRAMES, 2)]
    cepstra, (pitch, periodic) = sound.cepstra(frames), sound.pitch(frames)
    loud = 10 ** ((sound.level[frames] - sound.level[frames].max()) / 30)
    voiced = loud * periodic**3 + 1e-9
    order = pitch.argsort()
    quartiles = np.interp([0.25, 0.5, 0.75], voiced[order].cumsum() / voiced.sum(), pitch[order])
    measures = [
        quartiles,
        [np.average(periodic, weights=loud)],
        np.average(cepstra, axis=0, weights=voiced),
        cepstra.mean(axis=0),
    ]
    return np.concatenate(measures), seconds


@cache
def _model() -> np.ndarray:
    """A column of means, then one for each direction.

    The first rows are the variance between speakers, the steady noise and the noise of one second.
    The others are the measures' weights.
    """
    return np.loadtxt(MODEL)
