"""The voice as a train of cycles: its pitch, its noise, and how each cycle differs from the last.

The methods are Boersma's (1993), with the constants that Praat has made the standard.
"""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from earmark.corpus.utterance import RATE

STEP = RATE // 100  # samples from one frame's centre to the next
LOWEST_HZ, HIGHEST_HZ = 60, 600

_CANDIDATES = 6
_VOICING, _SILENCE = 0.45, 0.03  # the least correlation, and share of the peak, of a voiced frame
_OCTAVE_COST, _JUMP_COST, _SWITCH_COST = 0.01, 0.35, 0.14
_WINDOW = np.hanning(3 * RATE // LOWEST_HZ + 2)[1:-1].astype(np.float32)
_LAGS = np.arange(RATE // HIGHEST_HZ - 1, RATE // LOWEST_HZ + 2)
_TAPER = np.correlate(_WINDOW, _WINDOW, "full")[len(_WINDOW) - 1 + _LAGS] / (_WINDOW @ _WINDOW)

_MATCHED = RATE // 75  # samples that are compared with those one period later
_SEARCH, _TAPS = 6, 10  # samples: round the tracked period, and on each side of an interpolation
_PERIOD_RATIO, _AMPLITUDE_RATIO = 1.3, 1.6  # neighbouring cycles that differ more are a break
_LEAST_MATCH, _FEWEST_CYCLES = 0.3, 20


def frames_at(sound: np.ndarray, centres: np.ndarray, length: int) -> np.ndarray:
    """[centres, length]. The sound must reach far enough on both sides."""
    return sliding_window_view(sound, length)[centres - length // 2]


def vertex(
    before: np.ndarray, peak: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offset and height of the top of a parabola through three points."""
    offset = (0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-12)).clip(-0.5, 0.5)
    return offset, peak + 0.25 * (after - before) * offset


def candidates(sound: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[frames, candidates] twice: pitches in Hz and their strengths. The first is "unvoiced".

    The sound's peak is 1.
    """
    frames = frames_at(sound, centres, len(_WINDOW))
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    power = np.abs(scipy.fft.rfft(frames, len(_WINDOW) * 3 // 2)) ** 2
    products = scipy.fft.irfft(power)
    r = products[:, _LAGS] / (products[:, :1] + 1e-20) / _TAPER
    before, peak, after = r[:, :-2], r[:, 1:-1], r[:, 2:]
    offsets, heights = vertex(before, peak, after)
    pitches = RATE / (_LAGS[1:-1].astype(np.float32) + offsets)
    heights = np.minimum(heights, 1 / heights.clip(min=1))
    strengths = heights - _OCTAVE_COST * np.log2(HIGHEST_HZ / pitches)
    strengths[(peak <= before) | (peak < after)] = -1
    best = np.argpartition(-strengths, _CANDIDATES, axis=1)[:, : _CANDIDATES + 1]
    pitches, strengths = (np.take_along_axis(each, best, 1) for each in (pitches, strengths))
    pitches, strengths = pitches[:, ::-1], strengths[:, ::-1]  # the weakest makes room
    loudness = np.abs(frames[:, len(_WINDOW) // 3 : -len(_WINDOW) // 3]).max(axis=1)
    pitches[:, 0] = np.nan
    strengths[:, 0] = _VOICING + np.maximum(2 - loudness * (1 + _VOICING) / _SILENCE, 0)
    return pitches, strengths


def track(pitches: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's pitch, or NaN, on the strongest path that seldom jumps or switches voicing.

    Also how periodic each frame is, from 0 to 1, whether or not it has a pitch.
    """
    octaves = np.log2(pitches)
    gains = -_JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])  # [frame, to, from]
    gains[:, 0, :] = gains[:, :, 0] = -_SWITCH_COST
    gains[:, 0, 0] = 0
    gains = gains + strengths[1:, :, None].astype(float)
    totals = strengths[0]
    for gain in gains:
        gain += totals
        totals = gain.max(axis=1)
    path = [int(totals.argmax())]
    for sources in gains.argmax(axis=2).tolist()[::-1]:
        path.append(sources[path[-1]])
    return pitches[np.arange(len(pitches)), path[::-1]], strengths[:, 1:].max(axis=1).clip(min=0)


def _interpolation() -> np.ndarray:
    """From correlations at whole lags to those at every 32nd of a lag."""
    lags = np.arange(-_SEARCH - _TAPS, _SEARCH + _TAPS + 1)
    gaps = lags[:, None] - np.linspace(-_SEARCH, _SEARCH, 64 * _SEARCH + 1)
    kaiser = np.i0(10 * np.sqrt((1 - (gaps / _TAPS) ** 2).clip(min=0))) * (np.abs(gaps) < _TAPS)
    weights = np.sinc(gaps) * kaiser
    return weights / weights.sum(axis=0)


_INTERPOLATION = _interpolation()


def harmonicity(sound: np.ndarray, centres: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """Each voiced frame's harmonics-to-noise ratio in dB, from its likeness to the next period."""
    periods = np.rint(RATE / f0).astype(int)
    starts = centres - periods // 2
    first = frames_at(sound, starts, _MATCHED).astype(float)
    later = frames_at(sound, starts + periods, _MATCHED + 2 * (_SEARCH + _TAPS)).astype(float)
    shifted = sliding_window_view(later, _MATCHED, axis=1)
    energies = np.vecdot(first, first)[:, None] * np.vecdot(shifted, shifted)
    r = np.vecdot(shifted, first[:, None]) / np.sqrt(energies + 1e-30)
    best = (r @ _INTERPOLATION).max(axis=1).clip(0.01, 1 - 1e-5)
    return 10 * np.log10(best / (1 - best))


def perturbation(sound: np.ndarray, centres: np.ndarray, f0: np.ndarray) -> tuple[float, float]:
    """Local jitter and shimmer, in percent: the mean step between cycles, over their mean."""
    energy = np.cumsum(np.square(sound, dtype=float))
    marks = [np.nan]  # which also parts one voiced stretch from the next
    for start, end in runs(np.isfinite(f0)):
        marks += [*_cycles(sound, energy, centres[start:end], RATE / f0[start:end]), np.nan]
    times = np.array(marks)
    periods = np.diff(times)
    regular = _alike(periods, _PERIOD_RATIO)
    if regular.sum() < _FEWEST_CYCLES:
        return np.nan, np.nan
    amplitudes = np.full(len(regular), np.nan)
    amplitudes[regular] = _amplitudes(sound, times[1:-1][regular], periods[1:][regular])
    return _mean_step(periods, regular), _mean_step(
        amplitudes, _alike(amplitudes, _AMPLITUDE_RATIO)
    )


def runs(flags: np.ndarray) -> np.ndarray:
    """[runs, 2]: where each stretch of True starts, and where it has ended."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _cycles(
    sound: np.ndarray, energy: np.ndarray, centres: np.ndarray, periods: np.ndarray
) -> list[float]:
    """A time in each cycle of a voiced stretch, by matching waveforms from its middle outwards."""
    first, last = int(centres[0]) - STEP // 2, int(centres[-1]) + STEP // 2
    middle, reach = int(centres[len(centres) // 2]), int(periods[len(centres) // 2] / 2)
    origin = middle - reach + int(np.abs(sound[middle - reach : middle + reach + 1]).argmax())
    halves, lengths = [], periods.tolist()
    for direction in (-1, 1):
        time, is_matched, marks = float(origin), True, []
        while first <= time < last:
            marks.append(time if is_matched else np.nan)
            period, at = lengths[int(time - first) // STEP], round(time)
            half = int(period / 2)
            low, high = sorted((int(0.8 * direction * period), int(1.25 * direction * period)))
            start, end = at + low - half - 1, at + high + half + 2
            match = np.correlate(sound[start:end], sound[at - half : at + half + 1])
            match = match / np.sqrt(
                energy[start + 2 * half : end] - energy[start - 1 : end - 2 * half - 1] + 1e-12
            )
            best = int(match[1:-1].argmax())
            before, peak, after = match[best : best + 3].tolist()
            is_matched = peak > _LEAST_MATCH * (energy[at + half] - energy[at - half - 1]) ** 0.5
            bend = 2 * peak - before - after
            time += low + best + (0.5 * (after - before) / bend if before < peak > after else 0)
        halves.append(marks)
    return halves[0][:0:-1] + halves[1]


def _amplitudes(sound: np.ndarray, times: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The RMS under a Hann window that reaches a fifth of a period to each side."""
    reach = int(0.2 * periods.max()) + 1
    samples = np.rint(times).astype(int)[:, None] + np.arange(-reach, reach + 1)
    phases = ((samples - times[:, None]) / (0.2 * periods[:, None])).astype(np.float32)
    window = (1 + np.cos(np.pi * phases.clip(-1, 1))) ** 2
    return np.sqrt((sound[samples] ** 2 * window).sum(axis=1) / window.sum(axis=1))


def _alike(values: np.ndarray, ratio: float) -> np.ndarray:
    return (values[1:] < ratio * values[:-1]) & (values[:-1] < ratio * values[1:])


def _mean_step(values: np.ndarray, pairs: np.ndarray) -> float:
    if pairs.sum() < _FEWEST_CYCLES:
        return np.nan
    return float(100 * np.abs(np.diff(values))[pairs].mean() / values[1:][pairs].mean())
