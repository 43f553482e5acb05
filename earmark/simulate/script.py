"""What a speaker is about to say: timed phones, each with this token's own acoustic targets."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from earmark.jobs.seeds import derive_seed
from earmark.phonetics.phones import SILENCE, is_vowel
from earmark.simulate.sounds import Sound
from earmark.simulate.voices import Voice

FRAME_MS = 5
_PAUSE_CHANCE = 0.06


@dataclass(frozen=True)
class Gesture:
    """One phone as it will be made."""

    phone: str
    sound: Sound
    stressed: bool = True


@dataclass(frozen=True)
class Word:
    text: str
    gestures: list[Gesture]


@dataclass(frozen=True)
class Segment:
    """A gesture or a silence, from frame `start` up to frame `end`."""

    start: int
    end: int
    gesture: Gesture | None = None
    word: int | None = None

    @property
    def phone(self) -> str:
        return self.gesture.phone if self.gesture else SILENCE


@dataclass(frozen=True)
class Change:
    """What a speaker made of one phone of the prompt."""

    phone: str
    said: str | None  # None if it was dropped
    distortion: float  # from 0 to 1


@dataclass(frozen=True)
class Item:
    """One recording to make, and the sheet's cells that hold the listeners' verdict on it."""

    words: list[Word]
    cells: dict[str, str]
    changes: tuple[Change, ...] = ()  # one for each phone, where phones can change


@dataclass(frozen=True)
class Speaker:
    voice: Voice
    control: bool
    severity: float
    items: list[Item]


def schedule(words: list[Word], voice: Voice, rng: np.random.Generator) -> list[Segment]:
    """Lay the words out in time, between two stretches of silence and with the odd pause."""
    segments: list[Segment] = []

    def append(ms: float, gesture: Gesture | None = None, word: int | None = None) -> None:
        start = segments[-1].end if segments else 0
        segments.append(Segment(start, start + round(ms / FRAME_MS), gesture, word))

    rate = voice.rate * rng.lognormal(0, 0.06)
    append(1000 * (voice.wait + rng.uniform(-0.1, 0.1)))
    for index, word in enumerate(words):
        if index and rng.random() < _PAUSE_CHANCE:
            append(rng.uniform(80, 300))
        final_lengthening = 1.2 if index == len(words) - 1 else 1.0
        for gesture in word.gestures:
            sound = _token(gesture, voice, rng)
            if segments[-1].gesture is None and not (sound.voice or sound.bar or sound.hiss):
                # A silent closure after a silence has no start that anyone could hear or see.
                sound = replace(sound, ms=sound.ms * sound.release, release=1.0)
            ms = sound.ms * final_lengthening * rng.lognormal(0, 0.13) / rate
            append(max(ms, 35), replace(gesture, sound=sound), index)
    append(1000 * (voice.wait + rng.uniform(-0.1, 0.1)))
    return segments


def _token(gesture: Gesture, voice: Voice, rng: np.random.Generator) -> Sound:
    """The sound in this speaker's tract and accent, and never twice the same."""
    weak = is_vowel(gesture.phone) and not gesture.stressed
    sound = gesture.sound.centred(0.3) if weak else gesture.sound
    scale = voice.tract * _accent(voice.accent, gesture.phone) * rng.lognormal(0, 0.03, 4)
    voicing, noise = rng.lognormal(0, (0.15, 0.25))
    return replace(
        sound,
        ms=sound.ms * (0.65 if weak else 1.0),
        formants=sound.formants * scale[:3],
        glide=sound.glide * scale[:3],
        peak=sound.peak * scale[3],
        voice=sound.voice * voicing * (0.65 if weak else 1.0),
        hiss=sound.hiss * noise,
        burst=sound.burst * noise,
    )


@lru_cache(maxsize=256)
def _accent(accent: int, phone: str) -> np.ndarray:
    """A speaker's habitual factors on a phone's F1, F2, F3 and noise peak."""
    return np.random.default_rng(derive_seed(accent, phone)).lognormal(0, (0.05, 0.04, 0.03, 0.06))
