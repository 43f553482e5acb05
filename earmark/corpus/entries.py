"""Giving a row's cells their meaning, whatever format they came from."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from earmark.corpus.audio import Audio
from earmark.corpus.rows import Row
from earmark.corpus.utterance import Sitting
from earmark.errors import Problems, UserError

MISSING = ("", "na", "n/a", "#n/a")
_KNOWN = {"utt", "speaker", "text", "start", "end", "channel", "group", "split", "visit"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"\d{1,3}(?P<mark>[ .,])\d{3}(?!(?P=mark))[.,]\d+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Entry:
    """An utterance as the user listed it, before its audio is read."""

    row: Row
    audio: Audio
    start: float
    end: float | None
    channels: tuple[int, ...]  # to choose among; all of them if empty

    @property
    def speaker(self) -> str:
        return self.row.get("speaker")

    @property
    def sitting(self) -> Sitting:
        return self.speaker, self.row.get("visit")

    @property
    def recording(self) -> str:
        return self.row.recording or (self.audio.stem if isinstance(self.audio, Path) else "")

    @property
    def split(self) -> str:
        return self.row.get("split").casefold()

    @property
    def simulated(self) -> bool:
        return self.row.get("simulated").casefold() in ("yes", "true", "1")

    @property
    def metadata(self) -> dict[str, str]:
        return {
            column: cell
            for column, cell in self.row.cells.items()
            if cell and column not in (*_KNOWN, "simulated") and not is_rating(column)
        }


def is_rating(column: str) -> bool:
    return re.fullmatch(r"(score|heard)(_.+|\d+)?", column) is not None


def parse_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma, and with thousands marked where that is clear."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if grouped := _THOUSANDS.fullmatch(cell):
        cell = cell.replace(grouped["mark"], "")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def read_entries(rows: list[Row], problems: Problems, need_speakers: bool = True) -> list[Entry]:
    """The rows whose audio can be looked for. Faults go to `problems`."""
    times = [row.get(column) for row in rows for column in ("start", "end")]
    decimal_marks = _decimal_marks(times)
    entries = []
    seen: dict[str, Row] = {}
    for row in rows:
        if need_speakers and not row.get("speaker"):
            problems.add(row.place_of("speaker"), "speaker is empty. Name one on every row.")
        if need_speakers and row.get("split").casefold() not in ("", "train", "test"):
            problems.add(
                row.place_of("split"), f'split is "{row.get("split")}". Use train or test.'
            )
        if (utt := row.get("utt")) and seen.setdefault(utt, row) is not row:
            problems.add(row.place, f"the id {utt} is already at {seen[utt].place}. Rename one.")
        try:
            if row.audio is None:
                raise UserError("audio is empty. Give the recording's path, or remove the row.")
            start, end = (_seconds(row, column, decimal_marks) for column in ("start", "end"))
            if end is not None and end <= (start or 0):
                raise UserError(f"end is {end:g} s, which is not after the start. Correct it.")
            entries.append(Entry(row, row.audio, start or 0.0, end, _channels(row)))
        except UserError as error:
            problems.add(row.place, error)
    return entries


def _decimal_marks(times: list[str]) -> set[str]:
    """The marks that the sheet's other times show to be decimal."""
    clear = (re.findall("[.,]", cell) for cell in times if not _MAYBE_THOUSANDS.fullmatch(cell))
    marks = {found[-1] for found in clear if found}
    in_hundreds = any(re.fullmatch(r"\d{3}", cell) for cell in times)  # 950, then 1,200
    return marks or (set() if in_hundreds else {".", ","})


def _seconds(row: Row, column: str, decimal_marks: set[str]) -> float | None:
    if (cell := row.get(column)).casefold() in MISSING:
        return None
    seconds = parse_number(cell)
    if seconds is None or seconds < 0:
        raise UserError(f'{column} is "{cell}", not a time. Use seconds, as in 12.5.')
    if _MAYBE_THOUSANDS.fullmatch(cell) and cell[-4] not in decimal_marks:
        raise UserError(
            f'{column} is "{cell}", which beside the other times may mean thousands.'
            " Use one decimal mark throughout, and no thousands separator."
        )
    return seconds


def _channels(row: Row) -> tuple[int, ...]:
    if (cell := row.get("channel")).casefold() in MISSING:
        return ()
    numbers = [parse_number(word) for word in cell.split()]
    if any(number is None or number < 0 or not number.is_integer() for number in numbers):
        raise UserError(f'channel is "{cell}". Use 0 for the first, 1 for the second, and so on.')
    return tuple(int(number or 0) for number in numbers)
