"""Finding the speech, by a rule that ignores gain and the silence at either end."""

import numpy as np

from earmark.config import FrontEnd
from earmark.features.mel import SHIFT

DIGITAL_SILENCE = -8.0  # log energy: far below one 16-bit step, and above Kaldi's floor
_DB = np.log(10) / 10  # in log energy
_STRONG_ABOVE_FLOOR, _FAINT_ABOVE_FLOOR = 10 * _DB, 6 * _DB
_FLOOR_REACH, _FAINT_REACH = 15, 20  # frames


def find_speech(
    log_energy: np.ndarray, rule: FrontEnd, shorten: bool = False
) -> tuple[np.ndarray, np.ndarray, float]:
    """The frames to keep, which of those are speech, and the speech's log level.

    They are one run, unless long pauses are to be shortened.
    """
    audible = np.flatnonzero(log_energy > DIGITAL_SILENCE)
    if len(audible) == 0:
        audible = np.arange(len(log_energy))
    # Digital silence between sounds is a pause, as a noise gate leaves it, and stays.
    energy = np.full(audible[-1] + 1 - audible[0], -np.inf)
    energy[audible - audible[0]] = _without_clicks(log_energy[audible])
    peak = energy.max()
    if_sure, if_strong, if_faint = (
        peak - depth * _DB for depth in (rule.sure_db, rule.strong_db, rule.faint_db)
    )

    # The noise floor is measured close to sure speech, so that what lies beyond cannot move it.
    sure = np.flatnonzero(energy >= if_sure)
    nearby = energy[max(sure[0] - _FLOOR_REACH, 0) : sure[-1] + _FLOOR_REACH + 1]
    floor = nearby[np.isfinite(nearby)].min()

    # Faint sound is speech only near strong speech. Further out it is the room, or a breath.
    threshold = min(max(if_strong, floor + _STRONG_ABOVE_FLOOR), if_sure)
    strong = np.flatnonzero(energy >= threshold)
    is_speech = energy >= min(max(if_faint, floor + _FAINT_ABOVE_FLOOR), if_sure)
    is_speech[: max(strong[0] - _FAINT_REACH, 0)] = False
    is_speech[strong[-1] + _FAINT_REACH + 1 :] = False
    speech = np.flatnonzero(is_speech)
    margin = rule.margin_ms // 10
    first, last = max(speech[0] - margin, 0), speech[-1] + margin + 1

    keep = np.zeros(len(energy), np.bool_)
    keep[first:last] = True
    if shorten and rule.longest_pause_ms:
        # In a pause, too, faint sound is the room, unless it is near strong speech or stands out.
        sounding = energy >= min(max(if_faint, floor + _STRONG_ABOVE_FLOOR), if_sure)
        nearness = np.convolve(energy >= threshold, np.ones(2 * _FAINT_REACH + 1))
        sounding |= nearness[_FAINT_REACH:-_FAINT_REACH] > 0
        _shorten_pauses(keep, np.flatnonzero(sounding & is_speech), np.isfinite(energy), rule)

    loud = energy[strong]
    level = peak + np.log(np.exp(loud - peak).mean())
    return audible[0] + np.flatnonzero(keep), is_speech[keep], level


def _shorten_pauses(
    keep: np.ndarray, speech: np.ndarray, audible: np.ndarray, rule: FrontEnd
) -> None:
    """A long pause keeps only its edges, where words fade in and out, less any digital silence."""
    longest, shortened = (rule.longest_pause_ms or 0) // 10, rule.shortened_pause_ms // 10
    for index in np.flatnonzero(speech[1:] - speech[:-1] - 1 > longest):
        start, end = speech[index] + 1, speech[index + 1]
        keep[start:end] = audible[start:end]
        keep[start + (shortened + 1) // 2 : end - shortened // 2] = False


def _without_clicks(energy: np.ndarray) -> np.ndarray:
    """The median of five frames."""
    padded = np.concatenate([energy[:1], energy[:1], energy, energy[-1:], energy[-1:]])
    a, b, c, d = padded[:-4], padded[1:-3], padded[3:-1], padded[4:]
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), energy))


def anchored(pcm: np.ndarray) -> tuple[np.ndarray, int]:
    """Samples whose frames fall alike whatever silence surrounds them, and how many came before.

    Digital zeros at the ends go. Then a frame is made to begin where the loudest 20 ms do, or else
    leading silence or a codec's delay would move every frame, and with them the score.
    """
    zeros, sound = int((pcm != 0).argmax()), np.trim_zeros(pcm)
    sound = np.pad(sound, (0, max(3 * SHIFT - len(sound), 0)))
    sums = np.cumsum(sound.astype(float) ** 2)
    shift = int((sums[2 * SHIFT :] - sums[: -2 * SHIFT]).argmax()) % SHIFT
    return sound[shift:], zeros + shift
