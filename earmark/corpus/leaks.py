"""Ways in which one voice could end up on both sides of a fold."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import inf

from earmark.corpus.entries import Entry
from earmark.corpus.twins import Print, TwinIndex
from earmark.corpus.utterance import NEVER_TESTED
from earmark.errors import Problems

# How Kaldi's and lhotse's augmentation scripts name a copy of a speaker.
_COPY_MARKS = re.compile(
    r"^(((sp|tp|vp|vtlp)\d\.\d+|(rev|rvb)\d+)[-_])+"
    r"|([-_]((sp|tp|vp|vtlp|rvb)\d*\.\d+|rvb|reverb|noise|music|babble))+$"
)
_OVERRULE = " If they really are two recordings, set twins.check to false."


@dataclass(frozen=True)
class Heard:
    """What is kept of a decoded clip, to tell whether another is the same."""

    entry: Entry
    digest: bytes
    print: Print | None  # None if twins are not looked for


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


def check_audio(
    clips: Iterable[Heard], are_two_edits: Callable[[Entry, Entry], bool], problems: Problems
) -> list[tuple[Entry, Entry]]:
    """Refuse a clip that repeats an earlier one, exactly or as its twin.

    Two edits of one sitting are different recordings, as public corpora hold them with their own
    ratings. Their twins are returned, once for each pair of speakers, for `join_folds`.
    """
    first: dict[bytes, Entry] = {}
    index, edits = TwinIndex[Heard](), {}
    by_recording = defaultdict(list)
    for clip in clips:
        entry = clip.entry
        if (other := first.setdefault(clip.digest, entry)) is not entry:
            _report(entry, other, "the same audio", problems)
        elif clip.print and (found := index.add(clip, clip.print, partial(_are_parts, clip))):
            twin = found.entry
            if twin.speaker != entry.speaker and are_two_edits(twin, entry):
                edits[frozenset((twin.speaker, entry.speaker))] = twin, entry
            else:
                what = "the same audio, but for its encoding, level or bounds,"
                _report(entry, twin, what, problems, _OVERRULE)
        else:
            by_recording[entry.audio, entry.channels].append(entry)
    for entries in by_recording.values():
        longest = None  # of the earlier segments, the one that ends last
        for entry in sorted(entries, key=lambda entry: entry.start):
            if longest and longest.speaker != entry.speaker and _one_stretch(entry, longest):
                _report(entry, longest, "nearly the same stretch of audio", problems)
            if longest is None or (entry.end or inf) > (longest.end or inf):
                longest = entry
    return list(edits.values())


def join_folds(folds: dict[str, int], pairs: Iterable[tuple[str, str]]) -> dict[str, int]:
    """Each pair of speakers in one fold. Across a fixed split, neither is tested."""
    folds, groups = dict(folds), {speaker: {speaker} for speaker in folds}
    for first, second in pairs:
        group = groups[first] | groups[second]
        groups |= dict.fromkeys(group, group)
        folds |= dict.fromkeys(group, min(folds[first], folds[second]))
    numbers = sorted({NEVER_TESTED, *folds.values()})  # a fold of one speaker may have emptied
    return {speaker: numbers.index(fold) for speaker, fold in folds.items()}


def _are_parts(first: Heard, second: Heard) -> bool:
    """One speaker's rows may overlap, as a passage and its sentences do."""
    entry, other = first.entry, second.entry
    if entry.speaker != other.speaker:
        return False
    if entry.audio == other.audio:
        return entry.channels != other.channels or not _one_stretch(entry, other)
    shorter, longer = sorted(clip.print.seconds for clip in (first, second) if clip.print)
    return longer > 3 * shorter


def _one_stretch(entry: Entry, other: Entry) -> bool:
    starts, ends = (entry.start, other.start), (entry.end or inf, other.end or inf)
    return min(ends) - max(starts) >= 0.8 * (max(ends) - min(starts))


def _report(entry: Entry, other: Entry, what: str, problems: Problems, hint: str = "") -> None:
    if entry.speaker == other.speaker:
        message = (
            f"has {what} as {other.row.place}, and would count twice. Keep one row, with a"
            " score_<rater> column for each rating."
        )
    else:
        message = (
            f"{entry.speaker} has {what} as {other.speaker} at {other.row.place}, which would leak"
            " across folds. Correct the path or the speaker."
        )
    problems.add(entry.row.place, message + hint)
