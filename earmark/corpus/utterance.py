"""One stretch of speech, as every stage after the first sees it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

RATE = 16_000
NEVER_TESTED = 0  # the fold of a fixed split's training speakers
PRESUMED = -2  # that of other speakers, presumed typical, who join every fit's training

Sitting = tuple[str, str]  # speaker and visit: what one speaker-level score describes
Phones = tuple[tuple[str, ...], ...]  # for each word of a prompt, the phones to be said


@dataclass(frozen=True)
class Quality:
    """How the speech was recorded, for the audit and for flagging unusual audio."""

    level_db: float = 0.0  # of the loud frames, relative to full scale
    snr_db: float = 0.0
    clipped: float = 0.0  # share of samples
    narrow_band: bool = False
    channel: int = 0  # the one that was read
    channels: int = 1  # in the recording


@dataclass(frozen=True)
class Utterance:
    id: str  # ids are fit for Kaldi tables
    speaker: str
    name: str  # names are the user's own, and are what results show
    speaker_name: str
    num_samples: int
    audio: Path = Path()
    text: str = ""
    group: str = ""
    visit: str = ""
    fold: int = NEVER_TESTED
    metadata: dict[str, str] = field(default_factory=dict)
    quality: Quality = Quality()
    recording: str = ""  # where it came from, for alignments that are timed from there
    offset: float = 0.0
    simulated: bool = False
    phones: Phones = ()  # if the corpus says which it expects; else the lexicon's usual ones hold

    @property
    def duration(self) -> float:
        return self.num_samples / RATE

    @property
    def is_control(self) -> bool:
        return names_controls(self.group)

    @property
    def sitting(self) -> Sitting:
        return self.speaker, self.visit


def names_controls(group: str) -> bool:
    return unicodedata.normalize("NFKC", group).casefold().strip(".") in ("control", "controls")


def by_sitting(utterances: Iterable[Utterance]) -> dict[Sitting, list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.sitting].append(utterance)
    return dict(groups)
