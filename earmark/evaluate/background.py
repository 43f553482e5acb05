"""What a recording sounds like where nobody speaks."""

from collections.abc import Iterable

import numpy as np

from earmark.corpus.pcm import frame_powers
from earmark.features.mel import FFT_SIZE, cepstral_transform, mel_banks

MEASURES = 8
_GUARD = 3  # frames of 32 ms either side of speech, where faint consonants and echoes lie
_ABOVE_FLOOR, _BELOW_PEAK = 10**0.6, 10**-1.0  # powers: 6 dB and 10 dB
_MOST_FRAMES = 16
_BANKS, _CEPSTRA = mel_banks(20).T, cepstral_transform(20, MEASURES)
_WINDOW = np.hanning(FFT_SIZE).astype(np.float32)


def measure_backgrounds(sounds: Iterable[tuple[str, np.ndarray]]) -> dict[str, list[float]]:
    """From ids and their samples. Those that have no stretch without speech are left out."""
    measured = ((id, measure_background(pcm)) for id, pcm in sounds)
    return {id: each.tolist() for id, each in measured if np.isfinite(each).all()}


def measure_background(pcm: np.ndarray) -> np.ndarray:
    """The log power of the non-speech frames, then seven cepstra. NaN if it has none."""
    samples = pcm[: len(pcm) // FFT_SIZE * FFT_SIZE].astype(np.float32)
    quiet = _non_speech(samples) if len(samples) else np.empty(0, int)
    if not len(quiet):
        return np.full(MEASURES, np.nan)
    frames = samples.reshape(-1, FFT_SIZE)[quiet[:: -(-len(quiet) // _MOST_FRAMES)]]
    frames -= frames.mean(axis=1, keepdims=True)
    spectrum = (abs(np.fft.rfft(frames * _WINDOW)[:, :-1]) ** 2).mean(axis=0)
    # Less than one 16-bit step is added, so that digital silence is a background like any other.
    measures = np.log(spectrum @ _BANKS + 1) @ _CEPSTRA
    measures[0] = np.log((frames**2).mean() + 0.01)
    return measures


def _non_speech(samples: np.ndarray) -> np.ndarray:
    """Frames near the noise floor. Rumble can hide a fricative, which the differences then show."""
    active = np.zeros(len(samples) // FFT_SIZE, bool)
    for signal in (samples, np.diff(samples, prepend=samples[0])):
        powers = frame_powers(signal, FFT_SIZE)
        audible = np.sort(powers[powers > 0])
        if len(audible):
            floor, peak = audible[len(audible) // 10], audible[-1]
            active |= powers > min(floor * _ABOVE_FLOOR, peak * _BELOW_PEAK)
    near_speech = np.convolve(active, np.ones(2 * _GUARD + 1))[_GUARD:-_GUARD] > 0
    # Zeros that pad a recording say nothing of its room, so they count only when they are all.
    room = ~near_speech & (powers > 0)
    return np.flatnonzero(room if room.any() else ~near_speech)
