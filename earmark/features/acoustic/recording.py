"""All the measures of one recording, as a row."""

from collections.abc import Callable

import numpy as np
import scipy

from earmark.config import Config
from earmark.corpus.pcm import between_zeros
from earmark.corpus.utterance import RATE
from earmark.features.acoustic import periods, spectra
from earmark.features.acoustic.periods import STEP, runs
from earmark.features.acoustic.spectra import decibels, level
from earmark.features.acoustic.table import COLUMNS, NEEDS_WIDE_BAND
from earmark.features.kinds import Extractor

_MARGIN = 8 * STEP  # more than any window reaches beyond its frame
_BLOCK = 200  # frames at once, which stay in the cache
_SURE_DB, _APART_DB, _LOUD_DB, _SOUNDING_DB = 15, 20, 24, 30  # below the loudest sound
_OVER_ROOM_DB = 6
_SHORTEST, _PAUSE = 10, 25  # frames: of sound or voicing that can be measured, and of a pause
_DIP_DB = 2  # between syllables
_LEAST_VOICED, _LEAST_CPP_DB, _PURE = 0.15, 3.8, 0.88


class Measures(Extractor):
    """One row for each utterance. Coughs and the like are muted first, as for every system."""

    def __init__(self, config: Config) -> None:
        self.front_end = config.front_end

    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        from earmark.features.sounds import heard

        return measure(heard(pcm, self.front_end)[0])[None]


def measure(pcm: np.ndarray) -> np.ndarray:
    """The COLUMNS of 16 kHz samples, with NaN for each that the recording cannot give."""
    values = _measure(pcm[between_zeros(pcm)]) if len(pcm) else {}
    return np.array([values.get(key, np.nan) for key in COLUMNS], np.float32)


def _measure(pcm: np.ndarray) -> dict[str, float]:
    if len(pcm) < _SHORTEST * STEP or pcm.min() == pcm.max():
        return {}
    sound, step = _scaled(pcm)
    centres, levels = _frames(sound)
    f0, periodicity = periods.track(*_in_blocks(periods.candidates, sound, centres))
    sounding = _sounding(levels, np.isfinite(f0))
    if sounding.sum() < _SHORTEST:
        return {}
    power, cpp, core = _in_blocks(spectra.analyse, sound, centres[sounding])
    # A weight, since one fricative that crossed a threshold would move a short word's measures.
    loudness = (1 + (levels[sounding] - np.percentile(levels[sounding], 90)) / _LOUD_DB).clip(0, 1)
    lengths = np.diff(runs(~np.trim_zeros(sounding))).ravel()
    frames = sounding.sum() + lengths.sum()

    # A whisper's formants can pass for a pitch, but they leave no peak in the cepstrum. Nor does a
    # faint voice of one harmonic, which is more regular than any formant.
    voiced, peaks = sounding & np.isfinite(f0), np.zeros(len(f0))
    peaks[sounding] = core
    for start, end in runs(voiced):
        is_pure = periodicity[start:end].mean() > _PURE
        voiced[start:end] = is_pure or peaks[start:end].mean() > _LEAST_CPP_DB
    own = voiced[sounding]

    values = {
        "duration": frames * STEP / RATE,
        "pauses": 100 * lengths[lengths >= _PAUSE].sum() / frames,
        "voiced": 100 * own.mean(),
        "cpps": cpp.mean(),
        "core_cpp": core.mean(),
        "core_cpp_sd": core.std(),
        "core_cpp_low": np.percentile(core, 20),
        "core_cpp_high": np.percentile(core, 90),
        "periodicity": periodicity[sounding].mean(),
        "periodicity_loud": np.average(periodicity[sounding], weights=loudness),
        "level_sd": levels[sounding].std(),
        "level_step": np.median(np.abs(np.diff(levels[sounding], 2))),
        **spectra.balance(power, loudness),
    }
    if own.sum() >= max(_SHORTEST, _LEAST_VOICED * len(own)):
        values |= _voice(sound, centres, np.where(voiced, f0, np.float32(np.nan)), power[own])
        values["rate"] = _syllables(levels, voiced) / values["duration"]
    if spectra.is_narrow(power, step):
        values |= dict.fromkeys(NEEDS_WIDE_BAND, np.nan)
    return values


