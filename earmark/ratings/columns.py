"""Ratings, from score columns or from what listeners typed."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from earmark.config import Scale
from earmark.corpus.entries import MISSING, is_rating, parse_number
from earmark.corpus.rows import Row
from earmark.errors import Problems, UserError

NOT_HEARD = "n/a"
_SUMMARY = re.compile(r"mean|avg|average|moy|moyenne|median|sd|std|total|sum|min|max|n|count")
_ENOUGH_TO_JUDGE = 10  # words

Ratings = dict[str, float]


def read_ratings(
    rows: list[Row], scale: Scale, costs: Path | None, problems: Problems
) -> list[Ratings]:
    """Each row's ratings, by rater."""
    filled = {c: row for row in reversed(rows) for c, v in row.cells.items() if v and is_rating(c)}
    scores = sorted(column for column in filled if column.startswith("score"))
    heard = sorted(column for column in filled if column.startswith("heard"))
    if scores and heard:
        problems.add(
            filled[scores[0]].place_of(scores[0]),
            f"{scores[0]} and {heard[0]} are both filled in. Keep scores or listeners' answers.",
        )
    elif heard:
        return _from_answers(rows, heard, costs, problems)
    for column in scores:
        if _SUMMARY.fullmatch(_rater(column)):
            problems.add(
                filled[column].place_of(column),
                f"{column} would count as one more rater. Rename it to {_rater(column)}_score.",
            )
    return [_from_scores(row, scores, scale, problems) for row in rows]


def _rater(column: str) -> str:
    return column[len("score") :].lstrip("_") or column


def _from_scores(row: Row, columns: list[str], scale: Scale, problems: Problems) -> Ratings:
    ratings = {}
    cure = f"Use {scale.low:g} to {scale.high:g}, or leave the cell empty."
    for column in columns:
        if (cell := row.get(column)).casefold() in MISSING:
            continue
        score = parse_number(cell)
        if score is None:
            problems.add(row.place_of(column), f'{column} is "{cell}", not a number. {cure}')
        elif not scale.low <= score <= scale.high:
            problems.add(
                row.place_of(column),
                f"{column} is {cell}, outside the scale. {cure} The config sets the scale.",
            )
        else:
            ratings[_rater(column)] = score
    if "score" in ratings and len(ratings) > 1:
        given, mean = ratings.pop("score"), fmean(ratings.values())
        if abs(given - mean) > 0.051:
            problems.add(
                row.place_of("score"),
                f"score is {given:g}, but the raters' mean is {mean:.2f}."
                " Rename the score column, or those of the raters, to say which is the target.",
            )
    return ratings


def _from_answers(
    rows: list[Row], columns: list[str], costs_file: Path | None, problems: Problems
) -> list[Ratings]:
    from earmark.phonetics.ppd import load_costs, typed_ppd

    _refuse_unheard_blanks(rows, columns, problems)
    costs = load_costs(costs_file)
    ratings: list[Ratings] = []
    for row in rows:
        ratings.append({})
        if not row.get("text"):
            problems.add(row.place, "text is empty, but PPD needs the prompt. Fill it in.")
            continue
        for column in columns:
            if row.get(column).casefold() != NOT_HEARD:
                try:
                    ratings[-1][_rater(column)] = typed_ppd(row.get("text"), row.get(column), costs)
                except UserError as error:
                    problems.add(row.place_of(column), f"{column}: {error}")
    return ratings


def _refuse_unheard_blanks(rows: list[Row], columns: list[str], problems: Problems) -> None:
    """A blank scores 5, which would be badly wrong for a listener who never heard the word."""
    sittings = defaultdict(list)
    for row in rows:
        sittings[row.get("speaker"), row.get("visit")].append(row)
    for column in columns:
        groups = [(f"{key[0]}'s words", group, 1.0) for key, group in sittings.items()]
        for words, group, share in [("all words", rows, 0.5), *groups]:
            blank = [row for row in group if not row.get(column)]
            if len(group) >= _ENOUGH_TO_JUDGE and len(blank) >= share * len(group):
                problems.add(
                    blank[0].place,
                    f"{column} is empty for {len(blank) / len(group):.0%} of {words}. Write ? where"
                    f" nothing was understood, which scores 5, and {NOT_HEARD} where this listener"
                    " did not hear the word.",
                )
                if group is rows:
                    break
