"""The predictions table: what each system said of speech that it had not heard."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.corpus.entries import parse_number
from earmark.corpus.sheets import read_sheet, write_tsv
from earmark.errors import Problems
from earmark.ratings.table import Level

PREDICTIONS = "predictions.tsv"


class Prediction(NamedTuple):
    """Ids are as in the ratings table."""

    id: str
    level: Level
    scale: str
    system: str
    fold: int
    value: float
    fallback: bool


class Interval(NamedTuple):
    """Where a system said that the rating of an utterance or a sitting would lie."""

    id: str
    level: Level
    scale: str
    system: str
    low: float
    high: float


class Line(NamedTuple):
    """A row of one system's predictions.tsv, with the user's own names."""

    utt: str
    speaker: str
    fold: int | None
    rating: float | None
    prediction: float | None
    scale: str  # empty if the file has no such column


def write_lines(path: Path, lines: Sequence[Line]) -> None:
    """Five columns, and `scale` only if there are several."""
    width = len(Line._fields) - (len({line.scale for line in lines}) < 2)
    write_tsv(path, Line._fields[:width], (line[:width] for line in lines))


def read_lines(path: Path) -> list[Line]:
    """From any tool, so only `utt` and `prediction` must be there."""
    problems, lines, seen = Problems(), [], set()
    for row in read_sheet(path, problems, ("utt", "prediction")).rows:
        utt, speaker, scale = (_as_written(row.get(key)) for key in ("utt", "speaker", "scale"))
        fold, rating, value = (parse_number(row.get(k)) for k in ("fold", "rating", "prediction"))
        if value is None and row.get("prediction"):
            cure = "Write a number, or leave the cell empty."
            problems.add(row.place, f'prediction is "{row.get("prediction")}". {cure}')
        if row.get("fold") and (fold is None or not fold.is_integer()):
            problems.add(row.place, f'fold is "{row.get("fold")}". Number the folds from 1.')
        if (utt, speaker, scale) in seen:
            problems.add(row.place, f"{utt} has a prediction already. Keep one system in a table.")
        seen.add((utt, speaker, scale))
        lines.append(Line(utt, speaker, None if fold is None else int(fold), rating, value, scale))
    problems.raise_if_any()
    return lines


def _as_written(cell: str) -> str:
    """Without the quote that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell
