"""Which of a recording's channels is the microphone."""

from dataclasses import dataclass

import numpy as np

from earmark.corpus.pcm import frame_powers
from earmark.corpus.utterance import RATE
from earmark.errors import UserError

_FRAME, _MOST_FRAMES = 512, 2000
# [bins, bands]: overlapping triangles, wide enough to smooth over a child's harmonics.
_BANDS = np.maximum(
    1 - abs(np.fft.rfftfreq(_FRAME, 1 / RATE)[:, None] - np.r_[250:4600:350]) / 450, 0
)
_BANDS[:3] = 0  # an electroglottograph's baseline wanders
_PERIODS = slice(RATE // 600, RATE // 70)
_MOVING_DB, _MUFFLED_DB = 1.0, 9.0


@dataclass(frozen=True)
class _Sound:
    envelope: np.ndarray  # by frame
    is_voice: bool  # not silence, steady noise, clicks or a tone
    movement_db: float  # how much the spectrum's shape changes, as it does when the mouth moves
    formant_db: float  # the most that the usual spectrum rises with frequency
    treble_db: float  # the share of the changing sound that lies above 1 kHz

    def yields_to(self, other: "_Sound") -> bool:
        """As an electroglottograph, an accelerometer or a nasal probe does to the microphone."""
        if _take_turns(self.envelope, other.envelope) or other._is_stiller_than(self):
            return False
        shape, other_shape = (3 * each.movement_db + each.formant_db for each in (self, other))
        muffled = self.treble_db < other.treble_db - _MUFFLED_DB and shape < 1.3 * other_shape
        plainer = self.movement_db < _MOVING_DB and shape < 0.65 * other_shape
        return self._is_stiller_than(other) or muffled or plainer

    def _is_stiller_than(self, other: "_Sound") -> bool:
        return other.movement_db > _MOVING_DB and self.movement_db < 0.6 * other.movement_db


def _take_turns(first: np.ndarray, second: np.ndarray) -> bool:
    vary = all(each.std() > 0.3 * each.mean() for each in (first, second))
    return vary and np.corrcoef(np.sqrt([first, second]))[0, 1] < 0.2


def microphone(channels: np.ndarray) -> int:
    """Of the channels that hear speech through the air, the one whose loudness varies most.

    A mix could cancel, and hum or an electroglottograph can be far louder than the speech.
    """
    if (channels[1:] == channels[0]).all():
        return 0
    kept = list(range(len(channels)))
    if channels.shape[1] >= 4 * _FRAME:
        sounds = [_sound(channel) for channel in channels]
        voices = [n for n in kept if sounds[n].is_voice] or kept
        heard = [n for n in voices if not any(sounds[n].yields_to(sounds[m]) for m in voices)]
        kept = heard or voices
    return kept[_liveliest(channels[kept]) if len(kept) > 1 else 0]


def _sound(samples: np.ndarray) -> _Sound:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    frames = frames[:: len(frames) // _MOST_FRAMES + 1]
    windowed = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(_FRAME)
    bins = np.abs(np.fft.rfft(windowed)) ** 2 + 1e-20
    bands = bins @ _BANDS
    powers = bands.sum(axis=1)
    loud = powers > powers.max() / 100

    impurity = np.median(np.sort(bins[loud])[:, :-6].sum(axis=1) / bins[loud].sum(axis=1))
    wobble = np.median(abs(powers[loud] / np.median(powers[loud]) - 1))
    is_tone = impurity < 1e-4 or wobble < 0.015
    # A voice lasts: it fills every 16 ms of some 130 ms, which neither clicks nor pulses do.
    halves = frame_powers(frames.ravel(), _FRAME // 2)
    lasting = np.lib.stride_tricks.sliding_window_view(halves, 8).min(axis=1).max()
    correlations = np.fft.irfft(bins[loud] * _BANDS.any(axis=1))
    is_periodic = np.median(correlations[:, _PERIODS].max(axis=1) / correlations[:, 0]) > 0.4
    varies = lasting > 2 * np.percentile(halves, 10)
    is_voice = lasting > halves.max() / 300 and not is_tone and (is_periodic or varies)

    levels = 10 * np.log10(bands[loud] + 1e-5 * powers[loud, None])
    slopes = np.diff(levels)
    movement = np.median(abs(slopes - np.median(slopes, axis=0)), axis=0).mean()
    usual = 10 * np.log10(bands[loud].mean(axis=0) + 1e-5 * powers[loud].mean())
    formant = (usual - np.minimum.accumulate(usual)).max()
    change = bands.std(axis=0) + 1e-20
    treble = 10 * np.log10(change[3:].sum() / change.sum())
    return _Sound(np.sqrt(powers), bool(is_voice), movement, formant, treble)


def _liveliest(channels: np.ndarray) -> int:
    envelopes = np.sqrt(frame_powers(channels))
    spread = envelopes.std(axis=1) + 1e-3 * envelopes.mean(axis=1)
    best, second = np.argsort(-spread, kind="stable")[:2]
    if (
        envelopes.shape[1] >= 25
        and envelopes[second].std() > max(spread[best] / 3, 0.3 * envelopes[second].mean())
        and np.corrcoef(envelopes[best], envelopes[second])[0, 1] < 0.3
    ):
        raise UserError(
            "has different sounds on its channels, as if from two speakers."
            " Name the right one in a sheet's channel column, counting from 0."
        )
    return int(best)
