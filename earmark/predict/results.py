"""What scoring returns."""

from dataclasses import dataclass

from earmark.config import Scale

FLAGS = {
    "clipped": "more clipped than the training recordings; record at a lower gain",
    "narrow-band": "telephone bandwidth, unlike the training recordings",
    "wide-band": "full bandwidth, unlike the training recordings",
    "noisy": "noisier than the training recordings",
    "short": "less than half as much speech as a short training recording",
    "long": "more than twice as much speech as a long training recording; give one item a file",
    "not-speech": "it does not sound like speech, and was scored only on request",
    "fallback": "its prompt is missing or could not be followed, so a cruder method scored it",
    "other-words": "its prompt is not what was said, so only the sound was scored; check the text",
    "repeated": "the same take as another of the speaker's recordings, and counted once",
    "incomplete": "some of the speaker's recordings could not be scored",
}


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
    words: tuple[tuple[str, float], ...]  # from a system that scores each word of the prompt


@dataclass(frozen=True)
class SpeakerScore(Score):
    """One speaker at one visit, with the flags of all their recordings."""

    items: int
    enough_items: bool | None  # whether more would leave the score as it is; None if unknown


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
