"""A folder of cuts: a sheet, a TextGrid for each sitting, and a ledger of what was cut."""

import csv
import io
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from unicodedata import normalize

from earmark.align.cutting.cutter import Cutter, open_whisper
from earmark.align.cutting.marked import READERS, NoMarks, read_marks, write_marks
from earmark.align.cutting.script import Script
from earmark.align.cutting.takes import Cuts, Take
from earmark.config import Config
from earmark.corpus.entries import Entry, parse_number
from earmark.corpus.rows import Row
from earmark.errors import Problems, UserError
from earmark.jobs.cores import available_cores
from earmark.jobs.forks import spread
from earmark.jobs.progress import ProgressLine
from earmark.store import provenance
from earmark.store.atomic import write_json, write_text
from earmark.store.stamps import digest_of, files_under, sha256_of
from earmark.wording import count, listed

SHEET, REMARKS, _LEDGER = "corpus.csv", "remarks.txt", "cuts.json"
_COLUMNS = ("audio", "speaker", "text", "start", "end")
_SHOWN = 30  # remarks


@dataclass(frozen=True)
class Options:
    model: str | None = None
    patient: str = "auto"
    segments: tuple[Path, ...] = ()  # files or folders of TextGrids and ELAN's annotations
    tier: str | None = None
    jobs: int = 0  # all cores


@dataclass
class _Sitting:
    name: str  # of its TextGrid
    entries: list[Entry]  # a long sheet lists it once for each rater
    cuts: Cuts | None = None
    marks: Path | None = None  # the file that a person's cuts came from

    @cached_property
    def sound(self) -> str:
        """Names the samples."""
        entry = self.entries[0]
        content = sha256_of(entry.audio) if isinstance(entry.audio, Path) else str(entry.audio)
        return digest_of(content, entry.start, entry.end, entry.channels)


