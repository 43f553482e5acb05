"""The samples that a pretrained model hears: the speech alone, at one level, in windows."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.config import FrontEnd
from earmark.corpus.pcm import frame_powers
from earmark.corpus.utterance import RATE
from earmark.features.sounds import heard
from earmark.features.speech import find_speech

_FRAME, _SHIFT = RATE // 50, RATE // 100
_SHORTEST = RATE // 10  # every model's convolutions need a few frames
_WINDOW, _SLACK = 26 * RATE, 2 * RATE  # with slack at both ends, Whisper's 30 s


def speech_samples(pcm: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """Float samples that do not change with the recording's gain, long pauses or silent ends."""
    return speech_and_runs(pcm, front_end)[0]


def speech_and_runs(pcm: np.ndarray, front_end: FrontEnd) -> tuple[np.ndarray, np.ndarray]:
    """Those samples, and [runs, 2]: the first sample and the length of each stretch in `pcm`."""
    sound, skipped = heard(pcm, front_end)
    samples = sound.astype(float)
    runs, level = _runs_of_speech(samples, front_end)
    parts = [samples[run[0] * _SHIFT : run[-1] * _SHIFT + _FRAME] for run in runs]
    places = [(skipped + run[0] * _SHIFT, len(x)) for run, x in zip(runs, parts, strict=True)]
    speech = np.concatenate(parts)
    speech = (speech - speech.mean()) * front_end.level / np.sqrt(np.exp(level) / _FRAME)
    speech = np.pad(speech, (0, max(_SHORTEST - len(speech), 0)))
    return speech.astype(np.float32), np.array(places)


def seconds_of_pause_cut(pcm: np.ndarray, front_end: FrontEnd) -> float:
    """What `speech_samples` leaves out between the first speech and the last."""
    runs, _ = _runs_of_speech(heard(pcm, front_end)[0].astype(float), front_end)
    return sum(after[0] - before[-1] - 1 for before, after in pairwise(runs)) * _SHIFT / RATE


def _runs_of_speech(samples: np.ndarray, front_end: FrontEnd) -> tuple[list[np.ndarray], float]:
    powers = sliding_window_view(samples, _FRAME)[::_SHIFT].var(axis=1)
    kept, _, level = find_speech(np.log(_FRAME * powers + 1e-7), front_end, shorten=True)
    return np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1), level


def windows(samples: np.ndarray) -> list[np.ndarray]:
    """Nearly equal stretches of at most 30 s, cut at the quietest moment nearby."""
    count, step = -(-len(samples) // _WINDOW), RATE // 10
    cuts = []
    for index in range(1, count):
        start = index * len(samples) // count - _SLACK
        quietest = frame_powers(samples[start : start + 2 * _SLACK], step).argmin()
        cuts.append(start + quietest * step + step // 2)
    return np.split(samples, cuts)
