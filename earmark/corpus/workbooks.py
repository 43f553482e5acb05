"""The cells of an XLSX workbook, as text that says what the spreadsheet shows."""

import io
import re
import warnings
from collections import defaultdict
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import openpyxl

from earmark.corpus.rows import Lines, Uncalculated
from earmark.errors import UserError

_STYLES = "xl/styles.xml"
_LITERAL = r'"[^"]*"|\\.'
_NUMBER_FORMAT = re.compile(
    rf"(?P<before>(?:{_LITERAL}|[A-Z_-])*)[#,]*(?P<whole>0*)(?:\.(?P<decimals>0*)#*)?"
    rf"(?:\\? )?(?P<percent>%?)(?:{_LITERAL})*"
)


def read_workbook(path: Path) -> dict[str, Lines]:
    """The rows that hold anything, by worksheet."""
    try:
        data = _without_looks(path)
        with warnings.catch_warnings(action="ignore"):  # about features that it does not support
            values, formulas = (
                openpyxl.load_workbook(data, data_only=data_only, keep_links=False)
                for data_only in (True, False)
            )
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise UserError(
            f"{path}: not a readable XLSX workbook. Save it as XLSX or CSV, with no password."
        ) from error
    return {sheet.title: _lines(sheet, formulas[sheet.title]) for sheet in values.worksheets}


def _without_looks(path: Path) -> io.BytesIO:
    """Of the styles, only number formats say what a cell shows. openpyxl rejects many others."""
    data = io.BytesIO()
    with ZipFile(path) as book, ZipFile(data, "w") as copy:
        for name in book.namelist():
            copy.writestr(
                name, _number_formats(book.read(name)) if name == _STYLES else book.read(name)
            )
    return data


def _number_formats(styles: bytes) -> bytes:
    old = ElementTree.fromstring(styles)
    new = ElementTree.fromstring("<styleSheet><borders><border/></borders><cellXfs/></styleSheet>")
    new.extend(old.findall("{*}numFmts"))
    for style in old.iterfind("{*}cellXfs/{*}xf"):
        ElementTree.SubElement(new[1], "xf", numFmtId=style.get("numFmtId", "0"))
    dxfs = ElementTree.SubElement(new, "dxfs")  # conditional formats refer to them by number
    dxfs.extend(ElementTree.Element("dxf") for _ in old.iterfind("{*}dxfs/{*}dxf"))
    return ElementTree.tostring(new)


def _lines(sheet: Any, formulas: Any) -> Lines:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    # Every public way through the cells also makes the empty ones, which may be billions.
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None:
            rows[row][column] = _shown(cell.value, cell.number_format)
        elif cell.data_type == "n" and (formula := formulas.cell(row, column).value) is not None:
            rows[row][column] = Uncalculated(getattr(formula, "text", formula))
    for merged in sheet.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col):
            for row in range(merged.min_row, merged.max_row + 1):
                if row in rows:
                    rows[row][merged.min_col] = text
    return [
        (row, [cells.get(column, "") for column in range(1, max(cells) + 1)])
        for row, cells in sorted(rows.items())
    ]


def _shown(value: Any, number_format: str) -> str:
    """With the zeros, prefix and percent sign of its format, but never rounded by it."""
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, bool | str | time | timedelta) or not isinstance(value, int | float):
        return str(value)
    form = _NUMBER_FORMAT.fullmatch(number_format.partition(";")[0])
    parts = form.groupdict("") if form else defaultdict(str)
    digits = f"{value * 100 if parts['percent'] else value:.15g}"
    if "e" in digits:
        return str(value)
    whole, _, decimals = digits.partition(".")
    decimals = decimals.ljust(len(parts["decimals"]), "0")
    before = re.sub(r'["\\]', "", parts["before"])
    point = "." * bool(decimals)
    return f"{before}{whole.zfill(len(parts['whole']))}{point}{decimals}{parts['percent']}"
