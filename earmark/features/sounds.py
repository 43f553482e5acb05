"""Sounds that are not speech: muting those beside speech, and telling a recording with no other."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.config import FrontEnd
from earmark.corpus.pcm import frame_powers, read_pcm
from earmark.corpus.utterance import RATE, Utterance
from earmark.features.detector import mel_powers, speech_odds
from earmark.features.mel import SHIFT
from earmark.features.runtime import open_session
from earmark.features.speech import anchored
from earmark.store.atomic import write_text
from earmark.wording import count, listed

SPEECH_ODDS = 0.5  # a recording whose log odds are lower is not speech
_SURE, _DOUBTED = 4.0, 1.0  # log odds: that need no second opinion, and that muting stays under
_GAP, _SYLLABLE, _WORD, _HELD = 15, 21, 61, 70  # frames
_HELD_DB = 15
_CLEAR, _CONTRAST = 6.0, 5.0  # log odds: of clear speech, and from speech down to what is muted
_LOUD_DB, _AUDIBLE_DB = 27, 35  # below the peak of the speech
_SILERO_FRAME, _SILERO_CONTEXT, _SILERO_BEST = 512, 64, 8
_REMEMBERED = 4096  # recordings
_found: dict[bytes, list[tuple[int, int]]] = {}


def heard(pcm: np.ndarray, front_end: FrontEnd) -> tuple[np.ndarray, int]:
    """The samples that systems are given, and how many of the recording's came before them."""
    sound, skipped = anchored(pcm)
    if not (front_end.mute_sounds and (spans := other_sounds(sound))):
        return sound, skipped
    # The samples keep their places, so that times hold, and the gap is a pause like any other.
    muted = pcm.copy()
    for start, end in spans:
        muted[skipped + start if start else 0 : skipped + end] = 0
    return anchored(muted)


def other_sounds(pcm: np.ndarray) -> list[tuple[int, int]]:
    """The first and last samples of each cough, bang or the like, if there is speech beside it."""
    # Every system and check asks about each recording of a batch.
    if (key := hashlib.sha256(pcm.tobytes()).digest()) not in _found:
        if len(_found) >= _REMEMBERED:
            _found.clear()
        _found[key] = _find_other_sounds(pcm)
    return list(_found[key])


def _find_other_sounds(pcm: np.ndarray) -> list[tuple[int, int]]:
    energy, odds, weights = _frames(pcm)
    if (best := _best_word(odds, weights)) < SPEECH_ODDS:
        return []
    # The less like speech a voice is at its best, the less like it a sound must be to be muted.
    limit = min(best, _CLEAR) - _CONTRAST
    is_other = _mean_nearby(odds, weights, _SYLLABLE) < limit + 1
    if is_other.all():
        return []
    peak, room = energy[~is_other].max(), np.percentile(energy[energy > 0], 10)
    loud = energy > max(peak * 10 ** (-_LOUD_DB / 10), min(10 * room, peak / 10))
    faint = energy < max(peak * 10 ** (-_AUDIBLE_DB / 10), min(4 * room, peak / 10))

    spans, held = [], _is_held(energy)
    bounds, candidates = np.flatnonzero(faint | ~is_other), np.flatnonzero(loud & is_other)
    for frames in np.split(candidates, np.flatnonzero(np.diff(candidates) > _GAP) + 1):
        if not len(frames) or held[frames].mean() > 0.5:  # a rough vowel can sound like a machine
            continue
        first = bounds[bounds < frames[0]].max(initial=-1) + 1
        after = bounds[bounds > frames[-1]].min(initial=len(energy))
        span = first * SHIFT, (after + 2) * SHIFT if after < len(energy) else len(pcm)
        ours = np.average(odds[frames], weights=energy[frames] ** 0.5)
        if ours < limit and ours + _second_opinion(pcm[slice(*span)]) < _DOUBTED:
            spans.append(span)
    return spans


def odds_of_speech(pcm: np.ndarray) -> float:
    """The log odds that the recording's most speech-like 0.6 s is speech."""
    sound = anchored(pcm)[0]
    _, odds, weights = _frames(sound)
    ours = _best_word(odds, weights)
    return ours if abs(ours) >= _SURE else ours + _second_opinion(sound)


def describe_doubts(utterances: Iterable[Utterance], listing: Path) -> str:
    """For stage 0: write the names of what does not sound like speech, and say how many."""
    names = [u.name for u in utterances if odds_of_speech(read_pcm(u.audio)) < SPEECH_ODDS]
    write_text(listing, "".join(f"{name}\n" for name in names))
    if not names:
        return "Speech: every recording sounds like speech."
    return (
        f"Speech: doubted but kept, {count(len(names), 'recording')} that may be another sound:"
        f" {listed(names)}. {listing.name} lists all. Listen, and remove any that is not speech."
    )


def _frames(pcm: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's energy, its odds, and a weight that is nearly 0 from 30 dB below the peak."""
    powers = mel_powers(pcm)
    energy = powers[:, 0]
    weights = 1 + np.log10(energy / (energy.max() + 1e-9) + 1e-9) / 3
    return energy, speech_odds(powers[:, 1:]), weights.clip(min=0.01)


def _is_held(energy: np.ndarray) -> np.ndarray:
    """Whether each frame is in a stretch that keeps its level for longer than a cough can."""
    stretches = sliding_window_view(np.pad(energy, (0, _HELD - 1)), _HELD)
    starts = stretches.min(axis=1) > stretches.max(axis=1) * 10 ** (-_HELD_DB / 10)
    return np.convolve(starts, np.ones(_HELD))[: len(energy)] > 0


def _best_word(odds: np.ndarray, weights: np.ndarray) -> float:
    """A very brief sound is weak evidence, so its odds are drawn towards even."""
    means = _mean_nearby(odds, weights, _WORD, least_weight=0.3 * _WORD)
    return float(means[weights >= weights.max() / 3].max())


def _mean_nearby(
    odds: np.ndarray, weights: np.ndarray, frames: int, least_weight: float = 0
) -> np.ndarray:
    sums, totals = (
        np.convolve(each, np.ones(frames))[frames // 2 :][: len(odds)]
        for each in (odds * weights, weights)
    )
    return sums / totals.clip(min=least_weight)


def _second_opinion(pcm: np.ndarray) -> float:
    """Half of Silero VAD's log odds that the best quarter of a second is speech.

    It knows more voices and rooms than our detector does, but it takes aphonic speech for noise
    and many a cough for speech. So it has half a vote.
    """
    powers = frame_powers(pcm)
    level = np.sqrt(powers[powers >= powers.max() / 100].mean()) + 1e-9
    samples = np.pad((pcm - pcm.mean()) * 0.05 / level, (_SILERO_CONTEXT, RATE // 4 + 512))
    frames = sliding_window_view(samples, _SILERO_CONTEXT + _SILERO_FRAME)[::_SILERO_FRAME]
    state = np.zeros((1, 1, 128), np.float32)
    inputs = {"input": frames.astype(np.float32), "h": state, "c": state}
    best = np.sort(_silero().run(["speech_probs"], inputs)[0].ravel())[-_SILERO_BEST:].mean()
    return float(np.log((best + 0.001) / (1.001 - best))) / 2


@cache
def _silero() -> Any:
    package = find_spec("silero_vad")  # importing it would import torch
    assert package and package.origin
    return open_session(Path(package.origin).parent / "data/silero_vad_16k_sequence.onnx")
