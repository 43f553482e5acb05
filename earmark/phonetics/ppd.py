"""Perceived phonological deviation: the Wagner-Fischer distance for each phone of the target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from earmark.errors import UserError
from earmark.phonetics import french
from earmark.phonetics.costs import DEFAULT_COSTS, Costs, read_costs
from earmark.phonetics.french import Choice, Reading


class Step(NamedTuple):
    """`target` is None for an insertion, and `heard` is None for a deletion."""

    target: str | None
    heard: str | None
    cost: float


@dataclass(frozen=True)
class Alignment:
    steps: tuple[Step, ...]
    cost: float  # of all the steps
    score: float  # for each phone of the target, and at most that of an empty answer


def load_costs(path: Path | None = None) -> Costs:
    """The costs in `path`, or the built-in ones."""
    return read_costs(Path(path or DEFAULT_COSTS))


def deviation(target: Sequence[str], heard: Sequence[str], costs: Costs) -> float:
    return align(target, heard, costs).score


def typed_ppd(target_text: str, heard_text: str, costs: Costs) -> float:
    return align_typed(target_text, heard_text, costs).score


def align(target: Sequence[str], heard: Sequence[str], costs: Costs) -> Alignment:
    if len(target) == 0:
        raise UserError("The target has no phones, so nothing can deviate from it. Give a prompt.")
    return _nearest(target, [(Reading(tuple(heard)),)], costs)


def align_typed(target_text: str, heard_text: str, costs: Costs) -> Alignment:
    """Align the target's usual reading to whichever reading of the answer lies nearest."""
    target = french.read(target_text)
    if not target:
        raise UserError(f'The target "{target_text}" has no sounds. Give the word as it is spelt.')
    words = french.typed_words(heard_text)
    # A space may part words ("pas tu") or only syllables ("ni an lo").
    groupings = [words, ["".join(words)]] if len(words) > 1 else [words]
    alignments = [_nearest(target, french.choices(grouping), costs) for grouping in groupings]
    return min(alignments, key=lambda alignment: alignment.cost)


# A cell of the Wagner-Fischer table: the cost so far, the last step, and the cell before it.
_Cell = tuple[float, tuple[str | None, str | None, float] | None, "_Cell | None"]
_cost_of = itemgetter(0)


def _nearest(target: Sequence[str], heard: list[Choice], costs: Costs) -> Alignment:
    """Wagner-Fischer over all the readings at once: after each choice, a cell keeps its best."""
    row: list[_Cell] = [(0.0, None, None)]
    for phone in target:
        row.append((row[-1][0] + costs.deletion, (phone, None, costs.deletion), row[-1]))
    for choice in heard:
        rows = [_advance(row, target, reading, costs) for reading in choice]
        row = [min(cells, key=_cost_of) for cells in zip(*rows, strict=True)]

    steps = []
    total, step, previous = row[-1]
    while step and previous:
        steps.append(Step(*step))
        _, step, previous = previous
    return Alignment(tuple(reversed(steps)), total, min(total / len(target), costs.deletion))


def _advance(
    row: list[_Cell], target: Sequence[str], reading: Reading, costs: Costs
) -> list[_Cell]:
    """The row after a reading's phones. Cell i has used up the target's first i phones."""
    insertion = math.inf if reading.rare else costs.insertion
    for heard in reading.phones:
        above, row = row, [(row[0][0] + insertion, (None, heard, insertion), row[0])]
        for i, phone in enumerate(target):
            change = costs.substitution(phone, heard)
            change = math.inf if change and reading.rare else change
            candidates: tuple[_Cell, ...] = (
                (above[i][0] + change, (phone, heard, change), above[i]),
                (row[i][0] + costs.deletion, (phone, None, costs.deletion), row[i]),
                (above[i + 1][0] + insertion, (None, heard, insertion), above[i + 1]),
            )
            row.append(min(candidates, key=_cost_of))
    return row
