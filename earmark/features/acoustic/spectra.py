"""Measures of the spectrum: cepstral peaks, the balance of bands, and single harmonics."""

import numpy as np
import scipy

from earmark.corpus.utterance import RATE
from earmark.features.acoustic.periods import LOWEST_HZ, STEP, frames_at, vertex

BIN_HZ = 10
_LENGTH = RATE // BIN_HZ
_HZ = np.arange(_LENGTH // 2 + 1) * BIN_HZ
# A Gaussian window of 100 ms resolves as much as a Hann window of 50 ms, and has no side lobes.
_WINDOW = (np.exp(-48 * np.linspace(-0.5, 0.5, _LENGTH) ** 2) - np.exp(-12)).astype(np.float32)

_TOP_HZ, _CORE_HZ = 5000, (300, 3400)
_POINTS = _TOP_HZ // BIN_HZ
_EMPHASIS = float(np.exp(-2 * np.pi * 50 / RATE))  # 6 dB an octave, from 50 Hz
_GAIN = (np.abs(1 - _EMPHASIS * np.exp(-2j * np.pi * _HZ / RATE)) ** 2).astype(np.float32)
_PER_MS = 2 * _TOP_HZ // 1000  # points of the cepstrum
_PEAK_RANGE = slice(2 * _TOP_HZ // 330, 2 * _TOP_HZ // 60 + 1)

_BAND_EDGES = np.array([100, 300, 450, 600, 800, 1050, 1350, 1750, 2200, 2750, 3400, 5000, 7000])
_CORE_BANDS = slice(1, 10)  # those that a telephone keeps
_FEWEST_FRAMES = 5
_CLIFF_DB, _DROP_DB, _DITHER_DB = 33, 12, 6


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + 1e-20)


def band(power: np.ndarray, low: float, high: float) -> np.ndarray:
    return power[..., int(low) // BIN_HZ : int(high) // BIN_HZ]


def level(power: np.ndarray, low: float, high: float) -> np.ndarray:
    return decibels(band(power, low, high).sum(axis=-1))


def analyse(sound: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's power spectrum and its CPPS: up to 5 kHz, and in the telephone's band alone.

    CPPS has the settings that clinical studies use in Praat. Two cepstra 5 ms apart stand for its
    smoothing over 10 ms.
    """
    pairs = centres + np.array([[-STEP // 4], [STEP // 4]])
    frames = frames_at(sound, pairs, _LENGTH + 1)
    frames = frames[..., 1:] - _EMPHASIS * frames[..., :-1]
    frames -= frames.mean(axis=-1, keepdims=True)
    frames *= _WINDOW
    power = np.abs(scipy.fft.rfft(frames)) ** 2
    # The floor fills the holes that a codec leaves, which would pass for noise.
    core = band(power, *_CORE_HZ)
    core = np.log(core + 1e-2 * core.mean(axis=-1, keepdims=True) + 1e-20)
    core -= core.mean(axis=-1, keepdims=True)
    core = np.pad(core, ((0, 0), (0, 0), (_CORE_HZ[0] // BIN_HZ, 0)))
    whole = np.log(power[..., : _POINTS + 1] + 1e-20)
    whole -= whole.mean(axis=-1, keepdims=True)
    power[..., : LOWEST_HZ // BIN_HZ] = 0  # no voice is there
    return power.mean(axis=0) / _GAIN, _prominence(whole), _prominence(core)


def _prominence(log_spectra: np.ndarray) -> np.ndarray:
    """The height of the smoothed cepstrum's peak over Theil's line through it from 1 ms on."""
    cepstra = (scipy.fft.irfft(log_spectra, 2 * _POINTS)[..., : _POINTS + 1] ** 2).sum(axis=0)
    cepstra = decibels(scipy.ndimage.uniform_filter1d(cepstra, _PER_MS).clip(min=0))
    fitted = cepstra[:, _PER_MS + 1 :]
    half = fitted.shape[1] // 2
    slopes = _medians(fitted[:, half:] - fitted[:, :half]) / half
    places = np.arange(_POINTS + 1, dtype=np.float32)
    intercepts = _medians(fitted - slopes[:, None] * places[_PER_MS + 1 :])
    rows, best = np.arange(len(cepstra)), _PEAK_RANGE.start + cepstra[:, _PEAK_RANGE].argmax(axis=1)
    offsets, peaks = vertex(*(cepstra[rows, best + step] for step in (-1, 0, 1)))
    return peaks - intercepts - slopes * (best + offsets)


def _medians(rows: np.ndarray) -> np.ndarray:
    middle = rows.shape[1] // 2
    return np.partition(rows, middle, axis=1)[:, middle]


def is_narrow(power: np.ndarray, step: float) -> bool:
    """Whether the sound ends near 4 kHz, as after a telephone or sampling at 8 kHz.

    It does if it ends in a cliff, or in a lesser drop with only the samples' rounding beyond.
    `step` is the size of one 16-bit step in the sound that `power` came from.
    """
    mean = power.mean(axis=0)
    beyond = decibels(np.median(band(mean, 4300, 7300).reshape(6, -1), axis=1).max())
    drop = decibels(np.median(band(mean, 3000, 3500))) - beyond
    rounding = decibels(step**2 / 12 * (_WINDOW @ _WINDOW))
    return bool(drop > _CLIFF_DB or (drop > _DROP_DB and beyond < rounding + _DITHER_DB))


def balance(power: np.ndarray, loudness: np.ndarray) -> dict[str, float]:
    """How the power is shared among frequencies, and how that varies. `loudness` is 0 to 1."""
    hundreds = band(power, 100, _TOP_HZ).mean(axis=0).reshape(-1, 100 // BIN_HZ).sum(axis=1)
    octaves = np.log2(np.arange(150, _TOP_HZ, 100))
    sums = np.add.reduceat(power, _BAND_EDGES // BIN_HZ, axis=1)[:, :-1]
    bands = decibels(sums + 1e-5 * sums.sum(axis=1, keepdims=True))
    bands -= bands[:, _CORE_BANDS].mean(axis=1, keepdims=True)
    core, loud = bands[:, _CORE_BANDS], loudness > 0.5
    means = np.average(bands, axis=0, weights=loudness)
    spreads = np.sqrt(np.average((bands - means) ** 2, axis=0, weights=loudness))
    return {
        "tilt": np.polyfit(octaves, decibels(hundreds), 1)[0],
        "lh_ratio": np.mean(level(power, 0, 4000) - level(power, 4000, 7000)),
        "shape_change": np.abs(core[loud] - np.median(core[loud], axis=0)).mean(),
        "shape_step": np.abs(core[3:] - core[:-3]).mean(),
        **{f"band_{n}": mean for n, mean in enumerate(means)},
        **{f"band_sd_{n}": spread for n, spread in enumerate(spreads)},
    }


def harmonics(power: np.ndarray, f0: np.ndarray) -> dict[str, float]:
    """The measures that compare single harmonics, of voiced frames.

    A formant tracker takes the nasal peak for the first formant in the very speech that matters.
    So a vowel's kind is told from broad bands, and A1 is the strongest harmonic where that kind has
    its first formant.
    """
    low, pitch = band(power, 0, 1400), f0[:, None]
    multiples = _HZ[: low.shape[1]].astype(np.float32) / pitch
    h1, h2 = (decibels((low * (np.abs(multiples - n) < 0.25)).max(axis=1)) for n in (1, 2))
    on_harmonics = low * (np.abs(multiples - np.rint(multiples)) < 0.25)

    def strongest(lowest: int, highest: int) -> np.ndarray:
        return decibels(band(on_harmonics, lowest, highest).max(axis=1))

    murmur, middle, upper = (level(power, *each) for each in ((0, 500), (800, 1600), (1900, 3400)))
    resolved = f0 < 300  # a higher voice may have no harmonic in a band
    is_open = resolved & (middle > upper + 5) & (middle > murmur - 15)
    # The band of P1 has no say, or the most nasal frames would be left out.
    is_close = resolved & ~is_open & (upper > level(power, 1150, 1700) + 5)
    is_close &= murmur > level(power, 500, 800) + 5
    return {
        "h1_h2": _mean(h1 - h2),
        "a1_p0": _mean((strongest(550, 1100) - strongest(150, 460))[is_open]),
        "a1_p1": _mean((strongest(200, 510) - strongest(800, 1110))[is_close]),
    }


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) >= _FEWEST_FRAMES else np.nan


def combs(power: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """In four bands, how far the power is on the harmonics and not between them: -1 to 1."""
    edges = np.array([300, 800, 1500, 2400, 3400]) // BIN_HZ
    power = power[:, : edges[-1]]
    comb = np.cos(np.float32(2 * np.pi) * _HZ[: edges[-1]].astype(np.float32) / f0[:, None])
    on, whole = (np.add.reduceat(each, edges[:-1], axis=1) for each in (power * comb, power))
    return (on / (whole + 1e-20)).mean(axis=0)
