"""What is to be scored, and whose speech it is. Nothing is pooled unless the user says so."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from earmark.corpus.entries import Entry, read_entries
from earmark.corpus.rows import Row, tidy
from earmark.corpus.sheets import read_sheet
from earmark.errors import Problems, UserError
from earmark.wording import count

AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".nsp"),
    *(".mp3", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".wma", ".amr"),
    *(".mp4", ".mov", ".webm", ".mkv", ".3gp"),
}
_SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}


@dataclass(frozen=True)
class Item:
    entry: Entry
    id: str
    speaker: str
    visit: str
    text: str

    @property
    def sitting(self) -> tuple[str, str]:
        return self.speaker, self.visit


@dataclass
class Inputs:
    text: str = ""  # for recordings that have no prompt of their own
    speaker: str = ""  # for those that have no speaker of their own
    speaker_per_folder: bool = False
    items: list[Item] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    notes: list[str] = field(default_factory=list)

    def read(self, paths: Iterable[Path]) -> None:
        if self.speaker and self.speaker_per_folder:
            raise UserError("Give either one speaker's name, or a speaker for each folder.")
        by_source: dict[Path, list[Item]] = {}
        files: list[Path] = []
        for path in _each_once(paths):
            try:
                if path.is_dir():
                    files += self._files_in(path)
                elif (listed := self._sheet(path)) is None:
                    files.append(path)
                else:
                    by_source[path] = listed
            except UserError as error:
                self.problems.messages.append(str(error))
            except OSError as error:
                self.problems.add(path, f"{error.strerror}. Correct the path.")
        rows = (Row(str(path), path, {}) for path in _each_once(files))
        loose = [self._item(Entry(row, Path(row.place), 0.0, None, ())) for row in rows]
        self.items = _numbered(loose + self._kept_apart(by_source))

    def _files_in(self, folder: Path) -> list[Path]:
        found = []
        for parent, folders, names in os.walk(folder, onerror=self._unreadable):
            folders[:] = [name for name in folders if not name.startswith(".")]
            found += [Path(parent, name) for name in names if not name.startswith(".")]
        audio = sorted(path for path in found if path.suffix.lower() in AUDIO_SUFFIXES)
        if not audio:
            raise UserError(f"{folder} holds no audio files. Name the files, or a sheet.")
        if others := sorted(set(found) - set(audio)):
            self.notes.append(
                f"Passed over {count(len(others), 'file')} not named as audio, such as {others[0]}."
                " A sheet is read only if you name it."
            )
        return audio

    def _unreadable(self, error: OSError) -> None:
        self.problems.add(error.filename, f"{error.strerror}. Its recordings are not scored.")

    def _sheet(self, path: Path) -> list[Item] | None:
        """None if the file is not a sheet."""
        if path.suffix.lower() in AUDIO_SUFFIXES:
            return None
        try:
            rows = read_sheet(path, self.problems, required=("audio",)).rows
        except UserError:
            if path.suffix.lower() in _SHEET_SUFFIXES:
                raise
            return None
        if not rows:
            raise UserError(f"{path} lists no recordings. Add one row for each.")
        # read_entries wants a speaker, and checks a split, which means nothing here.
        checked = [replace(row, cells={"speaker": "?", **row.cells, "split": ""}) for row in rows]
        given = {id(each): row for each, row in zip(checked, rows, strict=True)}
        return [
            self._item(replace(entry, row=given[id(entry.row)]))
            for entry in read_entries(checked, self.problems)
            if entry.speaker
        ]

    def _item(self, entry: Entry) -> Item:
        row, name = entry.row, str(entry.audio)
        folder = os.path.dirname(os.path.abspath(name)) if self.speaker_per_folder else ""
        if entry.start or entry.end:
            name += f" {entry.start:g}-{f'{entry.end:g}' if entry.end else ''} s"
        if entry.channels:
            name += f" channel {' '.join(map(str, entry.channels))}"
        name = row.get("utt") or name
        speaker = entry.speaker or self.speaker or (folder and os.path.relpath(folder)) or name
        return Item(entry, name, speaker, row.get("visit"), row.get("text") or tidy(self.text))

    def _kept_apart(self, sheets: dict[Path, list[Item]]) -> list[Item]:
        """The s001 of one sheet need not be the s001 of another."""
        named = [
            {item.speaker for item in items if item.speaker != self.speaker or item.entry.speaker}
            for items in sheets.values()
        ]
        shared = {name for name, n in Counter(s for each in named for s in each).items() if n > 1}
        if shared:
            self.notes.append(
                f"Speakers in more than one sheet, such as {min(shared)}, are kept apart."
                " To pool them, join the sheets."
            )
        return [
            replace(item, speaker=f"{path}: {item.speaker}") if item.speaker in shared else item
            for path, items in sheets.items()
            for item in items
        ]


def _each_once(paths: Iterable[Path]) -> list[Path]:
    first: dict[str, Path] = {}
    for path in paths:
        first.setdefault(os.path.abspath(path), path)
    return list(first.values())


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
