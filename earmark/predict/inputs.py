"""What is to be scored, and whose speech it is. Nothing is pooled unless the user says so."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from earmark.corpus.entries import Entry, read_entries
from earmark.corpus.loading import Input, Loader
from earmark.corpus.rows import Row, tidy
from earmark.errors import Problems, UserError
from earmark.predict.results import Aside


@dataclass(frozen=True)
class Item:
    entry: Entry
    id: str
    speaker: str
    visit: str
    text: str
    is_cut: bool = False  # from a sitting, whose voices have been told apart

    @property
    def sitting(self) -> tuple[str, str]:
        return self.speaker, self.visit


@dataclass
class Log:
    """What is said beside the scores. `asides` has what concerns one speaker, for their page."""

    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    asides: list[Aside] = field(default_factory=list)

    def aside(
        self, item: Item, what: str, start: float | None = None, end: float | None = None
    ) -> None:
        if start is None and item.entry.end:
            start, end = item.entry.start, item.entry.end
        self.asides.append(Aside(*item.sitting, str(item.entry.audio), start, end, what))

    def refuse(self, item: Item, cause: str, cure: str) -> None:
        self.errors.append(f"{item.entry.row.place}: {cause} {cure}")
        self.aside(item, f"Not scored: {cause.replace(f'{item.entry.audio} ', 'it ', 1)}")

    def extend(self, other: "Log") -> None:
        self.errors += other.errors
        self.notes += other.notes
        self.asides += other.asides


@dataclass
class Inputs:
    text: str = ""  # for recordings that have no prompt of their own
    speaker: str = ""  # for those that have no speaker of their own
    speaker_per_folder: bool = False
    run_pipes: bool = field(default=False, kw_only=True)
    items: list[Item] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    notes: list[str] = field(default_factory=list)

    def read(self, inputs: Iterable[Input]) -> None:
        if self.speaker and self.speaker_per_folder:
            raise UserError("Give either one speaker's name, or a speaker for each folder.")
        loader = Loader(self.problems, is_corpus=False, run_pipes=self.run_pipes, notes=self.notes)
        sources = [(name, self._items(listing.rows)) for name, listing in loader.read_each(inputs)]
        self.items = _numbered(self._kept_apart(sources))

    def _items(self, rows: list[Row]) -> list[Item]:
        named = []
        for row in rows:
            if row.cells.get("speaker") == "":  # it may be the speaker above, or another
                self.problems.add(
                    row.place_of("speaker"), "speaker is empty. Name one on every row."
                )
            else:
                named.append(row)
        return list(map(self._item, read_entries(named, self.problems, need_speakers=False)))

    def _item(self, entry: Entry) -> Item:
        row, name, folder = entry.row, str(entry.audio), ""
        if self.speaker_per_folder and isinstance(entry.audio, Path):
            folder = os.path.relpath(os.path.dirname(os.path.abspath(name)))
        if entry.start or entry.end:
            name += f" {entry.start:g}-{f'{entry.end:g}' if entry.end else ''} s"
        if entry.channels:
            name += f" channel {' '.join(map(str, entry.channels))}"
        name = row.get("utt") or name
        speaker = entry.speaker or self.speaker or folder or name
        return Item(entry, name, speaker, row.get("visit"), row.get("text") or tidy(self.text))

    def _kept_apart(self, sources: list[tuple[str, list[Item]]]) -> list[Item]:
        """The s001 of one sheet need not be the s001 of another."""
        named = [{item.entry.speaker for item in items} - {""} for _, items in sources]
        shared = {name for name, n in Counter(s for each in named for s in each).items() if n > 1}
        if shared:
            self.notes.append(
                f"Speakers in more than one sheet, such as {min(shared)}, are kept apart."
                " To pool them, join the sheets."
            )
        return [
            replace(item, speaker=f"{name}: {item.speaker}")
            if item.entry.speaker in shared
            else item
            for name, items in sources
            for item in items
        ]


def _numbered(items: list[Item]) -> list[Item]:
    """With ids that differ, even if a file is listed twice."""
    seen: Counter[str] = Counter()
    unique = []
    for item in items:
        seen[item.id] += 1
        id = f"{item.id} ({seen[item.id]})" if seen[item.id] > 1 else item.id
        alone = item.speaker == item.id and not item.entry.speaker
        unique.append(replace(item, id=id, speaker=id if alone else item.speaker))
    return unique
