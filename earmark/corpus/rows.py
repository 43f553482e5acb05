"""What every corpus reader yields: rows of text cells, named as a sheet's columns are."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from earmark.corpus.audio import Audio
from earmark.ratings.table import Rating

KNOWN = (
    "utt",
    "speaker",
    "text",
    "phones",
    "start",
    "end",
    "channel",
    "group",
    "split",
    "visit",
    "simulated",
)
_SPREADSHEET_ERROR = re.compile(r"#([A-Z/0_]{3,}[!?]|N/[ADV]|NV|¡\w+!)|Err:\d{3}")

Lines = list[tuple[int, list[str]]]  # a file's rows of cells, each with its line number


class Uncalculated(str):
    """A formula for which the workbook stores no value. It must not pass for an empty cell."""


def is_broken(cell: str) -> bool:
    return isinstance(cell, Uncalculated) or _SPREADSHEET_ERROR.fullmatch(cell) is not None


@dataclass
class Row:
    place: str  # file and line
    audio: Audio | None
    cells: dict[str, str]
    recording: str = ""  # its id, where the format has one
    places: dict[str, str] = field(default_factory=dict)  # of cells that came from another file

    def get(self, column: str) -> str:
        return self.cells.get(column, "")

    def place_of(self, column: str) -> str:
        return self.places.get(column, self.place)


@dataclass
class Listing:
    rows: list[Row]
    files: list[Path]  # those that describe the corpus, for the stamp
    # Those that came as a table. An id is a row's `utt`, or its speaker and visit.
    ratings: list[Rating] = field(default_factory=list)
    # Of a published corpus, which has more ratings than a config need ask for: the scale that a
    # config's only one means, unless it names another. Words and phones are then taken only by a
    # scale that gives their range.
    main_scale: str = ""


def column_name(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", tidy(header).casefold())


def words_in(name: str) -> list[str]:
    """Without case, accents or punctuation, and with numbers apart: "Rater1" is rater, 1."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", bare))


def tidy(cell: str) -> str:
    """Without invisible characters or stray spaces, which would split one speaker in two."""
    if isinstance(cell, Uncalculated):
        return cell
    visible = re.sub("[\u200b\u200e\u200f\u2060\ufeff\0]", "", unicodedata.normalize("NFC", cell))
    return " ".join(visible.split())


def find_file(written: str, bases: Iterable[Path]) -> Path:
    """The file that a table names, under the first base that has it, or else under the first."""
    spellings = dict.fromkeys([written, written.replace("\\", "/")])
    candidates = [base / os.path.expanduser(each) for base in bases for each in spellings]
    for candidate in candidates:
        if os.path.exists(found := _as_on_disk(candidate)):
            return found
    return candidates[0]


def _as_on_disk(path: Path) -> Path:
    """macOS stores accents decomposed, and sheets hold them composed."""
    if os.path.exists(path) or str(path).isascii() or path == path.parent:
        return path
    parent = _as_on_disk(path.parent)
    wanted = unicodedata.normalize("NFC", path.name)
    names = sorted(os.listdir(parent)) if os.path.isdir(parent) else []
    same = (name for name in names if unicodedata.normalize("NFC", name) == wanted)
    return parent / next(same, path.name)
