"""Telling that two clips are one recording, however each was encoded, trimmed or turned up.

Clips are 16 kHz mono samples, as `cut_clip` gives them. With the audio at hand, use an index:

    index = TwinIndex[str]()
    for name, pcm in clips:
        if (earlier := index.add(name, print_of(pcm))) is not None: ...

Without the audio, as in a packed model, keep `mark_of(pcm)` for each recording. It is 48 bytes.
`MarkSet(marks).find(pcm)` then gives the position of the clip's mark, or None.

All of it rests on one fact. Over a third of a second or more, the fine ripple of a spectrum depends
on the exact time of each glottal pulse, so no two takes share it, and codecs keep it.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from earmark.corpus.utterance import RATE

# Only 200 to 1700 Hz is used, which telephones and all codecs keep. Times and sizes below count
# samples of that band, at a quarter of the rate.
_LOW_RATE, _LOW_HZ, _HIGH_HZ = RATE // 4, 200, 1700
_STEP, _FADE = 32, 64

# Finding candidates.
_WINDOW, _BANDS = 1536, 12
_KEY_BANDS, _SOUGHT_BANDS = 4, 6
_STORED_KEYS = 5  # those of the five strongest bands. More are sought, since codecs reorder them
_FEW_LANDMARKS = 10
_FULL_BUCKET = 16  # a key this common is a beep's or a hum's, and is no longer followed
_MOST_RIPPLE_ERRORS = 0.3
_LEAST_SUPPORT = 0.11  # for each landmark, of which a perfect one gives 0.5
_MOST_LAGS, _MOST_CANDIDATES = 8, 3
_SLACK = 512  # how far off the lag between two landmarks may be

# Comparing waveforms.
_FRAME, _HOP = 256, 128
_FEWEST_FRAMES = 5
_LEAST_SHARED = 0.4  # of the shorter clip's sound
_UNLIKE, _ALIKE, _SAME = 0.4, 0.8, 0.95  # correlations
_MOST_UNLIKE, _LONGEST_UNLIKE = 0.12, 5  # a share of the frames; loud frames in a row
_LEAST_WHITENED, _LOUD_SLACK = 0.3, 0.12

MARK_BYTES = 48
_MARK_WINDOW, _MARK_HOP = 4096, 128
_MARK_Z = 9.0  # deviations. Synthetic voices can reach 8 by chance, and a copy scores up to 18


@dataclass(frozen=True)
class Print:
    """A clip's landmarks: the moments when it is locally loudest, and their spectra's hashes."""

    times: list[int]
    keys: np.ndarray  # [landmarks, keys], each from the peaks of a few of the strongest bands
    ripples: list[int]  # a bit for each pair of bins, set where the spectrum rises
    clear: list[int]  # which of those bits noise is unlikely to have flipped
    sound: Callable[[], np.ndarray]

    @property
    def seconds(self) -> float:
        """Roughly how long its sound lasts."""
        return (max(self.times, default=0) - min(self.times, default=0) + _WINDOW) / _LOW_RATE


def print_of(pcm: np.ndarray, reread: Callable[[], np.ndarray] | None = None) -> Print:
    """A print keeps a quarter of the samples, unless `reread` can fetch the clip again."""
    low = _low_band(pcm)
    times = _landmarks(low)
    spectra = _spectra(low, times, _WINDOW)
    bands = spectra.reshape(len(times), _BANDS, spectra.shape[1] // _BANDS)
    peaks = bands.argmax(axis=2) + np.arange(0, spectra.shape[1], bands.shape[2])
    rows = np.arange(len(times))[:, None]
    strongest = peaks[rows, (-spectra[rows, peaks]).argsort(axis=1)[:, :_SOUGHT_BANDS]]
    keys = _hashes()[strongest] @ _subsets()

    rises = spectra[:, 1::2] - spectra[:, ::2]
    sizes = np.abs(rises)
    clear = sizes > sizes.sum(axis=1, keepdims=True) * (0.25 / sizes.shape[1])
    kept = np.empty(0) if reread else (low * (1e4 / (np.abs(low).max() + 1e-9))).astype(np.int16)

    def sound() -> np.ndarray:
        return _low_band(reread()) if reread else kept.astype(np.float32)

    return Print(times.tolist(), keys, _as_integers(rises > 0), _as_integers(clear), sound)


class _Kept(NamedTuple):
    """What an index holds of a print, beside its keys."""

    times: list[int]
    ripples: list[int]
    sound: Callable[[], np.ndarray]


class TwinIndex[Label]:
    """A clip's cost is bounded however many came before: buckets and candidates are capped."""

    def __init__(self) -> None:
        self._labels: list[Label] = []
        self._clips: list[_Kept] = []
        self._buckets: dict[int, tuple[tuple[int, int, int], ...]] = {}  # clip, time and ripple

    def add(
        self, label: Label, new: Print, exempt: Callable[[Label], bool] | None = None
    ) -> Label | None:
        """Keep the clip, and return what `find` said of it before."""
        twin = self.find(new, exempt)
        clip, buckets = len(self._clips), self._buckets
        self._labels.append(label)
        self._clips.append(_Kept(new.times, new.ripples, new.sound))
        stored = new.keys[:, :_STORED_KEYS].tolist()
        for time, ripple, keys in zip(new.times, new.ripples, stored, strict=True):
            landmark = ((clip, time, ripple),)
            for key in keys:
                held = buckets.setdefault(key, landmark)
                if held[-1][0] != clip and len(held) < _FULL_BUCKET:
                    buckets[key] = held + landmark
        return twin

    def find(self, new: Print, exempt: Callable[[Label], bool] | None = None) -> Label | None:
        """The label of a kept clip that is this one's twin, passing over the `exempt` ones."""
        pairs = set()
        for time, ripple, clear, keys in zip(
            new.times, new.ripples, new.clear, new.keys.tolist(), strict=True
        ):
            most_errors = _MOST_RIPPLE_ERRORS * clear.bit_count()
            for held in filter(None, map(self._buckets.get, keys)):
                for clip, then, other in held if len(held) < _FULL_BUCKET else ():
                    if ((ripple ^ other) & clear).bit_count() < most_errors:
                        pairs.add((clip, time, then - time))

        by_lag = defaultdict(list)
        for clip, _, lag in sorted(pairs):
            if not (exempt and exempt(self._labels[clip])):
                by_lag[clip, round(lag / _SLACK)].append(lag)
        likeliest = sorted(by_lag.items(), key=lambda item: -len(item[1]))[:_MOST_LAGS]
        lags = [(clip, median_low(each)) for (clip, _), each in likeliest]
        candidates = [(_support(self._clips[clip], new, lag), clip, lag) for clip, lag in lags]
        for support, clip, lag in sorted(candidates, reverse=True)[:_MOST_CANDIDATES]:
            if support and _same_recording(self._clips[clip].sound(), new.sound(), lag):
                return self._labels[clip]
        return None


