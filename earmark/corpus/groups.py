"""Controls and patients. A group belongs to a speaker, and people often write it only once."""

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
