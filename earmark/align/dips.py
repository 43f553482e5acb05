"""Word-like stretches from energy alone, for speech with no text or no believable alignment."""

import numpy as np

from earmark.align.training import Heard

_SHORTEST = 15  # frames
_PAUSE = 15
_DEPTH = 1.0  # log energy, about 4 dB


def stretches_between_dips(heard: Heard) -> list[tuple[int, int]]:
    """(start, end) frames of the speech, cut at its pauses and at the deepest dips within."""
    energy = np.convolve(np.pad(heard.frames[:, 0], 2, mode="edge"), np.ones(5) / 5, mode="valid")
    speech = np.flatnonzero(heard.is_speech)
    runs = np.split(speech, np.flatnonzero(np.diff(speech) > _PAUSE) + 1)
    waiting, stretches = [(int(run[0]), int(run[-1]) + 1) for run in runs], []
    while waiting:
        start, end = waiting.pop()
        part = energy[start:end]
        walls = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
        depths = (walls - part)[_SHORTEST:-_SHORTEST]
        if len(depths) and depths.max() > _DEPTH:
            cut = start + _SHORTEST + int(depths.argmax())
            waiting += [(start, cut), (cut, end)]
        else:
            stretches.append((start, end))
    return sorted(stretches)
