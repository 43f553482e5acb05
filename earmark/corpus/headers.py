"""From the headers that users and their tools write to the names of our columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from earmark.corpus.rows import KNOWN, Row, column_name, tidy, words_in

if TYPE_CHECKING:
    from earmark.config.ratings import Sheets

_OURS = {*KNOWN, "audio", "site", "age", "score", "rater", "scale", "word", "phone"}
_KEYS = ("audio", "speaker", "utt", "visit")

# What REDCap and Qualtrics add to an export. It describes the form, or who filled it in.
_REDCAP = re.compile(r"redcap_(?!event_name).+|.+_(complete|timestamp)|repeat_inst.+|complete\?")
_QUALTRICS = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|duration_\(in_seconds\)|finished"
    r"|responseid|recipient.+|external(data)?reference|location(latitude|longitude)"
    r"|distributionchannel|userlanguage|q_.+"
)

_TIMES = {
    "start": {"start", "begin", "beginning", "beg", "onset", "tmin", "xmin", "debut", "from"},
    "end": {"end", "stop", "finish", "offset", "tmax", "xmax", "fin", "to"},
    "duration": {"duration", "dur"},
}
_SECONDS = {"s", "sec", "secs", "second", "seconds", "ss"}
_MILLISECONDS = {"ms", "msec", "millisecond", "milliseconds"}
_SAMPLES = {"sample", "samples", "frame", "frames"}
_ABOUT_TIME = {"time", "t", "in", "at", "hh", "mm", "seg", "segment", "utt", "utterance", "clip"}


@dataclass
class Headers:
    """Applies `columns` and `ignore_columns`, and remembers what it did."""

    renames: Sequence[tuple[str, str]] = ()
    ignore: Sequence[str] = ()
    worksheets: Sequence[str] = ()
    ours: Collection[str] = ()  # the scales' names
    ignored: dict[str, None] = field(default_factory=dict)  # an ordered set
    used: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, config: "Sheets") -> "Headers":
        names = [column_name(scale.name) for scale in config.scales]
        return cls(config.columns, config.ignore_columns, config.worksheet, names)

    def names(self, file: str, header: Sequence[str], questions: Sequence[str] = ()) -> list[str]:
        """Each header's column, or "" to ignore it. A Qualtrics header also has a question."""
        plain = [column_name(cell) for cell in header]
        exported = any(name.startswith(("redcap_", "repeat_inst")) for name in plain)
        exported |= "record_id" in plain
        names = []
        for index, name in enumerate(plain):
            written = [name, *map(column_name, questions[index : index + 1])]
            written += [f"{column_name(file)}:{each}" for each in written]
            if renamed := self.renamed(written[::-1], plain):
                name = renamed
            elif (
                self.ignores(written)
                or (exported and _REDCAP.fullmatch(name))
                or (questions and _QUALTRICS.fullmatch(name))
            ):
                name = ""
            elif questions and re.fullmatch(r"q(id)?\d[\d_.]*", name):
                name = written[1] if index < len(questions) else name
            names.append(name)
        return names

    def renamed(self, written: Sequence[str], beside: Collection[str] = ()) -> str:
        for each in written:
            for theirs, ours in self.renames:
                if self._is_reversed(column_name(theirs), column_name(ours), beside):
                    theirs, ours = ours, theirs
                if column_name(theirs) == each:
                    self.used |= {theirs, ours}
                    return column_name(ours)
        return ""

    def _is_reversed(self, left: str, right: str, beside: Collection[str]) -> bool:
        """`{speaker: ID}` can only mean `{ID: speaker}`. `{score: old}` may mean what it says."""
        if not self._is_ours(left) or self._is_ours(right):
            return False
        if any(column_name(ours) == left for _, ours in self.renames):
            return False
        return left in _KEYS or left not in beside

    def _is_ours(self, name: str) -> bool:
        return name in _OURS or any(f"{name}_".startswith(f"{p}_") for p in ("score", *self.ours))

    def ignores(self, written: Sequence[str]) -> bool:
        matching = {
            pattern
            for pattern in self.ignore
            for each in written
            if fnmatchcase(each, column_name(pattern).replace("[", "[[]"))
        }
        self.used |= matching
        return bool(matching)

    def record(self, header: Sequence[str], names: Sequence[str]) -> None:
        dropped = (tidy(cell) for cell, name in zip(header, names, strict=True) if not name)
        self.ignored |= dict.fromkeys(filter(None, dropped))

    def rename_cells(self, file: str, rows: list[Row]) -> None:
        """For a corpus that is not a sheet, whose tables or fields stand for columns."""
        header = list(dict.fromkeys(column for row in rows for column in row.cells))
        names = dict(zip(header, self.names(file, header), strict=True))
        self.record(header, list(names.values()))
        for row in rows:
            row.cells = {names[old]: cell for old, cell in row.cells.items() if names[old]}
            row.places = {names.get(old, old): place for old, place in row.places.items()}

    def unused(self) -> list[str]:
        given = [*(left for left, _ in self.renames), *self.ignore]
        return [each for each in given if each not in self.used]


def time_columns(columns: Collection[str]) -> dict[str, tuple[str, float | None]]:
    """The columns that hold start, end and duration, with their unit in seconds, if it is known."""
    found: dict[str, tuple[str, float | None]] = {}
    # ELAN writes each time in several units. The plainest is used.
    for column in sorted(columns, key=lambda column: (column not in _TIMES, len(column))):
        words = set(words_in(re.sub(r"^t(?=start|end)|time", " ", column)))
        rest = words - _ABOUT_TIME - _SECONDS - _MILLISECONDS - _SAMPLES
        for name, synonyms in _TIMES.items():
            if len(rest) == 1 and rest <= synonyms:
                unit = 0.001 if words & _MILLISECONDS and not words & _SECONDS else 1.0
                found.setdefault(name, (column, None if words & _SAMPLES else unit))
    if "start" not in found and "duration" in found and found.get("end", ("",))[0] == "offset":
        found["start"] = found.pop("end")  # as NeMo's manifests have it
    if "end" in found or "start" not in found:
        found.pop("duration", None)
    if len(found) == 1:  # alone, a bare "onset" is more often that of a disease
        return {name: time for name, time in found.items() if _surely_a_time(time[0])}
    return found


def _surely_a_time(column: str) -> bool:
    return column in ("start", "end", "begin", "tmin", "xmin") or bool(
        re.search("time|sec|ms|_s$", column)
    )
