"""The ratings table: who gave which value to what, apart from the speech itself."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, median
from typing import Literal, NamedTuple, cast

from earmark.corpus.utterance import Utterance
from earmark.store.atomic import write_text

RATINGS = "ratings.tsv"

Level = Literal["sitting", "utterance", "word", "phone"]
Targets = Mapping[str, float]  # by utterance id: the raters' mean on one scale. Unrated: absent.
Position = tuple[int, ...]  # in a prompt: (word,) or (word, phone), counted from 1
CONSENSUS: dict[str, Callable[[Iterable[float]], float]] = {"mean": fmean, "median": median}
PARTS: tuple[Level, ...] = ("word", "phone")


class Rating(NamedTuple):
    """A word's id is its utterance's and its number, parted by a space. A phone's adds its own."""

    id: str
    level: Level
    scale: str
    rater: str
    value: float


@dataclass(frozen=True)
class Ratings:
    """Rows that differ only in their value are one rater's repeated passes."""

    rows: list[Rating]

    def by_rater(self, scale: str, speech: Iterable[Utterance]) -> dict[str, dict[str, float]]:
        """For each rated utterance, each rater's mean: of its own ratings, or its sitting's."""
        found = {
            u.id: self._passes.get((scale, "utterance", u.id))
            or self._passes.get((scale, "sitting", sitting_id(u)))
            for u in speech
        }
        return {
            id: {rater: fmean(values) for rater, values in passes.items()}
            for id, passes in found.items()
            if passes
        }

    def targets(
        self, scale: str, speech: Iterable[Utterance], consensus: str = "mean"
    ) -> dict[str, float]:
        agreed = CONSENSUS[consensus]
        return {id: agreed(given.values()) for id, given in self.by_rater(scale, speech).items()}

    def parts_by_rater(self, scale: str, level: Level) -> dict[str, dict[str, float]]:
        """For each rated word or phone, each rater's mean."""
        passes = _passes(row for row in self.rows if row.level == level and row.scale == scale)
        return {
            id: {rater: sum(values) / len(values) for rater, values in given.items()}
            for (_, _, id), given in passes.items()
        }

    def part_targets(self, scale: str) -> dict[str, dict[Position, float]]:
        """The raters' mean for each rated word and phone, by the id of its utterance."""
        return self._part_targets.get(scale, {})

    @cached_property
    def _part_targets(self) -> dict[str, dict[str, dict[Position, float]]]:
        targets: dict[str, dict[str, dict[Position, float]]] = defaultdict(dict)
        for (scale, level, id), given in _passes(r for r in self.rows if r.level in PARTS).items():
            utterance, position = split_id(id, level)
            mean = fmean([sum(values) / len(values) for values in given.values()])
            targets[scale].setdefault(utterance, {})[position] = mean
        return targets

    @cached_property
    def _passes(self) -> dict[tuple[str, Level, str], dict[str, list[float]]]:
        return _passes(row for row in self.rows if row.level not in PARTS)

    def write(self, path: Path) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            [Rating._fields, *self.rows]
        )
        write_text(path, text.getvalue())

    @staticmethod
    def read(path: Path) -> "Ratings":
        with path.open(encoding="utf-8", newline="") as file:
            _, *rows = csv.reader(file, delimiter="\t")
        return Ratings([Rating(i, cast(Level, at), s, r, float(v)) for i, at, s, r, v in rows])


def _passes(rows: Iterable[Rating]) -> dict[tuple[str, Level, str], dict[str, list[float]]]:
    passes: dict[tuple[str, Level, str], dict[str, list[float]]] = defaultdict(dict)
    for id, level, scale, rater, value in rows:
        passes[scale, level, id].setdefault(rater, []).append(value)
    return dict(passes)


def part_id(utterance: str, position: Position) -> str:
    return " ".join([utterance, *map(str, position)])


def split_id(id: str, level: Level) -> tuple[str, Position]:
    """What is rated as a whole, and the place of a word or phone in it."""
    whole, *numbers = id.rsplit(" ", PARTS.index(level) + 1 if level in PARTS else 0)
    return whole, tuple(map(int, numbers))


def sitting_id(utterance: Utterance) -> str:
    return " ".join(utterance.sitting).rstrip()


def speaker_scores(speech: Iterable[Utterance], targets: Targets) -> dict[str, float]:
    """The mean target of each speaker who has one."""
    scores = defaultdict(list)
    for utterance in speech:
        if utterance.id in targets:
            scores[utterance.speaker].append(targets[utterance.id])
    return {speaker: fmean(values) for speaker, values in scores.items()}