def _scaled(pcm: np.ndarray) -> tuple[np.ndarray, float]:
    """The sound with margins, without rumble and at a peak of 1; and what a 16-bit step became."""
    sound = rumble = np.pad(pcm.astype(np.float32) - np.float32(pcm.mean()), _MARGIN)
    for _ in range(2):
        rumble = scipy.ndimage.uniform_filter1d(rumble, RATE // 30)
    sound = sound - rumble
    step = 1 / float(np.abs(sound).max())
    return sound * step, step


def _frames(sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their centres and levels. One is on the highest peak, so silence before it moves none."""
    centres = np.arange(_MARGIN + np.abs(sound).argmax() % STEP, len(sound) - _MARGIN, STEP)
    window = np.hanning(4 * STEP).astype(np.float32)
    (powers,) = _in_blocks(
        lambda squares, own: (periods.frames_at(squares, own, len(window)) @ window,),
        sound**2,
        centres,
    )
    return centres, decibels(powers)


def _in_blocks(
    analyse: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, ...]],
    sound: np.ndarray,
    centres: np.ndarray,
) -> list[np.ndarray]:
    blocks = np.array_split(centres, len(centres) // _BLOCK + 1)
    return list(map(np.concatenate, zip(*(analyse(sound, own) for own in blocks), strict=True)))


def _sounding(levels: np.ndarray, has_pitch: np.ndarray) -> np.ndarray:
    """Whether each frame is the speaker's sound, and neither a pause nor the room beyond it."""
    lasting = scipy.ndimage.median_filter(levels, 9)  # a click has no say
    top = lasting.max()
    sure = np.flatnonzero(lasting >= top - _SURE_DB)
    # The room is no louder than the quietest moment within the speech. Measured there, it is the
    # same whatever silence lies around.
    over_room = min(lasting[sure[0] : sure[-1] + 1].min() + _OVER_ROOM_DB, top - _SURE_DB)
    sounding = (levels >= top - _SOUNDING_DB) & (has_pitch | (levels >= over_room))
    # Faint sound that a pause parts from all louder speech is a breath, or the room.
    for start, end in runs(scipy.ndimage.maximum_filter1d(sounding, _PAUSE)):
        sounding[start:end] &= lasting[start:end].max() >= top - _APART_DB
    return sounding


def _voice(
    sound: np.ndarray, centres: np.ndarray, f0: np.ndarray, power: np.ndarray
) -> dict[str, float]:
    """What needs a pitch. `power` has the voiced frames alone."""
    voiced = np.isfinite(f0)
    jitter, shimmer = periods.perturbation(sound, centres, f0)
    hnr = periods.harmonicity(sound, centres[voiced], f0[voiced])
    semitones = 12 * np.log2(f0[voiced])
    mean = power.mean(axis=0)
    return {
        "hnr": hnr.mean(),
        "hnr_sd": hnr.std(),
        "hnr_high": np.percentile(hnr, 90),
        "jitter": jitter,
        "shimmer": shimmer,
        "f0": np.median(f0[voiced]),
        "f0_sd": semitones.std(),
        "f0_step": np.abs(np.diff(semitones, 2)).clip(max=1).mean(),
        "vlhr": float(level(mean, 0, 600) - level(mean, 600, 7000)),
        **spectra.harmonics(power, f0[voiced]),
        **{f"comb_{n}": v for n, v in enumerate(spectra.combs(power, f0[voiced]))},
    }


def _syllables(levels: np.ndarray, voiced: np.ndarray) -> int:
    """Voiced peaks of loudness with a dip on each side (de Jong and Wempe 2009)."""
    count, rising, extreme, is_voiced = 0, True, -np.inf, False
    smooth = scipy.ndimage.uniform_filter1d(levels, 3)
    for value, has_pitch in zip(
        [*smooth.tolist(), -np.inf], [*voiced.tolist(), False], strict=True
    ):
        if (value > extreme) == rising:
            extreme, is_voiced = value, has_pitch
        elif abs(value - extreme) >= _DIP_DB:
            count += rising and is_voiced
            rising, extreme, is_voiced = not rising, value, has_pitch
    return count
