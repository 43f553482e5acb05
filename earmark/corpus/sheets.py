"""Sheets: delimited text or XLSX, with one row an utterance."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, is_zipfile

from earmark.corpus.rows import Listing, Row, column_name, find_file, tidy
from earmark.errors import Problems, UserError
from earmark.store.atomic import write_text
from earmark.store.text import read_text

REQUIRED = ("audio", "speaker")
_TITLE_LINES = 50

Lines = list[tuple[int, list[str]]]


def read_sheet(path: Path, problems: Problems, required: Sequence[str] = REQUIRED) -> Listing:
    lines = _workbook_lines(path, required) if is_zipfile(path) else _text_lines(path, required)
    start = _header_index((cells for _, cells in lines), required)
    if start is None:
        raise UserError(
            f"{path}:1: found no header row with the columns {' and '.join(required)}."
            " Name the columns so, and save the sheet as CSV, TSV or XLSX."
        )
    header_line, header = lines[start][0], [column_name(cell) for cell in lines[start][1]]
    for name in sorted({name for name in header if name and header.count(name) > 1}):
        problems.add(f"{path}:{header_line}", f"two columns are called {name}. Rename one.")

    rows = []
    for line, cells in lines[start + 1 :]:
        if not any(map(tidy, cells)) or [column_name(cell) for cell in cells] == header:
            continue
        if any(map(tidy, cells[len(header) :])):
            problems.add(
                f"{path}:{line}",
                f"has {len(cells)} cells, but the header has {len(header)}."
                " Put quotes round any cell that holds the separator.",
            )
            continue
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        written = named.pop("audio", "").strip()
        audio = find_file(written, [path.parent]) if written else None
        tidied = {name: tidy(named.get(name, "")) for name in header if name not in ("", "audio")}
        rows.append(Row(f"{path}:{line}", audio, tidied))
    return Listing(rows, [path])


def _header_index(lines: Iterable[list[str]], required: Sequence[str]) -> int | None:
    for index, cells in enumerate(islice(lines, _TITLE_LINES)):
        if set(required) <= set(map(column_name, cells)):
            return index
    return None


def _text_lines(path: Path, required: Sequence[str]) -> Lines:
    text = read_text(path).split("\n")
    for skipped, line in enumerate(text[:_TITLE_LINES]):
        for delimiter in ",;\t|":
            header = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            if _header_index(header, required) is not None:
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


def _workbook_lines(path: Path, required: Sequence[str]) -> Lines:
    import openpyxl  # slow to import

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not support
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=data_only)
                for data_only in (True, False)
            )
    except (BadZipFile, KeyError, OSError, ValueError):
        raise UserError(f"{path}: not an XLSX workbook. Save it as XLSX or CSV.") from None

    found = {}
    for sheet in values.worksheets:
        pairs = zip(sheet.iter_rows(), formulas[sheet.title].iter_rows(), strict=True)
        rows = [list(map(_cell_text, *pair)) for pair in pairs]
        if _header_index(rows, required) is not None:
            found[sheet.title] = list(enumerate(rows, start=1))
    if len(found) > 1:
        raise UserError(
            f"{path}: the worksheets {' and '.join(found)} each list recordings. Keep one."
        )
    return next(iter(found.values()), [])


def _cell_text(cell: Any, formula: Any) -> str:
    # A formula that was never calculated must not pass for an empty cell.
    value = formula.value if cell.value is None and cell.data_type == "n" else cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # shown as 007
    return "" if value is None else str(value)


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
