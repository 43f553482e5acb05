"""Sustained vowels, which a recogniser takes for noise. They are known by their steady spectrum."""

from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.align.cutting.sound import BANDS, Sound, Stretch, joined
from earmark.corpus.utterance import RATE
from earmark.features.mel import FFT_SIZE, mel_banks

# How far the cepstrum strays, at most, and the least seconds. Sentences stray by 5 to 12.
SURELY, PERHAPS = (3.5, 1.2), (4.8, 0.7)
_BREAK = 30  # frames for which a voice may fail within one vowel
_FORMANTS = {  # a man's, in Hz. Shorter tracts are tried too.
    "a": [(730, 1090, 2440), (640, 1000, 2500), (750, 1350, 2500), (660, 1600, 2450)],
    "e": [(530, 1840, 2480), (410, 2050, 2650)],
    "i": [(270, 2290, 3010), (330, 2150, 2800)],
    "o": [(540, 850, 2410), (420, 780, 2450)],
    "u": [(300, 800, 2240), (320, 1150, 2240)],
}
_TELLING = slice(2, 29)  # the bands from 150 Hz to 3.6 kHz


def held(sound: Sound, runs: list[Stretch], limits: tuple[float, float]) -> list[Stretch]:
    """The phrases that are steady, or else the steady runs within them."""

    def is_held(stretch: Stretch) -> bool:
        frames = sound.frames(stretch, 25)
        if stretch.seconds < limits[1] or len(frames) < 40:
            return False
        shapes = sliding_window_view(sound.cepstra(frames)[:, :10], 9, axis=0).mean(axis=2)
        strays = np.linalg.norm(shapes - np.median(shapes, axis=0), axis=1)
        # With no syllables in it, a rough voice may stray further.
        most = limits[0] * (1.4 if limits == PERHAPS and sound.is_even(stretch) else 1)
        return bool(np.median(strays) < most and np.percentile(strays, 80) < 2 * most)

    found, starts = list[Stretch](), np.array([run.start for run in runs])
    for phrase in joined(runs, _BREAK):
        own = runs[slice(*np.searchsorted(starts, phrase))]
        found += [phrase] if is_held(phrase) else filter(is_held, own[: len(own) * (len(own) > 1)])
    return found


def is_a_voice(sound: Sound, stretch: Stretch) -> bool:
    """Wind and machines are steady too. A vowel has a pitch, or else is plainly a whisper."""
    frames = sound.frames(stretch, 20)
    periodic = sound.pitch(frames[:: len(frames) // 50 + 1])[1]
    return bool(np.median(periodic) > 0.6) or sound.is_speech(stretch)


def likeness(sound: Sound, stretch: Stretch) -> dict[str, float]:
    """The correlation of its spectrum with each vowel's."""
    own = _shape(np.log(sound.bands[sound.frames(stretch, 20)] + 1e-9).mean(axis=0))
    return {vowel: float((shapes @ own).max()) for vowel, shapes in _shapes().items()}


def _shape(log_bands: np.ndarray) -> np.ndarray:
    """Without the harmonics, or the slope that belongs to the voice and the microphone."""
    spread = np.log(np.convolve(np.exp(log_bands - log_bands.max()), [1, 2, 3, 2, 1], "same"))
    telling = spread[_TELLING]
    places = np.arange(len(telling))
    rest = telling - np.polyval(np.polyfit(places, telling, 1), places)
    return rest / (np.linalg.norm(rest) + 1e-9)


@cache
def _shapes() -> dict[str, np.ndarray]:
    hertz = np.arange(FFT_SIZE // 2) * RATE / FFT_SIZE

    def spectrum(formants: tuple[int, ...], scale: float) -> np.ndarray:
        peaks = scale * np.array([*formants, 3500, 4500])[:, None]
        gains = peaks**4 / ((peaks**2 - hertz**2) ** 2 + (hertz * (60 + peaks / 20)) ** 2)
        return _shape(np.log(mel_banks(BANDS) @ gains.prod(axis=0)))

    return {
        vowel: np.array([spectrum(*each) for each in product(kinds, (0.95, 1.05, 1.15, 1.25))])
        for vowel, kinds in _FORMANTS.items()
    }
