"""Another voice in a recording that should be one take of a known prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from earmark.align.cutting.script import Script
from earmark.align.cutting.sound import FRAMES, Sound, Stretch, joined
from earmark.align.cutting.takes import Cuts
from earmark.align.cutting.voices import Voice, pooled, voice_of
from earmark.corpus.utterance import RATE
from earmark.features.sounds import other_sounds

# Log odds of one speaker, below which: the recogniser is asked; a second saying of the same words
# is another person's; there are surely two.
_SUSPECT, _REPEATED, _SURE = -3.0, 6.0, -12.0
_ALIKE = 0.76  # the cost of aligning two sayings, over that of aligning one with the other reversed
_BREAK = 12  # frames of pause at which the speaker may change
_LEAST_VOICED = 0.2  # seconds, which a cough or a bang does not have
_LONGEST_ALIGNED = 30 * FRAMES


@dataclass(frozen=True)
class OtherVoice:
    """With no `patient`, the voices could not be parted, and the recording should be refused."""

    patient: tuple[float, float] | None  # seconds


@dataclass(frozen=True)
class _Split:
    odds: float  # of one speaker
    first: int
    end: int  # the phrases from `first` to before `end`, against the rest
    voiced: float  # seconds, on the side with less

    @property
    def is_sure(self) -> bool:
        """A word or two of one voice can be very unlike the rest."""
        return self.odds < _SURE * (1 if self.voiced > 0.9 else 1.7)


def find_other_voice(
    pcm: np.ndarray,
    text: str,
    language: str,
    cut: Callable[[Script, np.ndarray], Cuts] | None = None,
) -> OtherVoice | None:
    """None if only one person speaks, which takes about 2 ms for each second to find.

    `cut` is called only where the sound suggests two. Without it no model is needed: a voice that
    says the prompt first is still cut away, but other talk can only be refused.
    """
    found = _find(pcm, text, language, cut)
    if found and (spans := other_sounds(pcm)):  # a sneeze or a bark is no second speaker
        muted = pcm.copy()
        for start, end in spans:
            muted[start:end] = 0
        return _find(muted, text, language, cut)
    return found


def _find(
    pcm: np.ndarray, text: str, language: str, cut: Callable[[Script, np.ndarray], Cuts] | None
) -> OtherVoice | None:
    sound, script = Sound(pcm), Script([text.replace("|", " ")], language)
    phrases = joined(sound.runs, _BREAK)
    expected = sum(part.seconds for part in script.parts if part.words)
    if len(phrases) < 2 or sum(each.seconds for each in phrases) < 0.7 * expected + 0.4:
        return None
    voices = [voice_of(sound, each) for each in phrases]
    splits = _splits(sound, phrases, voices)
    if not splits or splits[0].odds > _REPEATED:
        return None

    def times(first: int, end: int) -> tuple[float, float]:
        low = phrases[first - 1].end if first else 0
        high = phrases[end].start if end < len(phrases) else len(sound.level)
        return sound.times(Stretch(phrases[first].start, phrases[end - 1].end), low, high)

    again = _said_again(sound, phrases, splits, expected) if _varies(script) else None
    is_held = any(part.vowel for part in script.parts)
    if cut and script.parts and not is_held and (again or splits[0].odds < _SUSPECT):
        cuts = cut(script, pcm)
        if cuts.takes and (take := cuts.takes[-1]):
            middles = [(each.start + each.end) / 2 / FRAMES for each in phrases]
            first, end = map(int, np.searchsorted(middles, [take.start, take.end]))
            own = pooled(voices[first:end])
            while (
                0 < end < len(phrases) and _runs_on(phrases, end) and voices[end].odds_same(own) > 0
            ):
                end += 1  # a last word that was not understood
            within = _splits(sound, phrases[first:end], voices[first:end])
            if within and within[0].is_sure and _both_speak(sound, phrases[first:end], within[0]):
                return OtherVoice(None)
            around = next(
                (s.odds for s in splits if _parts_off(s, first, end, len(phrases))), np.inf
            )
            if cuts.others or around < (_REPEATED if cuts.repeats else _SUSPECT):
                return OtherVoice(
                    (take.start, max(take.end, times(first, end)[1] if end > first else 0))
                )
            return None
        if any(each.text for each in cuts.others):
            return OtherVoice(None)
    if again:
        return OtherVoice(times(again, len(phrases)))
    if not splits[0].is_sure or (is_held and splits[0].odds > 3 * _SURE):
        return None
    if not (is_held or _both_speak(sound, phrases, splits[0])):
        return None
    return OtherVoice(
        times(splits[0].end, len(phrases)) if is_held and not splits[0].first else None
    )


def _runs_on(phrases: list[Stretch], number: int) -> bool:
    return phrases[number].start - phrases[number - 1].end < 2 * _BREAK


def _both_speak(sound: Sound, phrases: list[Stretch], split: _Split) -> bool:
    inner = phrases[split.first : split.end]
    sides = inner, [each for each in phrases if each not in inner]
    return all(any(map(sound.is_speech, side)) for side in sides)


def _parts_off(split: _Split, first: int, end: int, count: int) -> bool:
    """Whether it sets the take against all else."""
    return (split.first, split.end) == ((0, first) if first and end == count else (first, end))


def _varies(script: Script) -> bool:
    """Whether the prompt is not itself a repetition, as "pa pa pa pa" is."""
    words = [word.label for part in script.parts for word in part.words]
    return 4 * len(set(words)) > 3 * len(words) or len(set(words)) > 8


def _splits(sound: Sound, phrases: list[Stretch], voices: list[Voice]) -> list[_Split]:
    """The ways to give some phrases in a row to one speaker, the likeliest first."""
    voiced = np.cumsum([0, *map(sound.voiced_seconds, phrases)])
    sums, count = list(accumulate(voices, initial=pooled([]))), len(phrases)
    splits = []
    for first in range(count):
        for end in range(first + 1, min(first + 12, count) if first else count):
            own = voiced[end] - voiced[first]
            if (less := min(own, voiced[-1] - own)) >= _LEAST_VOICED:
                inner = sums[end] - sums[first]
                splits.append(_Split(inner.odds_same(sums[-1] - inner), first, end, less))
    return sorted(splits, key=lambda split: split.odds)


def _said_again(sound: Sound, phrases: list[Stretch], splits: list[_Split], expected: float) -> int:
    """The phrase at which a second voice begins to say what the first has said, or 0."""
    found = []
    for split in [each for each in splits if not each.first and each.odds < _REPEATED][:5]:
        sides = [
            np.concatenate([sound.frames(each, 30) for each in side])
            for side in (phrases[: split.end], phrases[split.end :])
        ]
        short, long = sorted(map(len, sides))
        if short < 0.4 * expected * FRAMES or long > _LONGEST_ALIGNED or len(sides[1]) > 3 * short:
            continue
        second = _shapes(sound, sides[1], 0)
        # An adult's formants lie a few bands below a child's.
        costs = [1 - second @ _shapes(sound, sides[0], shift).T for shift in (-4, -2, 0, 2, 4)]
        ratio = min(map(_aligned, costs)) / min(_aligned(each[:, ::-1]) for each in costs)
        # The less alike the words, the more the voices must differ. Brief ones match by chance.
        most = 4.5 - 40 * (ratio - 0.55) - 12 * np.clip(2.4 - 2 * short / FRAMES, 0, 1)
        if ratio < _ALIKE and split.odds < most:
            pause = (phrases[split.end].start - phrases[split.end - 1].end) / FRAMES
            found.append((ratio + split.odds / 100 - min(pause, 0.5) / 2, split.end))
    return min(found, default=(0, 0))[1]


def _shapes(sound: Sound, frames: np.ndarray, shift: int) -> np.ndarray:
    """About 30 unit vectors a second, less what is the speaker's own."""
    own = np.c_[sound.cepstra(frames, shift)[:, :8], sound.level[frames] / 3]
    own = own[: len(own) // 3 * 3].reshape(-1, 3, own.shape[1]).mean(axis=1)
    own = (own - own.mean(axis=0)) / np.sqrt(own.std(axis=0) + 1e-6)
    return own / (np.linalg.norm(own, axis=1, keepdims=True) + 1e-9)


def _aligned(costs: np.ndarray) -> float:
    """The mean cost of the best path through every row, over at least half as many columns."""
    stayed, moved = np.full(costs.shape[1], np.inf), costs[0].astype(float)
    for row in costs[1:]:
        best = np.r_[np.inf, np.inf, np.minimum(stayed, moved)]
        stayed, moved = (
            np.minimum(moved, stayed + 0.5) + row,
            np.minimum(best[1:-1], best[:-2]) + row,
        )
    return float(np.minimum(stayed, moved).min() / len(costs))


def without_other_voice(pcm: np.ndarray, patient: tuple[float, float]) -> np.ndarray:
    """Zeros outside the patient's stretch. The front end drops them, and times still hold."""
    own, muted = slice(*(round(time * RATE) for time in patient)), np.zeros_like(pcm)
    muted[own] = pcm[own]
    return muted
