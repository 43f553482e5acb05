"""The sheet's other columns, read as numbers or as categories."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from earmark.corpus.entries import MISSING, parse_number
from earmark.corpus.utterance import Utterance
from earmark.ratings.table import Ratings, sitting_id

_ID_NAME = re.compile(
    r"(.*[\W_])?(id|uuid|mrn|index|row)|id[\W_].*|initials"
    r"|(sur|first|last|full|given|family|patient|speaker|participant|child)?[\W_]?name"
)
_RATING_WORD = r"scores?|ratings?|rated|consensus"
_SUMMARY_NAME = re.compile(r"(mean|average|avg|median|min(imum)?|max(imum)?|sum|total|[\W\d_])+")
_NEARLY_ALL = 0.95
_RESTATING_R = 0.8  # for a column that is also named like the ratings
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


@dataclass(frozen=True)
class Traits:
    usable: list[Trait]  # they could predict a new speaker's rating
    skipped: list[str]  # ids, free text and constants
    restating: list[str]


def read_traits(speech: list[Utterance], ratings: Ratings) -> Traits:
    columns = sorted({column for u in speech for column in u.metadata})
    traits = {column: _trait(speech, column) for column in columns}
    found = [trait for trait in traits.values() if trait]
    scales = sorted({row.scale for row in ratings.rows}) if found else []
    summaries = {scale: _summaries(speech, ratings, scale) for scale in scales}
    restating = [t.column for t in found if _restates(t, speech, summaries)]
    usable = [trait for trait in found if trait.column not in restating]
    return Traits(usable, [column for column in columns if not traits[column]], restating)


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


def _restates(trait: Trait, speech: list[Utterance], summaries: dict[str, np.ndarray]) -> bool:
    """It equals a summary of the ratings, or it follows one closely and is named like them.

    Following them is not enough by itself, since that is what a confound does.
    """
    measures, name = np.array([trait.measure(u) for u in speech]), trait.column.casefold()
    cells = [_cell(u, trait.column).replace(",", ".") for u in speech]
    rounding = 0.501 * 10.0 ** -min(max(len(c.partition(".")[2]) for c in cells), 6)
    for scale, table in summaries.items():
        words = f"{_RATING_WORD}|{re.escape(scale.casefold())}"
        named = re.search(rf"(?<![a-z])({words})(?![a-z])", name) or _SUMMARY_NAME.fullmatch(name)
        for summary in table:
            known = np.isfinite(summary) & np.isfinite(measures).all(axis=1)
            values, rated = measures[known], summary[known]
            if len(rated) < 3 or np.ptp(rated) < 1e-9:
                continue
            equal = trait.middle is not None and (
                np.mean(abs(values[:, -1] - rated) <= rounding) >= _NEARLY_ALL
                # A code such as 1 and 2 for two sites can match a rating by accident.
                and len(np.unique(values[:, -1])) > 2
            )
            if equal or (named and _fit(values, rated, speech, known) >= _RESTATING_R):
                return True
    return False


def _fit(
    values: np.ndarray, rated: np.ndarray, speech: list[Utterance], known: np.ndarray
) -> float:
    """The adjusted R of a least-squares fit, counted in speakers."""
    values, rated = values - values.mean(axis=0), rated - rated.mean()
    slopes, _, dims, _ = np.linalg.lstsq(values, rated)
    left = np.sum((rated - values @ slopes) ** 2) / (rated @ rated)
    speakers = len({speech[row].speaker for row in np.flatnonzero(known)})
    return np.sqrt(max(1 - left * (speakers - 1) / max(speakers - 1 - dims, 1e-9), 0))


def _summaries(speech: list[Utterance], ratings: Ratings, scale: str) -> np.ndarray:
    """[summaries, utterances]: what a sheet may have worked out from one scale's ratings."""
    passes = defaultdict(list)
    for row in ratings.rows:
        if row.scale == scale:
            passes[row.level, row.id].append(row.value)
    by_rater = ratings.by_rater(scale, speech)
    given = [list(by_rater.get(u.id, {}).values()) for u in speech]
    each_pass = [passes["utterance", u.id] or passes["sitting", sitting_id(u)] for u in speech]
    rows = [*_statistics(given), *(_statistics(each_pass) if each_pass != given else ())]
    for keys in ([u.sitting for u in speech], [u.speaker for u in speech]):
        rows += _pooled(rows[0], keys)
    return np.array(rows)


def _statistics(lists: list[list[float]]) -> Iterator[np.ndarray]:
    width = max(1, *map(len, lists))
    table = np.array([each + [np.nan] * (width - len(each)) for each in lists])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of nothing
        mean, low, high = np.nanmean(table, 1), np.nanmin(table, 1), np.nanmax(table, 1)
        total, spreads = np.nansum(table, 1), [np.nanstd(table, 1, ddof=d) for d in (0, 1)]
        return iter(
            [mean, np.nanmedian(table, 1), low, high, high - low, total + 0 * mean, *spreads]
        )


def _pooled(means: np.ndarray, keys: Sequence[Hashable]) -> list[np.ndarray]:
    groups: dict[Hashable, list[float]] = {key: [] for key in keys}
    for key, mean in zip(keys, means.tolist(), strict=True):
        groups[key] += [mean] * (mean == mean)
    place = {key: row for row, key in enumerate(groups)}
    rows = [place[key] for key in keys]
    return [each[rows] for each in _statistics(list(groups.values()))]


def _cell(utterance: Utterance, column: str) -> str:
    cell = " ".join(utterance.metadata.get(column, "").casefold().split())
    return "" if cell in MISSING else cell
