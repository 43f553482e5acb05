"""Ways in which one voice could end up on both sides of a fold."""

import re
from collections import defaultdict
from collections.abc import Iterable
from math import inf

from earmark.corpus.entries import Entry
from earmark.errors import Problems

# How Kaldi's and lhotse's augmentation scripts name a copy of a speaker.
_COPY_MARKS = re.compile(
    r"^(((sp|tp|vp|vtlp)\d\.\d+|(rev|rvb)\d+)[-_])+"
    r"|([-_]((sp|tp|vp|vtlp|rvb)\d*\.\d+|rvb|reverb|noise|music|babble))+$"
)


def check_speakers(entries: list[Entry], problems: Problems) -> None:
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.speaker, entry)
    has_split = any(entry.split for entry in entries)
    for entry in entries:
        if has_split and not entry.split:
            problems.add(entry.row.place, "split is empty. Use train or test on every row.")
        elif (other := first[entry.speaker]).split not in ("", entry.split):
            problems.add(
                entry.row.place,
                f"{entry.speaker} is in {entry.split} here and in {other.split} at"
                f" {other.row.place}. Keep each speaker on one side.",
            )

    by_root: dict[str, Entry] = {}
    for speaker, entry in first.items():
        other = by_root.setdefault(_COPY_MARKS.sub("", speaker).casefold(), entry)
        if other is entry:
            continue
        if other.speaker.casefold() == speaker.casefold():
            cause = "differ only in case. Spell them alike if they are one person, or rename one."
        else:
            cause = "look like augmented copies of one voice. Import the originals only."
        problems.add(
            entry.row.place_of("speaker"),
            f"the speakers {speaker} and {other.speaker} ({other.row.place}) {cause}",
        )


def check_audio(digests: Iterable[tuple[Entry, bytes]], problems: Problems) -> None:
    """Refuse the same samples twice, and two speakers' segments that are mostly one stretch."""
    first: dict[bytes, Entry] = {}
    by_recording = defaultdict(list)
    for entry, digest in digests:
        other = first.setdefault(digest, entry)
        if other is entry:
            by_recording[entry.audio, entry.channels].append(entry)
        elif other.speaker != entry.speaker:
            _report(entry, other, "the same audio", problems)
        else:
            problems.add(
                entry.row.place,
                f"has the same audio as {other.row.place}, and would count twice. Keep one row,"
                " with a score_<rater> column for each rating.",
            )
    for entries in by_recording.values():
        longest = None  # of the earlier segments, the one that ends last
        for entry in sorted(entries, key=lambda entry: entry.start):
            end = entry.end or inf
            if longest and longest.speaker != entry.speaker:
                shared = min(end, longest.end or inf) - entry.start
                if shared >= 0.8 * (max(end, longest.end or inf) - longest.start):
                    _report(entry, longest, "nearly the same stretch of audio", problems)
            if longest is None or end > (longest.end or inf):
                longest = entry


def _report(entry: Entry, other: Entry, what: str, problems: Problems) -> None:
    problems.add(
        entry.row.place,
        f"{entry.speaker} has {what} as {other.speaker} at {other.row.place}, which would leak"
        " across folds. Correct the path or the speaker.",
    )