@dataclass
class Folder:
    """Its ledger says what was cut from what, and which files are as they were written."""

    path: Path
    script: Script
    config: Config
    options: Options
    problems: Problems
    _ledger: dict[str, dict] = field(default_factory=dict)

    def cut(self, entries: list[Entry], least: float = 0.0) -> list[_Sitting]:
        """With `least`, what proves to be one take is left alone, and gets no TextGrid."""
        self._read_ledger()
        sittings, due = self._named(entries), []
        for sitting in sittings:
            try:
                if not self._recall(sitting, least):
                    due.append(sitting)
            except UserError as error:
                self.problems.messages.append(str(error))
            except OSError as error:
                self.problems.add(error.filename, f"{error.strerror}. Correct the path.")
        whisper = partial(open_whisper, self.config, self.options.model)
        cutter, show = Cutter(self.script, whisper, self.options.patient), ProgressLine("cut")
        workers = partial(spread, jobs=self.options.jobs or available_cores())
        firsts = [sitting.entries[0] for sitting in due]
        found = cutter.cut_entries(firsts, least, workers, lambda done: show(done, len(due)))
        try:
            for sitting, cuts in zip(due, found, strict=True):
                if isinstance(cuts, UserError):
                    self.problems.messages.append(str(cuts))
                else:
                    self._keep(sitting, cuts, least)
        finally:  # an interrupted run goes on where it stopped
            show(len(due), len(due))
            write_json(self.path / _LEDGER, self._ledger)
        return [sitting for sitting in sittings if sitting.cuts]

    def grid(self, sitting: _Sitting) -> Path:
        return self.path / f"{sitting.name}.TextGrid"

    def write(self, rows: list[Row], sittings: list[_Sitting]) -> list[str]:
        """Write the sheet and the remarks, and return the lines to print."""
        self._write_own(SHEET, _sheet(rows))
        found = [(each.name, each.cuts) for each in sittings if each.cuts]
        remarks = [f"{name}: {line}." for name, cuts in found for line in cuts.remarks()]
        self._write_own(REMARKS, "".join(f"{line}\n" for line in remarks))
        write_json(self.path / _LEDGER, self._ledger)
        if len(remarks) > _SHOWN:
            remarks[_SHOWN:] = [f"{self.path / REMARKS} has all {len(remarks):,} remarks."]
        takes = [take for _, cuts in found for take in cuts.takes]
        counts = {
            "not found": sum(len(cuts.missing) for _, cuts in found),
            "to check": sum(bool(take.doubt) for take in takes),
            "with another voice left out": sum(bool(cuts.others) for _, cuts in found),
            "as a person marked them": sum(bool(each.marks) for each in sittings),
        }
        nouns = "prompt", "take", "sitting", "sitting"
        parts = [
            f"{count(n, noun)} {what}"
            for noun, (what, n) in zip(nouns, counts.items(), strict=True)
            if n
        ]
        total = f"{count(len(takes), 'take')} from {count(len(found), 'sitting')}"
        return [*remarks, f"{self.path / SHEET}: {'; '.join([total, *parts])}."]

    def _read_ledger(self) -> None:
        if (path := self.path / _LEDGER).exists():
            try:
                stored = json.loads(path.read_bytes())
                self._ledger = {key: dict(stored[key]) for key in ("files", "cuts")}
            except (ValueError, KeyError, TypeError):
                raise UserError(f"{path} is damaged, or is not earmark's. Move it away.") from None
        else:
            self._ledger = {"files": {}, "cuts": {}}
        for name in (SHEET, REMARKS):
            if self._is_a_persons(self.path / name):
                raise UserError(
                    f"{self.path / name} has been edited, or was not written by earmark, which"
                    " needs its place. Rename it, or choose another --dir."
                )

    def _is_a_persons(self, path: Path) -> bool:
        return path.exists() and sha256_of(path) != self._ledger["files"].get(path.name)

    def _write_own(self, name: str, text: str) -> None:
        write_text(self.path / name, text)
        self._ledger["files"][name] = sha256_of(self.path / name)

    def _named(self, entries: list[Entry]) -> list[_Sitting]:
        """By the file's name. A recording keeps its name when others are added or taken away."""
        groups = defaultdict(list)
        for entry in entries:
            groups[_place(entry)].append(entry)
        names = {known["place"]: name for name, known in self._ledger["cuts"].items()}
        names = {
            place: name
            for place, name in names.items()
            if place in groups or os.path.exists(json.loads(place)[0])
        }
        taken = {name.casefold() for name in names.values()}
        stems = Counter(own[0].recording.casefold() for own in groups.values())
        for place, (entry, *_) in groups.items():
            if place in names:
                continue
            parts = [entry.recording]
            if stems[entry.recording.casefold()] > 1 or entry.recording.casefold() in taken:
                owner = entry.speaker or Path(str(entry.audio)).absolute().parent.name
                parts = [owner, entry.row.get("visit"), *parts]
            stem = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", "-".join(filter(None, parts)))[:100]
            tries = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(taken) + 2))
            names[place] = next(name for name in tries if name.casefold() not in taken)
            taken.add(names[place].casefold())
        return [_Sitting(names[place], own) for place, own in groups.items()]

    def _work(self, sitting: _Sitting, least: float) -> str:
        model = self.options.model or self.config.encoder.model
        settings = self.script.lines, self.config.language, model, self.options.patient
        code = provenance.code("align/cutting", "features", "phonetics", "corpus")
        return digest_of(code, sitting.sound, settings, least, sitting.entries[0].row.get("text"))

    def _recall(self, sitting: _Sitting, least: float) -> bool:
        """Take its cuts from a person's file, or from an earlier run."""
        entry, grid = sitting.entries[0], self.grid(sitting)
        known = self._ledger["cuts"].get(sitting.name)
        if self._is_a_persons(grid):
            if known and known["sound"] != sitting.sound:
                raise UserError(
                    f"{grid} was corrected for another recording than {entry.audio} is now."
                    " Move it away to cut again, or give it as --segments if its times still hold."
                )
            self._take_marks(sitting, grid)
            return True
        if given := self._given(entry):
            self._take_marks(sitting, given)
            return True
        for beside in _beside(entry.audio) if not self.options.segments else ():
            if beside.resolve() != grid.resolve():
                try:
                    self._take_marks(sitting, beside)
                    return True
                except NoMarks:
                    continue
        if not known or known["work"] != self._work(sitting, least):
            return False
        lists = {
            key: [Take(**t) for t in known["found"][key]] for key in ("takes", "repeats", "others")
        }
        self._keep(sitting, Cuts(**known["found"] | lists), least)
        return True

    @cached_property
    def _segments(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for given in self.options.segments:
            if not given.exists():
                raise UserError(f"{given} does not exist. Correct the path.")
            for path in files_under(given):
                if path == given or path.suffix.lower() in READERS:
                    for name in (path.stem, f"{path.absolute().parent.name}/{path.stem}"):
                        found[normalize("NFC", name).casefold()].append(path)
        return found

    def _given(self, entry: Entry) -> Path | None:
        folder, stem = Path(str(entry.audio)).absolute().parent.name, entry.recording
        for name in (f"{entry.speaker}/{stem}", f"{folder}/{stem}", stem, entry.row.get("utt")):
            if files := self._segments.get(normalize("NFC", name).casefold()):
                if len({file.parent for file in files}) > 1:
                    raise UserError(
                        f"{entry.audio} could be marked in {listed(map(str, files), 3)}. Give each"
                        " speaker's files a folder with the speaker's name."
                    )
                order = [*READERS, files[0].suffix.lower()]
                return min(files, key=lambda file: order.index(file.suffix.lower()))
        return None

    def _take_marks(self, sitting: _Sitting, path: Path) -> None:
        entry = sitting.entries[0]
        cuts = read_marks(path, self.script, entry.speaker or entry.recording, self.options.tier)
        cuts.takes = [
            t for t in cuts.takes if entry.start <= (t.start + t.end) / 2 <= (entry.end or t.end)
        ]
        sitting.cuts, sitting.marks = cuts, path

    def _keep(self, sitting: _Sitting, cuts: Cuts, least: float) -> None:
        if cuts.is_sitting or not least:
            sitting.cuts = cuts
            if not self._is_a_persons(grid := self.grid(sitting)):  # Praat may have been open
                write_marks(grid, cuts)
                self._ledger["files"][grid.name] = sha256_of(grid)
        self._ledger["cuts"][sitting.name] = {
            "place": _place(sitting.entries[0]),
            "sound": sitting.sound,
            "work": self._work(sitting, least),
            "found": asdict(cuts),
        }


def _place(entry: Entry) -> str:
    audio = os.path.abspath(entry.audio) if isinstance(entry.audio, Path) else str(entry.audio)
    return json.dumps([audio, entry.start, entry.end, entry.channels])


def _beside(audio: object) -> Iterator[Path]:
    for suffix in (".TextGrid", ".textgrid", ".eaf") if isinstance(audio, Path) else ():
        if (path := Path(str(audio)).with_suffix(suffix)).is_file():
            yield path


def rows_of(sitting: _Sitting, entry: Entry) -> Iterator[Row]:
    """One for each take, with the sitting's other cells."""
    for number, take in enumerate(sitting.cuts.takes if sitting.cuts else (), start=1):
        cells = entry.row.cells | {
            "text": take.text,
            "start": _time(take.start),
            "end": _time(take.end),
        }
        cells["speaker"] = entry.speaker or sitting.name
        if utt := entry.row.get("utt"):
            cells["utt"] = f"{utt}-{number:02d}"
        yield replace(entry.row, cells=cells)


def _time(seconds: float) -> str:
    """Never with three decimals, which a reader might take for thousands."""
    return f"{seconds:.4f}".removesuffix("00")


def _sheet(rows: list[Row]) -> str:
    def cell(text: str) -> str:
        # A space keeps a spreadsheet from running it, and reading takes the space away.
        is_risky = text.startswith(("=", "+", "-", "@")) and parse_number(text) is None
        return " " * is_risky + text

    columns = list(dict.fromkeys([*_COLUMNS, *(column for row in rows for column in row.cells)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, columns))
    for row in rows:
        audio = os.path.abspath(row.audio) if isinstance(row.audio, Path) else str(row.audio)
        writer.writerow([audio, *(cell(row.get(column)) for column in columns[1:])])
    return text.getvalue()
