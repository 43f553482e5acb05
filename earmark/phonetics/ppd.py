"""Perceived phonological deviation: the Wagner-Fischer distance for each phone of the target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from earmark.errors import UserError
from earmark.phonetics import english, french
from earmark.phonetics.annotations import without_annotations
from earmark.phonetics.costs import DEFAULT_COSTS, Costs, read_costs
from earmark.phonetics.lexicon import Lexicon, joined
from earmark.phonetics.phones import inventory
from earmark.phonetics.rules import Choice, Reading


class Step(NamedTuple):
    """`target` is None for an insertion, and `heard` is None for a deletion."""

    target: str | None
    heard: str | None
    cost: float


@dataclass(frozen=True)
class Alignment:
    steps: tuple[Step, ...]
    cost: float  # of all the steps
    worst: float  # the cost of a phone that was not heard at all

    @property
    def target(self) -> list[str]:
        return [step.target for step in self.steps if step.target]

    @property
    def score(self) -> float:
        """The cost for each phone of the target, and at most that of an empty answer."""
        return min(self.cost / len(self.target), self.worst)

    def costs_by_phone(self) -> list[tuple[float, float]]:
        """For each phone of the target: its own cost, and that of the sounds added after it.

        Sounds that were added before the first phone go with it too.
        """
        own, added = list[float](), [0.0] * len(self.target)
        for step in self.steps:
            if step.target:
                own.append(step.cost)
            else:
                added[max(len(own) - 1, 0)] += step.cost
        return list(zip(own, added, strict=True))


def load_costs(path: Path | None = None) -> Costs:
    """The costs in `path`, or the built-in ones."""
    return read_costs(Path(path or DEFAULT_COSTS))


def deviation(target: Sequence[str], heard: Sequence[str], costs: Costs) -> float:
    return align(target, heard, costs).score


def typed_ppd(target_text: str, heard_text: str, costs: Costs, language: str = "fr") -> float:
    return align_typed(target_text, heard_text, costs, language).score


def align(target: Sequence[str], heard: Sequence[str], costs: Costs) -> Alignment:
    if len(target) == 0:
        raise UserError("The target has no phones, so nothing can deviate from it. Give a prompt.")
    return _nearest(target, [(Reading(tuple(heard)),)], costs)


def align_typed(target_text: str, heard_text: str, costs: Costs, language: str = "fr") -> Alignment:
    """Align the target to whichever reading of the answer lies nearest.

    A French target takes its usual reading, and an English one any that the dictionary gives.
    """
    if language not in _READERS:
        raise UserError(
            f'Typed answers can be read in English or French, but the language is "{language}".'
            " Set `language` to en or fr, or work out the scores yourself and give them as ratings."
        )
    if missing := [phone for phone in inventory(language) if (phone, phone) not in costs.matrix]:
        raise UserError(
            f'The cost file lacks {" ".join(missing)}, which the language "{language}" has.'
            " List them in it, or correct `language`."
        )
    targets, answers = _READERS[language](without_annotations(target_text)[0], heard_text)
    if not all(targets):
        raise UserError(f'The target "{target_text}" has no sounds. Give the word as it is spelt.')
    alignments = [_nearest(target, answer, costs) for target in targets for answer in answers]
    return min(alignments, key=lambda alignment: (alignment.score, alignment.cost))


_Readings = tuple[list[tuple[str, ...]], list[list[Choice]]]  # the target's, and the answer's


def _read_french(target: str, heard: str) -> _Readings:
    return [french.read(target)], [french.choices(g) for g in _groupings(french.typed_words(heard))]


def _read_english(target: str, heard: str) -> _Readings:
    lexicon = Lexicon("en")

    def choices(word: str) -> list[Choice]:
        # "dont" is typed for "don't".
        spellings = [word, f"{word[:-1]}'{word[-1:]}", f"{word[:-2]}'{word[-2:]}"]
        known = next(filter(lexicon.knows, spellings), None)
        return [tuple(map(Reading, lexicon.pronounce(known)))] if known else english.choices(word)

    targets = joined([lexicon.pronounce(word) for word in english.typed_words(target)])
    groupings = _groupings(english.typed_words(heard))
    return targets, [[choice for word in words for choice in choices(word)] for words in groupings]


def _groupings(words: list[str]) -> list[list[str]]:
    """A space may part words ("pas tu") or only syllables ("ni an lo")."""
    return [words, ["".join(words)]] if len(words) > 1 else [words]


_READERS = {"en": _read_english, "fr": _read_french}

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
    return Alignment(tuple(reversed(steps)), total, costs.deletion)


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
