"""Columns that say the ratings again, and columns that may be one more rater."""

import re
from collections.abc import Callable, Collection
from itertools import pairwise
from statistics import StatisticsError, correlation, fmean, median, pstdev, stdev, variance

from earmark.config.ratings import Scale, Sheets
from earmark.corpus.entries import MISSING, parse_number
from earmark.corpus.rows import KNOWN, Row, is_broken, words_in
from earmark.errors import Problems
from earmark.ratings.columns import (
    BESIDE_SUMMARY,
    LONG,
    NOT_RATERS,
    RATER_WORDS,
    SCORE_WORDS,
    SUMMARY_WORDS,
    Layout,
    filled_columns,
    is_named,
    share_on_scale,
)

_DEGREES = frozenset(
    words_in("normal none borderline slight mild moderate marked severe profound to")
)
_ENOUGH_TO_COMPARE = 8

Rated = list[tuple[Row, list[float]]]  # rows, each with its ratings on one scale


def mean_columns(
    layout: Layout,
    by_row: dict[tuple[Scale, int], dict[str, float]],
    rows: dict[int, Row],
    config: Sheets,
    problems: Problems,
) -> set[str]:
    """A bare `score` beside raters is their mean, unless pandas made score.1 of its twin."""
    bare = {
        column
        for column, meaning in layout.ratings.items()
        if not meaning.rater
        and f"{column}.1" not in layout.ratings
        and not (config.raters != ("*",) and is_named(config, column))
    }
    for (_, row_id), values in by_row.items():
        for column in sorted(bare & set(values)) if len(values) > 1 else []:
            mean = fmean(value for other, value in values.items() if other != column)
            if abs(values[column] - mean) > 0.051:
                problems.add(
                    rows[row_id].place_of(column),
                    f"{column} is {values[column]:g}, but the raters' mean is {mean:.2f}."
                    " In the config, list it in `raters` if it is one, or else list it or the"
                    " raters in `ignore_columns`.",
                )
    return bare


def review_columns(
    rows: list[Row],
    layout: Layout,
    scales: list[Rated],
    place: str,
    config: Sheets,
    problems: Problems,
) -> list[str]:
    """The other columns that restate the ratings. One that may be a rater is refused."""
    for column in layout.summaries:
        if not scales and config.ratings:
            continue  # it summarises another sheet
        if not any(_equals_a_statistic(column, rated) for rated in scales):
            problems.add(
                place,
                f"{column} would count as one more rater, yet does not summarise the"
                " others. In the config, list it in `ignore_columns` or in `raters`.",
            )
    raters = {meaning.rater for meaning in layout.ratings.values()}
    ignored = []
    for column in filled_columns(rows):
        if column in (*KNOWN, *LONG, *layout.columns):
            continue
        if any(restates(column, rated, raters, config) for rated in scales):
            ignored.append(column)
        elif layout.heard:
            continue
        elif any(
            _may_be_a_rater(column, rows, rated, config)
            for rated in scales or [[]] * (not config.ratings)
        ):
            problems.add(
                place,
                f"{column} may hold ratings. In the config, list it in `raters` if it does."
                " If not, give it another name in `columns`, or list it in `ignore_columns`.",
            )
    return ignored


def _equals_a_statistic(column: str, rated: Rated, averages_only: bool = False) -> bool:
    """Whether every cell is one statistic of its row's ratings, as far as it is written out."""
    statistics: list[Callable[[list[float]], float]] = [fmean, median]
    if not averages_only:
        statistics += [min, max, sum, len, stdev, pstdev, variance, lambda v: max(v) - min(v)]

    def equal(cell: str, statistic: Callable[[list[float]], float], values: list[float]) -> bool:
        decimals = len(re.split("[.,]", cell + ".")[1]) if not averages_only else 1
        try:
            exact = statistic(values)
        except StatisticsError:  # the spread of one rating
            exact = 0
        number = parse_number(cell.rstrip("% "))
        return number is not None and abs(number - exact) <= 0.51 * 10.0 ** -min(decimals, 2)

    cells = [(row.get(column), values) for row, values in rated]
    cells = [(c, v) for c, v in cells if c.casefold() not in MISSING and not is_broken(c)]
    return any(all(equal(c, statistic, v) for c, v in cells) for statistic in statistics)


def restates(column: str, rated: Rated, raters: Collection[str], config: Sheets) -> bool:
    """Whether a column only says the ratings again, which the audit would take for a confound."""
    words = set(words_in(column))
    rating_words = SCORE_WORDS.union(*(words_in(scale.name) for scale in config.scales))
    only_summary = words & SUMMARY_WORDS and words <= SUMMARY_WORDS | BESIDE_SUMMARY | rating_words
    if only_summary and words - {"class", "category", "band", "label"}:
        return True
    if any(column == f"{word}_{rater}" for word in words & NOT_RATERS for rater in raters):
        return True  # the same raters on a scale that is not in this run
    cells = {row.get(column) for row, _ in rated} - {""}
    if len(cells) > 2 and all(_DEGREES.issuperset(words_in(cell) or "?") for cell in cells):
        means: dict[str, list[float]] = {cell: [] for cell in cells}
        for row, values in rated:
            means.get(row.get(column), []).append(fmean(values))
        spans = sorted((min(each), max(each)) for each in means.values())
        return all(below[1] <= above[0] for below, above in pairwise(spans))
    r = abs(_correlation(column, rated) or 0)
    if words & (SUMMARY_WORDS | rating_words) and r > 0.995:
        return True
    return len(cells) > 2 and r > 0.9 and _equals_a_statistic(column, rated, averages_only=True)


def _may_be_a_rater(column: str, rows: list[Row], rated: Rated, config: Sheets) -> bool:
    """Named after the scale or a rater, on the scale, and not shown to be something else."""
    hints = ["score", "rating", *RATER_WORDS, *("_".join(words_in(s.name)) for s in config.scales)]
    name = "_".join(words_in(column))
    if not any(hint in name for hint in hints) or name in ("rater", "scorer"):
        return False
    r = _correlation(column, rated)
    return (r is None or abs(r) > 0.4) and share_on_scale(rows, column, config) >= 0.8


def _correlation(column: str, rated: Rated) -> float | None:
    """With the rows' mean ratings. None where too few rows have both."""
    numbers = ((parse_number(row.get(column).rstrip("% ")), values) for row, values in rated)
    pairs = [(number, fmean(values)) for number, values in numbers if number is not None]
    if len(pairs) < min(_ENOUGH_TO_COMPARE, max(len(rated), 3)):
        return None
    try:
        return correlation(*zip(*pairs, strict=True))
    except StatisticsError:
        return 0.0
