"""A recording as frames of 10 ms, and as pieces of sound between pauses. It needs no model."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.corpus.utterance import RATE
from earmark.features.mel import SHIFT, cepstral_transform, filter_energies, mel_banks
from earmark.features.sounds import SPEECH_ODDS, odds_of_speech

FRAMES = RATE // SHIFT  # in a second
BANDS, CEPSTRA = 40, 24
_WINDOW, _PITCH_WINDOW = 400, 640
_BLOCK = 6000  # frames at a time, so that four hours need little more memory than their samples
_FLOOR_REACH = 1000  # frames to each side, since a room's noise changes during a sitting
_EDITED_DB = 55  # so far below the speech is silence that an editor or a noise gate put there
_ABOVE_FLOOR_DB, _BELOW_PEAK_DB, _BREATH_DB, _DIP_DB = 6, 33, 25, 8
_LEAST_GAP, _LEAST_RUN, _LONGEST_PIECE = 6, 5, 110
_RELEASE, _FAINT_REACH, _MARGIN = 18, 15, 6


class Stretch(NamedTuple):
    """In frames."""

    start: int
    end: int

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / FRAMES


class Sound:
    def __init__(self, pcm: np.ndarray) -> None:
        self.pcm = pcm
        self.bands = filter_energies(pcm, _WINDOW, mel_banks(BANDS))[:, 1:]
        # Half of the pre-emphasis is undone, so that neither rumble nor hiss decides the level.
        power = self.bands @ np.geomspace(30, 1, BANDS, dtype=np.float32) + 1e-3
        self.level = _running_median(10 * np.log10(power), 5)  # dB, without clicks

    @cached_property
    def floor(self) -> np.ndarray:
        """The level of the room's noise, at each frame."""
        centres, floors = range(0, len(self.level) + _FLOOR_REACH // 2, _FLOOR_REACH // 2), []
        for centre in centres:
            near = self.level[max(centre - _FLOOR_REACH, 0) : centre + _FLOOR_REACH]
            floors.append(np.percentile(near[near > near.max() - _EDITED_DB], 8))
        # A vowel that is held for long leaves no floor to measure.
        highest = min(np.percentile(self.level, 98) - 18, float(np.median(floors)) + 5)
        return np.interp(np.arange(len(self.level)), centres, floors).clip(max=highest)

    @cached_property
    def is_sounding(self) -> np.ndarray:
        peaks = _running_max(self.level, 2 * FRAMES + 1)
        least = np.maximum(self.floor + _ABOVE_FLOOR_DB, peaks - _BELOW_PEAK_DB)
        return self.level > np.maximum(least, np.percentile(self.level, 99.5) - _EDITED_DB + 5)

    @cached_property
    def runs(self) -> list[Stretch]:
        """Unbroken sound, less the breaths and rustles that are faint beside their neighbours."""
        edges = np.flatnonzero(np.diff(np.r_[False, self.is_sounding, False])).reshape(-1, 2)
        runs = joined([Stretch(*map(int, each)) for each in edges], _LEAST_GAP)
        peaks = _running_max(self.level, 2 * FRAMES + 1)
        return [
            run
            for run in runs
            if run.end - run.start >= _LEAST_RUN
            and (top := self.level[slice(*run)].max()) > self.floor[run.start] + _ABOVE_FLOOR_DB + 3
            and (run.seconds > 0.7 or top > peaks[slice(*run)].max() - _BREATH_DB)
        ]

    def pieces(self, runs: list[Stretch]) -> list[Stretch]:
        """The runs, long ones cut at their deepest dips, where a take may run into the next."""
        waiting: list[Stretch] = []
        for run in runs:  # a stop's release belongs to its word
            is_release = (
                waiting and max(run.end - run.start, run.start - waiting[-1].end) < _RELEASE
            )
            waiting.append(Stretch(waiting.pop().start, run.end) if is_release else run)
        pieces = []
        while waiting:
            start, end = piece = waiting.pop()
            part = self.level[start:end]
            walls = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
            depths = np.convolve(walls - part, np.ones(7) / 7, "same")[20:-20]
            if len(part) > 8 * _LONGEST_PIECE and depths.max() < _DIP_DB:
                waiting += [Stretch(start, (start + end) // 2), Stretch((start + end) // 2, end)]
            elif len(part) > _LONGEST_PIECE / 2 and depths.max() > _DIP_DB * _LONGEST_PIECE / len(
                part
            ):
                cut = start + 20 + int(depths.argmax())
                waiting += [Stretch(start, cut), Stretch(cut, end)]
            else:
                pieces.append(piece)
        return sorted(pieces)

    def times(self, stretch: Stretch, low: int, high: int) -> tuple[float, float]:
        """Seconds, with the faint ends and a margin, up to halfway to the frames low and high."""
        start, end = stretch
        first = (low + start) // 2 if low > 0 else 0
        last = (end + high) // 2 if high < len(self.level) else len(self.level) + 3
        while start > max(stretch.start - _FAINT_REACH, 0) and self._is_faint(start - 1):
            start -= 1
        while end < min(stretch.end + _FAINT_REACH, len(self.level)) and self._is_faint(end):
            end += 1
        start, end = max(start - _MARGIN, first), min(end + _MARGIN + 1, last)
        return start / FRAMES, min(end, len(self.pcm) // SHIFT) / FRAMES

    def _is_faint(self, frame: int) -> bool:
        return bool(self.level[frame] > self.floor[frame] + _ABOVE_FLOOR_DB / 2)

    def frames(self, stretch: Stretch, within_db: float) -> np.ndarray:
        """The stretch's frames that sound, and are so near its peak."""
        level = self.level[slice(*stretch)]
        loud = (level > level.max() - within_db) & self.is_sounding[slice(*stretch)]
        return stretch.start + np.flatnonzero(loud | (level == level.max()))

    def voiced_seconds(self, stretch: Stretch) -> float:
        """Next to none for a cough or a breath. A whisper counts by lasting longer than they do."""
        frames = self.frames(stretch, 25)
        share = (self.pitch(frames[:: len(frames) // 40 + 1])[1] > 0.6).mean()
        return max(float(share) * len(frames) / FRAMES, len(frames) / FRAMES - 0.8)

    def is_speech(self, stretch: Stretch) -> bool:
        end = min(stretch.end, stretch.start + 10 * FRAMES) + 2
        return odds_of_speech(self.pcm[stretch.start * SHIFT : end * SHIFT]) >= SPEECH_ODDS

    def is_even(self, stretch: Stretch) -> bool:
        """Whether it goes on for a while with no syllables in its level."""
        low, high = np.percentile(self.level[slice(*stretch)], [8, 92])
        return stretch.seconds > 1.2 and high - low < 14

    def cepstra(self, frames: np.ndarray, shift: int = 0) -> np.ndarray:
        """[frames, CEPSTRA]: the spectrum's shape, whatever its level, moved down so many bands."""
        bands = self.bands[frames][:, (np.arange(BANDS) + shift).clip(0, BANDS - 1)]
        return np.log(bands + 1e-6 * bands.max(axis=1, keepdims=True) + 1e-9) @ _cosines()

    def pitch(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's log frequency, and how periodic it is, from 0 to 1, by autocorrelation."""
        places = frames[:, None] * SHIFT + np.arange(_PITCH_WINDOW) - (_PITCH_WINDOW - _WINDOW) // 2
        samples = self.pcm[places.clip(0, len(self.pcm) - 1)].astype(np.float32)
        taper = np.hanning(_PITCH_WINDOW).astype(np.float32)
        spectra = abs(np.fft.rfft((samples - samples.mean(axis=1, keepdims=True)) * taper, 1024))
        spectra[:, :4] = 0
        lags = np.arange(RATE // 500, RATE // 65)
        # A root flattens the formants, which would otherwise pass for the pitch.
        own = np.fft.irfft(spectra[:, :128] ** 1.3, 1024)
        tapers = np.fft.irfft(abs(np.fft.rfft(taper, 1024)) ** 1.3)
        alike = own[:, lags] / (own[:, :1] + 1e-9) / (tapers[lags] / tapers[0])
        best = (alike - 0.06 * np.log2(lags)).argmax(axis=1)  # of two octaves, the higher
        return np.log(RATE / lags[best]), alike[np.arange(len(best)), best].clip(0, 1)


def joined(stretches: list[Stretch], pause: float) -> list[Stretch]:
    """With those that are less than `pause` frames apart made one."""
    whole: list[Stretch] = []
    for each in stretches:
        if whole and each.start - whole[-1].end < pause:
            whole[-1] = Stretch(whole[-1].start, each.end)
        else:
            whole.append(each)
    return whole


def _running_median(values: np.ndarray, width: int) -> np.ndarray:
    return np.median(sliding_window_view(np.pad(values, width // 2, "edge"), width), axis=1)


def _running_max(values: np.ndarray, width: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, width // 2, "edge"), width).max(axis=1)


@cache
def _cosines() -> np.ndarray:
    return cepstral_transform(BANDS, CEPSTRA + 1, lifter=1)[:, 1:]
