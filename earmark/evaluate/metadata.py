"""The sheet's other columns, read as numbers or as categories."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median

import numpy as np

from earmark.corpus.entries import MISSING, parse_number
from earmark.corpus.utterance import Utterance

_ID_NAME = re.compile(r"(.*[\W_])?(id|uuid|mrn|index|row)|id[\W_].*")
_MOST_CATEGORIES, _MOST_SUBGROUPS = 50, 6
_SPEAKERS_A_CODE = 4  # a number that so many speakers share may be a code, as for a site


@dataclass(frozen=True)
class Trait:
    column: str
    middle: float | None  # the speakers' median, for a column of numbers
    categories: tuple[str, ...]  # those that speakers share, the commonest first

    def measure(self, utterance: Utterance) -> list[float]:
        cell = _cell(utterance, self.column)
        measures = [float(cell == category) for category in self.categories]
        if self.middle is not None:
            measures.append(np.nan if (number := parse_number(cell)) is None else number)
        return measures

    def subgroup(self, utterance: Utterance) -> str:
        """Its category or its side of the median; empty if it has neither."""
        cell = _cell(utterance, self.column)
        if self.middle is None or 0 < len(self.categories) <= _MOST_SUBGROUPS:
            return cell if cell in self.categories[:_MOST_SUBGROUPS] else ""
        if (number := parse_number(cell)) is None:
            return ""
        return f"{'up to' if number <= self.middle else 'over'} {self.middle:g}"


def read_traits(utterances: list[Utterance]) -> tuple[list[Trait], list[str]]:
    """The columns that could predict a new speaker's rating, and those that are ids or constant."""
    columns = sorted({column for u in utterances for column in u.metadata})
    traits = {column: _trait(utterances, column) for column in columns}
    return list(filter(None, traits.values())), [c for c in columns if not traits[c]]


def _trait(utterances: list[Utterance], column: str) -> Trait | None:
    held = {(u.speaker, cell) for u in utterances if (cell := _cell(u, column))}
    speakers = Counter(cell for _, cell in sorted(held))
    if _ID_NAME.fullmatch(column.casefold()) or not speakers:
        return None
    if len(speakers) == 1 and all(_cell(u, column) for u in utterances):
        return None
    shared = tuple(cell for cell, number in speakers.most_common(_MOST_CATEGORIES) if number > 1)
    numbers = [number for _, cell in held if (number := parse_number(cell)) is not None]
    if len(numbers) < 0.9 * len(held):
        return Trait(column, None, shared) if shared else None
    one_a_row = len(speakers) == len(utterances) > len({u.speaker for u in utterances})
    if one_a_row and all(number.is_integer() for number in numbers):
        return None
    are_codes = len(held) >= _SPEAKERS_A_CODE * len(speakers)
    return Trait(column, median(numbers), shared if are_codes else ())


def _cell(utterance: Utterance, column: str) -> str:
    cell = " ".join(utterance.metadata.get(column, "").casefold().split())
    return "" if cell in MISSING else cell
