"""Copies of a recording as other rooms, microphones and telephones would give it.

A copy depends on the samples and its number alone, so it needs no alignment and no plan.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.corpus.pcm import frame_powers, to_pcm
from earmark.corpus.utterance import RATE

_OCTAVES = 62.5 * 2.0 ** np.arange(8)  # Hz: where each curve below has a value
_TAIL = RATE // 4  # samples kept after the recording's end
_TELEPHONES = 4  # one copy in so many
_PEAK = 20_000


@dataclass(frozen=True)
class Room:
    """A room with its noise and its microphone. The defaults change nothing."""

    decay_s: float = 0.0  # for the echoes to fall by 60 dB, at 1 kHz
    direct_db: float = 0.0  # the direct sound, over all the echoes
    snr_db: float | None = None  # the speech, over the noise
    colour_db: float = 0.0  # the deviation of the microphone's gain from octave to octave
    band_hz: tuple[float, float] | None = None

    @classmethod
    def drawn(cls, random: np.random.Generator, telephone: bool) -> Self:
        """From a booth with a headset to a bare room with a laptop."""
        low, high = ((200, 3200), (400, 3900)) if telephone else ((20, 6500), (160, 12000))
        return cls(
            decay_s=random.uniform(0.15, 0.9) * (random.random() < 0.7),
            direct_db=random.uniform(-6, 12),
            snr_db=random.uniform(12, 35) if random.random() < 0.6 else None,
            colour_db=random.uniform(0, 5),
            band_hz=tuple(random.uniform(low, high)),
        )

    def record(self, pcm: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """16-bit samples. The speech keeps its place in them."""
        size = 1 << (len(pcm) + 2 * RATE).bit_length()
        hertz, length = np.fft.rfftfreq(size, 1 / RATE), len(pcm) + _TAIL * bool(self.decay_s)
        spectrum = np.fft.rfft(pcm, size)
        if self.decay_s:
            spectrum *= np.fft.rfft(self._echoes(random), size)
        if self.snr_db is not None:
            powers = frame_powers(np.fft.irfft(spectrum)[: len(pcm)])
            speech = powers[powers >= powers.max() / 1000].mean()
            noise = _noise(length, random) * np.sqrt(speech / 10 ** (self.snr_db / 10))
            spectrum += np.fft.rfft(noise, size)
        spectrum *= _curve(hertz, random.normal(0, self.colour_db, len(_OCTAVES)))
        if self.band_hz:
            (low, high), (rise, fall) = self.band_hz, random.uniform((2, 8), (8, 60))
            spectrum /= np.hypot(1, (low / hertz.clip(1)) ** rise) * np.hypot(
                1, (hertz / high) ** fall
            )
        samples = np.fft.irfft(spectrum)[:length]
        return to_pcm(samples * _PEAK / (abs(samples).max() + 1e-9))

    def _echoes(self, random: np.random.Generator) -> np.ndarray:
        """Polack's model: noise that decays, sooner in the treble, and is sparse at first."""
        times = np.arange(RATE) / RATE
        density = (times / random.uniform(0.02, 0.06)) ** 2
        echoes = random.normal(size=RATE) * (random.random(RATE) < density)
        echoes /= np.sqrt(density.clip(0.02, 1))
        spectrum, hertz = np.fft.rfft(echoes), np.fft.rfftfreq(RATE, 1 / RATE)
        decays = self.decay_s * (_OCTAVES / 1000) ** random.uniform(-0.3, 0.05)
        tail = sum(
            np.fft.irfft(spectrum * np.interp(_octave(hertz), _octave(_OCTAVES), band))
            * 10 ** (-3 * times / decay)
            for band, decay in zip(np.eye(len(_OCTAVES)), decays, strict=True)
        )
        return np.eye(1, RATE)[0] + tail * 10 ** (-self.direct_db / 20) / np.linalg.norm(tail)


def in_room(pcm: np.ndarray, number: int) -> np.ndarray:
    """The training copy with this number, from 1."""
    seed = int.from_bytes(hashlib.sha256(pcm.tobytes()).digest()[:8])
    random = np.random.default_rng([seed, number])
    return Room.drawn(random, telephone=(seed + number) % _TELEPHONES == 0).record(pcm, random)


def _noise(length: int, random: np.random.Generator) -> np.ndarray:
    """Of unit power: from a hiss to a rumble, steady or swelling as distant voices do."""
    size = 1 << length.bit_length()
    hertz, noise = np.fft.rfftfreq(size, 1 / RATE), np.zeros(length)
    slope, swell = random.uniform(-7, 0), random.uniform(0, 0.8)
    for _ in range(3):
        gains = slope * np.arange(len(_OCTAVES)) + random.normal(0, 5, len(_OCTAVES))
        sound = np.fft.irfft(np.fft.rfft(random.normal(size=size)) * _curve(hertz, gains))[:length]
        moments = np.arange(0, length + RATE, RATE // 8)
        levels = np.exp(random.normal(0, swell, len(moments)))
        noise += sound / sound.std() * np.interp(np.arange(length), moments, levels)
    return noise / noise.std()


def _curve(hertz: np.ndarray, gains_db: np.ndarray) -> np.ndarray:
    return 10 ** (np.interp(_octave(hertz), _octave(_OCTAVES), gains_db) / 20)


def _octave(hertz: np.ndarray) -> np.ndarray:
    return np.log2(hertz.clip(1))
