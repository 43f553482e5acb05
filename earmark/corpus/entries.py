"""Giving a row's cells their meaning, whatever format they came from."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from earmark.corpus.audio import Audio
from earmark.corpus.rows import KNOWN, Row, is_broken
from earmark.corpus.utterance import Phones, Sitting
from earmark.errors import Problems, UserError
from earmark.phonetics.phones import canonical

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
_NO_TEXT = {*MISSING, "none", "n.a.", "-", "."}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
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
    def phones(self) -> Phones:
        return parse_phones(self.row.get("phones"))

    @property
    def metadata(self) -> dict[str, str]:
        return {
            column: cell
            for column, cell in self.row.cells.items()
            if cell and column not in KNOWN and not is_broken(cell)
        }


def parse_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma, and with thousands marked where that is clear."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if grouped := _THOUSANDS.fullmatch(cell):
        cell = cell.replace(grouped["mark"], "")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def parse_phones(cell: str) -> Phones:
    """IPA or ARPAbet, with spaces between phones and | between words."""
    if cell.casefold() in MISSING:
        return ()
    return tuple(tuple(map(canonical, word.split())) for word in cell.split("|"))


def phones_cell(phones: Iterable[Iterable[str]]) -> str:
    return " | ".join(map(" ".join, phones))


def parse_time(cell: str) -> float | None:
    """Seconds, also from mm:ss or hh:mm:ss."""
    if not (clock := _CLOCK.fullmatch(cell)):
        return parse_number(cell)
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds, 6)


def broken_cells(row: Row, columns: Iterable[str], problems: Problems) -> None:
    for column in columns:
        if is_broken(cell := row.get(column)) and (column, cell) != ("group", "#N/A"):
            problems.add(
                row.place_of(column),
                f'{column} is "{cell}", from a formula that gave no value. Mend it, or open the'
                " sheet in a spreadsheet and save it again.",
            )


def _clear_absent_prompts(rows: list[Row], trusted: Collection[str]) -> None:
    """R and pandas write NA or NaN for no text. It is a word only among words like it."""
    prompts = {row.get("text") for row in rows} - {""}
    doubted = {text for text in prompts if text.casefold() in _NO_TEXT and not is_broken(text)}
    others = prompts - doubted
    words = [text for text in others if text.isalpha()]

    def is_prompt(text: str) -> bool:
        alike = [w for w in words if (w.isupper(), w.islower()) == (text.isupper(), text.islower())]
        if not others or not text.isalpha() or text == "NaN":
            return text == "na"
        if text.islower() or text.istitle():
            return 2 * len(alike) > len(others)
        syllables = [word for word in alike if len(word) <= len(text)]
        return 2 * len(alike) > len(others) and 4 * len(syllables) > len(others)

    absent = {text for text in doubted if text not in trusted and not is_prompt(text)}
    for row in rows:
        if row.get("text") in absent:
            row.cells["text"] = ""


def read_entries(
    rows: list[Row], problems: Problems, need_speakers: bool = True, trusted: Collection[str] = ()
) -> list[Entry]:
    """The rows whose audio can be looked for. Faults go to `problems`."""
    times = [row.get(column) for row in rows for column in ("start", "end")]
    decimal_marks = _decimal_marks(times)
    _clear_absent_prompts(rows, trusted)
    entries = []
    seen: dict[str, Row] = {}
    for row in rows:
        broken_cells(row, ("utt", "speaker", "text", "group", "visit"), problems)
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
    seconds = parse_time(cell)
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
