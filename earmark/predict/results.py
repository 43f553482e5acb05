"""What scoring returns. Times are seconds in the user's own file."""

from dataclasses import dataclass, field
from typing import Literal

from earmark.config import Scale
from earmark.predict.reference import Band
from earmark.systems.base import WordScore

FLAGS = {
    "unfamiliar": "unlike any speech that the model learnt from, so the score may be far off",
    "clipped": "more clipped than the training recordings; record at a lower gain",
    "narrow-band": "telephone bandwidth, unlike the training recordings",
    "wide-band": "full bandwidth, unlike the training recordings",
    "noisy": "noisier than the training recordings",
    "short": "less than half as much speech as a short training recording",
    "long": "more than twice as much speech as a long training recording; give one item a file",
    "not-speech": "it does not sound like speech, and was scored only on request",
    "fallback": "its prompt is missing or could not be followed, so a cruder method scored it",
    "transcribed": "it has no prompt, so its words are a speech recogniser's guess",
    "other-words": "its prompt is not what was said, so only the sound was scored; check the text",
    "repeated": "the same take as another of the speaker's recordings, and counted once",
    "incomplete": "some of the speaker's recordings could not be scored",
}

Measured = dict[str, float | None]  # acoustic measures by key; None for what could not be had


@dataclass(frozen=True)
class Score:
    """`low` and `high` bound the 90% interval. They are None if the model never saw a rating."""

    id: str
    score: float
    low: float | None
    high: float | None
    speaker: str
    visit: str
    flags: tuple[str, ...]  # keys of FLAGS
    scale: str  # its name


@dataclass(frozen=True)
class RecordingScore(Score):
    """Only the first scale's has `word_details` and `measures`."""

    words: tuple[tuple[str, float], ...]  # from a system that scores each word of the prompt
    text: str = ""
    audio: str = ""
    start: float = 0.0
    end: float = 0.0
    word_details: tuple[WordScore, ...] = ()
    measures: Measured = field(default_factory=dict)


@dataclass(frozen=True)
class SoundScore:
    """A phone or a class of phones, over all the times that a speaker said it."""

    name: str
    score: float
    count: int


@dataclass(frozen=True)
class SpeakerScore(Score):
    """One speaker at one visit. Only the first scale's has `phones` and what follows it."""

    items: int
    enough_items: bool | None  # whether more would leave the score as it is; None if unknown
    phones: tuple[SoundScore, ...] = ()  # the worst first
    phone_classes: tuple[SoundScore, ...] = ()
    measures: dict[str, Measured] = field(default_factory=dict)  # for "vowel" and for "speech"


@dataclass(frozen=True)
class Change:
    """From one of a speaker's visits to a later one."""

    speaker: str
    scale: str
    before: str
    after: str
    difference: float
    margin: float | None  # what chance and a change of room may give; None if that is unknown
    shared_prompts: int  # with none, all the recordings were compared
    verdict: Literal["better", "worse", "no clear change", "cannot tell"]


@dataclass(frozen=True)
class Aside:
    """Something that was cut out, not found, not scored or doubted in a speaker's recordings."""

    speaker: str
    visit: str
    audio: str
    start: float | None
    end: float | None
    what: str


@dataclass(frozen=True)
class Scores:
    """`recordings` and `speakers` have a score on each scale, one after another."""

    system: str  # that of the first scale
    scale: Scale  # the first
    systems: dict[str, str]  # by the scale's name
    scales: list[Scale]
    simulated: bool  # the model learnt from simulated speech
    recordings: list[RecordingScore]
    speakers: list[SpeakerScore]
    errors: list[str]  # what was not scored: the place, the cause and the cure
    notes: list[str]
    detail_kinds: dict[str, str] = field(default_factory=dict)  # by level; see `figures`
    controls: dict[str, Band] = field(default_factory=dict)  # by the scale's name
    changes: list[Change] = field(default_factory=list)
    asides: list[Aside] = field(default_factory=list)
