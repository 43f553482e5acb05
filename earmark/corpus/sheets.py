"""Sheets: delimited text or XLSX, that list utterances, ratings or speakers."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from earmark.corpus.entries import MISSING, parse_time
from earmark.corpus.headers import Headers, time_columns
from earmark.corpus.rows import Lines, Listing, Row, column_name, find_file, tidy
from earmark.errors import Problems, UserError
from earmark.store.atomic import write_text
from earmark.store.text import read_text
from earmark.wording import count, listed

REQUIRED = ("audio", "speaker")
_TITLE_LINES = 50
_FOOTERS = {"total", "totals", "sum", "count", "mean", "average", "median", "sd", "range"}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip; XLS, or XLSX with a password
_QUALTRICS_TRIALS = {"1", "2", "8", "9", "12", "17", "survey preview", "survey test", "spam"}


@dataclass
class Sheet:
    """A text file's table, or one worksheet's."""

    path: Path
    title: str  # of the worksheet, if the workbook has several
    place: str  # of the header
    rows: list[Row]


def read_sheet(
    path: Path,
    problems: Problems,
    required: Sequence[str] = REQUIRED,
    headers: Headers | None = None,
) -> Listing:
    """A sheet with one row an utterance."""
    headers = headers or Headers()
    sheets = read_tables(path, set(required).issubset, headers, problems)
    if not sheets:
        raise UserError(
            f"{path}:1: found no header row with the columns {' and '.join(required)}."
            " Name the columns so, here or in the config's `columns`, and save the sheet as CSV,"
            " TSV or XLSX."
        )
    if len(sheets) > 1:
        raise UserError(
            f"{path}: the worksheets {listed(sheet.title for sheet in sheets)} each list"
            " recordings. Keep one, or name it in the config's `worksheet`."
        )
    rows = sheets[0].rows
    while rows and _is_footer(rows[-1]):
        headers.notes.append(f"Left out {rows.pop().place}, a row of totals.")
    for row in rows:
        written = row.cells.pop("audio", "")
        row.audio = find_file(written, [path.parent]) if written else None
    _read_times(sheets[0], headers, problems)
    return Listing(rows, [path])


def _is_footer(row: Row) -> bool:
    label = next(filter(None, row.cells.values()), "")
    return row.get("audio") in ("", label) and column_name(label).strip(":") in _FOOTERS


def read_tables(
    path: Path, is_header: Callable[[Collection[str]], bool], headers: Headers, problems: Problems
) -> list[Sheet]:
    """The tables of a file, each from the first row whose columns satisfy `is_header`."""

    def starts_table(rows: list[list[str]]) -> bool:
        return bool(rows) and is_header(headers.names(path.name, rows[0], _questions(rows)))

    if not path.is_file():
        raise UserError(f"{path} is not a file. Correct the path.")
    with path.open("rb") as file:
        is_workbook = file.read(4) in _WORKBOOK_STARTS
    if not is_workbook:
        found = {"": _text_lines(path, starts_table)}
    else:
        found = _workbook_lines(path, starts_table, headers.worksheets)
    return [
        _sheet(path, title, lines, headers, problems) for title, lines in found.items() if lines
    ]


def _questions(rows: list[list[str]]) -> list[str]:
    """Under its ids, Qualtrics has a row of questions and, in text, one of notes for importing."""
    is_workbook = len(rows) > 1 and "ResponseId" in rows[0] and "Response ID" in rows[1]
    return rows[1] if is_workbook or any(map(_is_for_importing, rows[2:3])) else []


def _is_for_importing(cells: list[str]) -> bool:
    return any('"ImportId"' in cell for cell in cells)


def _sheet(path: Path, title: str, lines: Lines, headers: Headers, problems: Problems) -> Sheet:
    where = f"{path}[{title}]" if title else path
    (line, header), questions = lines[0], _questions([cells for _, cells in lines[:3]])
    names = headers.names(path.name, header, questions)
    headers.record(header, names)
    sheet = Sheet(path, title, f"{where}:{line}", [])
    for name in sorted({name for name in names if name and names.count(name) > 1}):
        problems.add(sheet.place, f"two columns are called {name}. Rename one.")

    written = list(map(column_name, header))
    body = _real_responses(path, written, lines[2:], headers) if questions else lines[1:]
    for line, cells in body:
        if not any(map(tidy, cells)) or list(map(column_name, cells)) == written:
            continue
        if any(map(tidy, cells[len(header) :])):
            problems.add(
                f"{where}:{line}",
                f"has {len(cells)} cells, but the header has {len(header)}."
                " Put quotes round any cell that holds the separator.",
            )
            continue
        named = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        tidied = {n: cell.strip() if n == "audio" else tidy(cell) for n, cell in named.items() if n}
        sheet.rows.append(Row(f"{where}:{line}", None, tidied))
    return sheet


def _real_responses(path: Path, header: list[str], lines: Lines, headers: Headers) -> Lines:
    lines = [(line, cells) for line, cells in lines if not _is_for_importing(cells)]
    real = [
        (line, cells)
        for line, cells in lines
        if dict(zip(header, cells, strict=False)).get("status", "").casefold()
        not in _QUALTRICS_TRIALS
    ]
    if left_out := len(lines) - len(real):
        headers.notes.append(
            f"Left out {count(left_out, 'response')} of {path.name}, marked as previews, tests or"
            " spam."
        )
    return real


def _read_times(sheet: Sheet, headers: Headers, problems: Problems) -> None:
    """Times under other headers become `start` and `end`. Else the whole file is scored."""
    filled = {column for row in sheet.rows for column, cell in row.cells.items() if cell}
    times = time_columns(filled)
    for name, (column, unit) in times.items():
        if column == name != "duration":
            continue
        if unit is None:
            problems.add(
                sheet.place,
                f"{column} does not count seconds. Add start and end in seconds, or list it in the"
                " config's `ignore_columns` to score whole files.",
            )
            continue
        target = "start" if name == "start" else "end"
        headers.notes.append(f"The {target} of each utterance is from the column {column}.")
        for row in sheet.rows:
            cell = row.cells.pop(column)
            if unit != 1 and cell.casefold() not in MISSING:
                # In milliseconds, 1,200 and 1.200 are as likely thousands as decimals.
                plain = re.fullmatch(r"\d+(\.(?!\d{3}$)\d+)?", cell, re.ASCII)
                cell = f"{float(cell) * unit:.6f}" if plain else f"{cell} ms"
            row.cells[name] = cell
    if "duration" in times:
        for row in sheet.rows:
            start, duration = parse_time(row.get("start")), row.cells.pop("duration", "")
            if duration.casefold() not in MISSING:
                seconds = parse_time(duration)
                row.cells["end"] = duration if seconds is None else f"{(start or 0) + seconds:.6f}"


def _workbook_lines(
    path: Path, starts_table: Callable[[list[list[str]]], bool], chosen: Sequence[str]
) -> dict[str, Lines]:
    from earmark.corpus.workbooks import read_workbook  # openpyxl is slow to import

    found = {}
    for title, lines in read_workbook(path).items():
        rows = [cells for _, cells in lines[: _TITLE_LINES + 2]]
        starts = (n for n in range(len(rows)) if starts_table(rows[n : n + 3]))
        if (start := next(starts, None)) is not None:
            found[title] = lines[start:]
    named = set(map(column_name, chosen))
    found = {title: lines for title, lines in found.items() if column_name(title) in named} or found
    return found if len(found) > 1 else {"": next(iter(found.values()), [])}


def _text_lines(path: Path, starts_table: Callable[[list[list[str]]], bool]) -> Lines:
    text = read_text(path).split("\n")
    for skipped in range(min(len(text), _TITLE_LINES)):
        for delimiter in sorted(",;\t|", key=text[skipped].count, reverse=True):
            lines = (line + "\n" for line in islice(text, skipped, None))
            rows: list[list[str]] = []
            with suppress(csv.Error):
                rows.extend(
                    islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 3)
                )
            if starts_table(rows):
                return list(_parse(path, text[skipped:], skipped, delimiter))
    return []


def _parse(
    path: Path, text: list[str], skipped: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    # Strict, since an unclosed quote would otherwise swallow the rows after it.
    lines = (line.rstrip(" ") + "\n" for line in text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{path}:{line}: a quotation mark opens a cell here, but none ends it."
            ' Put the whole cell in quotes, and double ("") those inside it.'
        ) from None


def format_tsv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table for people and spreadsheets: no text cell runs as a formula, and None is empty."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.6f}"
        risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([header, *(map(cell, row) for row in rows)])
    return text.getvalue()


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, format_tsv(header, rows))
