"""Finding the speech, by a rule that ignores gain, digital zeros and end silence."""

import numpy as np

from earmark.compiled import kernel

MARGIN = 10  # frames of non-speech kept at either end
DIGITAL_SILENCE = -8.0  # log energy: far below one 16-bit step, and above Kaldi's floor
_NATS_PER_DB = np.log(10) / 10
_SURE, _FAINTEST, _ABOVE_FLOOR = 12 * _NATS_PER_DB, 35 * _NATS_PER_DB, 6 * _NATS_PER_DB
_FLOOR_REACH = 30  # frames
_LEVEL_RANGE = 20 * _NATS_PER_DB


@kernel
def find_speech(log_energy: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The frames to keep, which of those are speech, and the speech's log level."""
    audible = np.flatnonzero(log_energy > DIGITAL_SILENCE)
    if len(audible) == 0:
        audible = np.arange(len(log_energy))
    energy = _without_clicks(log_energy[audible])
    peak = energy.max()

    # The noise floor is measured close to sure speech, so that what lies beyond cannot move it.
    sure = np.flatnonzero(energy >= peak - _SURE)
    floor = energy[max(sure[0] - _FLOOR_REACH, 0) : sure[-1] + _FLOOR_REACH + 1].min()
    is_speech = energy >= min(max(peak - _FAINTEST, floor + _ABOVE_FLOOR), peak - _SURE)
    speech = np.flatnonzero(is_speech)
    first, last = max(speech[0] - MARGIN, 0), speech[-1] + MARGIN + 1

    loud = energy[is_speech & (energy >= peak - _LEVEL_RANGE)]
    level = peak + np.log(np.exp(loud - peak).mean())
    return audible[first:last], is_speech[first:last], level


@kernel
def _without_clicks(energy: np.ndarray) -> np.ndarray:
    """The median of five frames."""
    smooth, last = np.empty(len(energy)), len(energy) - 1
    for t in range(len(energy)):
        a, b = energy[max(t - 2, 0)], energy[max(t - 1, 0)]
        c, d = energy[min(t + 1, last)], energy[min(t + 2, last)]
        low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
        smooth[t] = max(min(low, high), min(max(low, high), energy[t]))
    return smooth
