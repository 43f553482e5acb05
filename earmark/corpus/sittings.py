"""Cells that describe a speaker or a visit. Merged cells leave them on the first row alone."""

from collections import Counter

from earmark.corpus.entries import MISSING, Entry
from earmark.corpus.utterance import Sitting, names_controls
from earmark.errors import Problems


def read_groups(entries: list[Entry], problems: Problems) -> list[str]:
    """Each entry's group: the first given for its visit, or else for its speaker."""
    of_sitting: dict[Sitting, Entry] = {}
    of_speaker: dict[str, Entry] = {}
    for entry in entries:
        if (group := entry.row.get("group")).casefold() in MISSING:
            continue
        of_speaker.setdefault(entry.speaker, entry)
        first = of_sitting.setdefault(entry.sitting, entry).row
        if names_controls(group) != names_controls(first.get("group")):
            problems.add(
                entry.row.place_of("group"),
                f"{entry.speaker} is in the group {group} here, and in {first.get('group')} at"
                f" {first.place_of('group')}. Correct the group or the speaker.",
            )
    givers = (of_sitting.get(entry.sitting) or of_speaker.get(entry.speaker) for entry in entries)
    return [giver.row.get("group") if giver else "" for giver in givers]


def read_metadata(entries: list[Entry]) -> list[dict[str, str]]:
    """Each entry's other columns. One that is on most sittings' first rows alone fills the rest."""
    first: dict[Sitting, dict[str, str]] = {}
    own, on_later_rows = [entry.metadata for entry in entries], set[str]()
    for entry, cells in zip(entries, own, strict=True):
        if first.setdefault(entry.sitting, cells) is not cells:
            on_later_rows.update(cells)
    sittings = Counter(column for cells in first.values() for column in cells)
    spread = {column for column, n in sittings.items() if 2 * n > len(first)} - on_later_rows
    return [
        cells | {column: cell for column, cell in first[entry.sitting].items() if column in spread}
        for entry, cells in zip(entries, own, strict=True)
    ]


def check_visits(entries: list[Entry], problems: Problems) -> None:
    """A blank beside named visits may be the visit above it, or one of its own."""
    named = {entry.speaker: entry.row for entry in reversed(entries) if entry.row.get("visit")}
    for entry in entries:
        if not entry.row.get("visit") and (other := named.get(entry.speaker)):
            problems.add(
                entry.row.place,
                f"visit is empty, but {entry.speaker} has one at {other.place_of('visit')}."
                " Name the visit on all of a speaker's rows.",
            )