def _support(old: _Kept, new: Print, lag: int) -> float:
    """How much better than chance the overlapping landmarks agree in all, or 0 if too little."""
    total, overlapping, reach = 0.0, 0, _SLACK // 2
    for time, ripple, clear in zip(new.times, new.ripples, new.clear, strict=True):
        if old.times[0] - reach <= time + lag <= old.times[-1] + reach:
            near = slice(*(bisect(old.times, time + lag + side) for side in (-reach, reach)))
            errors = [((ripple ^ other) & clear).bit_count() for other in old.ripples[near]]
            total += 0.5 - min(errors) / max(clear.bit_count(), 1) if errors else 0
            overlapping += 1
    expected = max(overlapping, min(_FEW_LANDMARKS, len(old.times), len(new.times)))
    return total if total >= _LEAST_SUPPORT * expected else 0.0


def mark_of(pcm: np.ndarray) -> bytes:
    """Whether the spectrum of the loudest second rises or falls, at 384 fixed frequencies.

    Neither levels nor phases are kept, so no sound can be made from it. Marks are stored in
    models, so whatever changes them makes a new format.
    """
    low = _low_band(pcm)
    loudest = _loudness(low, _MARK_WINDOW // _STEP // 2)[1:-1].argmax(0, keepdims=True) * _STEP
    return np.packbits(_fine_rises(low, loudest) > 0).tobytes()


class MarkSet:
    """Finds a marked recording in any clip that still holds most of its loudest second."""

    def __init__(self, marks: Iterable[bytes]) -> None:
        bits = np.unpackbits(np.frombuffer(b"".join(marks), np.uint8)).reshape(-1, 8 * MARK_BYTES)
        self._signs = 2 * bits.astype(np.float32) - 1

    def find(self, pcm: np.ndarray) -> int | None:
        """The position of the clip's mark among those given."""
        low = _low_band(pcm)
        times = np.arange(0, len(low), _MARK_HOP)
        scores = np.zeros(len(self._signs), np.float32)
        for some in np.array_split(times, len(times) // 256 + 1):
            rises = _fine_rises(low, some)
            rises /= np.linalg.norm(rises, axis=1, keepdims=True) + 1e-9
            scores = np.maximum(scores, (rises @ self._signs.T).max(axis=0))
        return int(scores.argmax()) if (scores >= _MARK_Z).any() else None


def _fine_rises(low: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[times, bits], each weighted by how well it outlasts noise."""
    spectra = _spectra(low, times, _MARK_WINDOW).reshape(len(times), 8 * MARK_BYTES, -1)
    rises = spectra[..., 1] - spectra[..., 0]
    return rises / (np.abs(rises) + np.median(np.abs(rises), axis=1, keepdims=True) + 1e-9)


def _low_band(pcm: np.ndarray) -> np.ndarray:
    """Every fourth sample, after a band-pass filter. Two matrix products do both."""
    rows = np.zeros((len(pcm) // (4 * _STEP) * 4 + 5, 32), np.float32)
    rows.ravel()[: len(pcm)] = pcm
    first, second = _decimator()
    low = (rows[:-1] @ first + rows[1:] @ second).ravel()
    # An abrupt cut would add a ripple of its own.
    fade = min(_FADE, len(pcm) // 8)
    low[:fade] *= _hann(2 * _FADE)[:fade]
    low[len(pcm) // 4 :: -1][:fade] *= _hann(2 * _FADE)[:fade]
    return low


@cache
def _decimator() -> np.ndarray:
    """[2, 32, 8]: from two rows of 32 samples to eight, tilted so that the bass cannot dominate."""
    taps = np.sinc(np.linspace(-15.5, 15.5, 32) * 2 * 1750 / RATE) * np.kaiser(32, 4)
    taps = np.convolve(taps, [1, 0, 0, 0, -1])
    columns = [np.pad(taps, (4 * column, 28 - 4 * column)) for column in range(8)]
    return np.stack(columns, axis=1).reshape(2, 32, 8).astype(np.float32)


def _loudness(low: np.ndarray, steps: int) -> np.ndarray:
    blocks = low.reshape(-1, _STEP)
    smooth = np.convolve(np.einsum("ij,ij->i", blocks, blocks), _hann(steps))
    return smooth[steps // 2 - 1 : steps // 2 + len(blocks) + 1]  # and a step beyond each end


def _landmarks(low: np.ndarray) -> np.ndarray:
    loudness = _loudness(low, 15)
    inner = loudness[1:-1]
    is_peak = (inner > loudness[:-2]) & (inner >= loudness[2:]) & (inner > inner.max() / 1000)
    steps = is_peak.nonzero()[0]
    if 0 < len(steps) < _FEW_LANDMARKS:  # one word may have one peak, which a codec can move
        around = np.array([[-4], [4], [-8], [8]]) + steps[(-inner[steps]).argsort()[:2]]
        steps = np.concatenate([steps, around.ravel()])[:_FEW_LANDMARKS]
        steps = np.sort(steps[(steps >= 0) & (steps < len(inner))])
    return steps * _STEP


def _spectra(low: np.ndarray, times: np.ndarray, size: int) -> np.ndarray:
    return np.abs(_transforms(low, times, size))


def _transforms(low: np.ndarray, times: np.ndarray, size: int) -> np.ndarray:
    """[times, bins] within the band, from windows that are centred on the times."""
    padded = np.zeros(len(low) + size, np.float32)
    padded[size // 2 : -size // 2] = low
    frames = as_strided(padded, (len(low) + 1, size), 2 * padded.strides)[times]
    frames *= _hann(size)
    # Unscaled, numpy would transform in double precision.
    return np.fft.rfft(frames, norm="forward")[:, _bins(size)]


def _bins(size: int) -> slice:
    return slice(size * _LOW_HZ // _LOW_RATE, size * _HIGH_HZ // _LOW_RATE)


@cache
def _hann(size: int) -> np.ndarray:
    return np.hanning(size).astype(np.float32)


@cache
def _hashes() -> np.ndarray:
    """A random number for each bin. Their sum names a set of bins, in whatever order."""
    return np.random.default_rng(0).integers(1 << 57, size=_WINDOW)


@cache
def _subsets() -> np.ndarray:
    """[ranks, keys]: which bands make each key. Those of the strongest bands come first."""
    subsets = sorted(combinations(range(_SOUGHT_BANDS), _KEY_BANDS), key=max)
    return np.array([[rank in subset for subset in subsets] for rank in range(_SOUGHT_BANDS)], int)


def _as_integers(bits: np.ndarray) -> list[int]:
    packed = np.packbits(bits, axis=1)
    return list(map(int.from_bytes, packed.view(f"V{packed.shape[1]}").ravel().tolist()))


def _same_recording(old: np.ndarray, new: np.ndarray, rough_lag: int) -> bool:
    """Whether the waveforms agree wherever they overlap, and that is much of the shorter one.

    Clips that only share a beep, a played prompt or a noise disagree elsewhere in their overlap.
    """
    lag, whitened = _align(old, new, rough_lag)
    grids = _frame_times(old, 0), _frame_times(new, -lag)
    _, in_old, in_new = np.intersect1d(grids[0], grids[1] + lag, return_indices=True)
    if len(in_old) < _FEWEST_FRAMES:
        return False
    frames = _transforms(old, grids[0], _FRAME), _transforms(new, grids[1], _FRAME)
    likeness = _likeness(frames[0][in_old], frames[1][in_new])
    old_powers, new_powers = map(_sounding_powers, frames)
    powers = np.stack([old_powers[in_old], new_powers[in_new]])
    unlike = powers.any(axis=0) & (likeness < _UNLIKE)
    shared = (powers.all(axis=0) & ~unlike).sum()
    shorter = min(np.count_nonzero(old_powers), np.count_nonzero(new_powers))
    if shared < max(_FEWEST_FRAMES, _LEAST_SHARED * shorter, unlike.sum() / _MOST_UNLIKE):
        return False

    weights = (powers / powers.sum(axis=1, keepdims=True)).mean(axis=0)
    # Two steady vowels on one note are alike in their harmonics, but not between them.
    if likeness @ weights < (_ALIKE if whitened >= _LEAST_WHITENED else _SAME):
        return False
    return not _differ_where_loud(likeness[1:-1], weights[1:-1])  # a cut spoils the outer frames


def _differ_where_loud(likeness: np.ndarray, weights: np.ndarray) -> bool:
    """A codec is truest to what is loud. Under a shared noise, that is where two takes differ."""
    usual = np.median(likeness[weights > 0])
    excess = np.maximum(weights - np.median(weights[weights > 0]), 1e-9) ** 2
    least = np.clip(1 - 30 * (1 - usual), _UNLIKE, 1 - _LOUD_SLACK)  # higher for a truer copy
    unlike = (likeness < least) & (weights > weights.max() / 100)
    return bool(
        np.average(likeness, weights=excess) < usual - _LOUD_SLACK
        or np.convolve(unlike, np.ones(_LONGEST_UNLIKE)).max() == _LONGEST_UNLIKE
    )


def _align(old: np.ndarray, new: np.ndarray, rough_lag: int) -> tuple[int, float]:
    """Where the new clip begins in the old one, and their correlation there, fully whitened."""
    old, new = old[max(rough_lag, 0) :], new[max(-rough_lag, 0) :]
    length = min(len(old), len(new)) + _SLACK
    size = 1 << (length + _SLACK).bit_length()
    first, second = (np.fft.rfft(low[:length], size, norm="ortho") for low in (old, new))
    cross = (first * second.conj())[_bins(size)]
    sizes = np.abs(cross) + 1e-9
    # Without the negative frequencies, the magnitude is blind to polarity and to a filter's phase.
    half, full = np.abs(np.fft.ifft([cross / np.sqrt(sizes), cross / sizes], size))
    lags = np.arange(-_SLACK, _SLACK + 1)
    best = int(lags[half[lags].argmax()])
    return rough_lag + best, full[best] * size / len(cross)


def _frame_times(low: np.ndarray, origin: int) -> np.ndarray:
    """A grid through `origin`. Silence that was added at the ends is no part of a clip."""
    audible = np.flatnonzero(np.abs(low) >= 1e-3 * np.abs(low).max())
    return np.arange(audible[0] + (origin - audible[0]) % _HOP, audible[-1] + 1, _HOP)


def _sounding_powers(frames: np.ndarray) -> np.ndarray:
    """Each frame's power, or 0 if it holds only the background or a pure tone."""
    bins = np.sort(np.abs(frames) ** 2)
    powers = bins.sum(axis=1)
    background = np.sort(powers)[len(powers) // 10]
    is_tone = bins[:, :-6].sum(axis=1) < 3e-4 * powers
    powers[np.convolve(is_tone, np.ones(5))[2:-2] > 0] = 0  # with its onset and its end
    return powers * (powers >= np.clip(30 * background, powers.max() / 1e4, powers.max() / 30))


def _likeness(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The correlation of each pair of frames, with compressed spectra, at the best common phase."""
    old, new = (each / np.sqrt(np.abs(each) + 1e-9) for each in (old, new))
    sizes = np.linalg.norm(old, axis=1) * np.linalg.norm(new, axis=1) + 1e-9
    delays = np.outer(np.arange(old.shape[1]), np.linspace(-1, 1, 11)) / _FRAME  # under a sample
    products = (old * new.conj()) @ np.exp(2j * np.pi * delays)
    totals = products.sum(axis=0)
    best = np.abs(totals).argmax()
    return (products[:, best] * np.exp(-1j * np.angle(totals[best]))).real / sizes
