"""Ids that Kaldi accepts, as close to the user's names as they can be."""

import re
from collections.abc import Iterable

from earmark.corpus.entries import Entry

_MAX_LENGTH = 60  # ids name files
_COPY_SUFFIX = re.compile(r"-(noise_\w+[\d.-]+|w?sp[\d.]+|vtlp[\d.]+)$")


def assign_ids(entries: list[Entry]) -> list[tuple[str, str]]:
    """(utterance, speaker) ids whose two sort orders agree, also once copies are added."""
    names = [entry.row.get("utt") or _default_name(entry) for entry in entries]
    given = all(entry.row.get("utt") for entry in entries)
    # A speaker without "-" is followed by it in the prefix, and it sorts before all that remains.
    for unsafe, prefixed in ((r"[^\w.-]", not given), (r"[^\w.-]", True), (r"[^\w.]", True)):
        speaker_names = sorted(
            {entry.speaker for entry in entries},
            key=lambda name: (bool(re.search(unsafe, name)), name),
        )
        tokens = _unique(_token(name, unsafe) for name in speaker_names)
        speaker_of = dict(zip(speaker_names, tokens, strict=True))
        speakers = [speaker_of[entry.speaker] for entry in entries]
        stems = [_COPY_SUFFIX.sub(r"_\1", _token(name, r"[^\w.-]")) for name in names]
        if prefixed:
            stems = [
                f"{s}-{stem.removeprefix(f'{s}-')}" for s, stem in zip(speakers, stems, strict=True)
            ]
        ids = list(zip(_unique(stems), speakers, strict=True))
        with_copies = sorted(
            (utt + end, speaker) for utt, speaker in ids for end in ("", "-n", "-x")
        )
        order = [speaker for _, speaker in with_copies]
        if order == sorted(order):
            break
    return ids


def _default_name(entry: Entry) -> str:
    name = entry.recording
    if entry.start or entry.end:
        name += f"-{round(entry.start * 1000):08d}"
    return "-".join([name, *map(str, entry.channels)])


def _token(name: str, unsafe: str) -> str:
    return re.sub(r"^[.-]", "_", re.sub(unsafe, "_", name))[:_MAX_LENGTH]


def _unique(tokens: Iterable[str]) -> list[str]:
    """Unique also on file systems that ignore case."""
    taken: set[str] = set()
    last_number: dict[str, int] = {}
    unique = []
    for token in tokens:
        candidate = token
        while candidate.casefold() in taken:
            last_number[token] = last_number.get(token, 1) + 1
            candidate = f"{token}_{last_number[token]}"
        taken.add(candidate.casefold())
        unique.append(candidate)
    return unique
