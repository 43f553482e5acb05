"""Ratings as numbers: from what raters wrote, or from what listeners typed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from earmark.config.ratings import Scale
from earmark.corpus.entries import MISSING, broken_cells, parse_number
from earmark.corpus.rows import Row, words_in
from earmark.errors import Problems, UserError
from earmark.wording import listed

if TYPE_CHECKING:
    from earmark.config import Config
    from earmark.phonetics.ppd import Alignment

NOT_HEARD = "n/a"
_ENOUGH_TO_JUDGE = 10  # words
_WORDS = r"[^\W\d]{2}[^\d()]*?"
_CODED = re.compile(  # as forms show a choice: "2 - Moderate", "Moderate (2)"
    rf"(?P<first>\d+) ?[-–=:,.)(] ?(?P<after>{_WORDS})\)?|(?P<before>{_WORDS}) ?\((?P<last>\d+)\)"
)


def is_missing_code(cell: str, missing: Sequence[str]) -> bool:
    number = parse_number(cell)
    return any(
        code.casefold() == cell.casefold() or (number is not None and number == parse_number(code))
        for code in missing
    )


def parse_rating(cell: str, scale: Scale, missing: Sequence[str] = ()) -> float | None:
    """None for a missing rating. The error completes a sentence that starts with the column."""
    if not cell or (missing and is_missing_code(cell, missing)):
        return None
    if (value := _label_value(cell, scale)) is not None:
        return value
    if cell.casefold() in (*MISSING, "."):
        return None
    value = parse_number(cell)
    if value is None and cell.endswith("%") and (scale.low, scale.high) in ((0, 1), (0, 100)):
        percent = parse_number(cell.rstrip("% "))
        value = None if percent is None else percent / (100 / scale.high)
    elif value is None and (coded := _CODED.fullmatch(cell)):
        value = _label_value(coded["after"] or coded["before"], scale)
        value = value if scale.labels else float(coded["first"] or coded["last"])

    cure = f"Use {scale.low:g} to {scale.high:g}, or leave the cell empty."
    if value is None and scale.labels:
        raise UserError(
            f'is "{cell}", not a number or one of {listed(scale.labels)}. Correct it, or add it to'
            " the config's `labels` or `missing`."
        )
    if value is None:
        raise UserError(
            f'is "{cell}", not a number. {cure} In the config, `labels` gives words their values,'
            " and `ignore_columns` drops a column."
        )
    if not scale.low <= value <= scale.high:
        raise UserError(
            f"is {cell}, outside the scale. {cure} The config sets the scale, and lists codes for"
            " no rating in `missing`."
        )
    return value


def _label_value(cell: str, scale: Scale) -> float | None:
    for label, value in scale.label_values.items():
        if label.casefold() == cell.casefold():
            return value
    if not scale.labels or not re.fullmatch(r"[^\W\d][\w -]*\w\.?", cell):
        return None
    alike = [v for label, v in scale.label_values.items() if words_in(label) == words_in(cell)]
    return alike[0] if len(alike) == 1 else None


def read_answers(
    rows: list[tuple[Row, Row]], listeners: Mapping[str, str], config: "Config", problems: Problems
) -> Iterator[tuple[Row, str, "Alignment"]]:
    """Each typed answer against its prompt, by row and column. Rows come with their utterance's."""
    from earmark.phonetics.ppd import align_typed, load_costs

    _refuse_unheard_blanks(rows, list(listeners), problems)
    costs = load_costs(config.ppd_costs)
    for row, said in rows:
        if not (text := row.get("text") or said.get("text")):
            problems.add(row.place, "text is empty, but PPD needs the prompt. Fill it in.")
            continue
        broken_cells(row, listeners, problems)
        for column in listeners:
            answer = row.get(column)
            if answer.casefold() != NOT_HEARD and not is_missing_code(answer, config.missing):
                try:
                    yield row, column, align_typed(text, answer, costs, config.language)
                except UserError as error:
                    problems.add(row.place_of(column), f"{column}: {error}")


def _refuse_unheard_blanks(
    rows: list[tuple[Row, Row]], columns: list[str], problems: Problems
) -> None:
    """A blank scores 5, which would be badly wrong for a listener who never heard the word."""
    sittings, all_rows = defaultdict(list), [row for row, _ in rows]
    for row, said in rows:
        sittings[said.get("speaker"), said.get("visit")].append(row)
    for column in columns:
        groups = [(f"{key[0]}'s words", group, 1.0) for key, group in sittings.items()]
        for words, group, share in [("all words", all_rows, 0.5), *groups]:
            blank = [row for row in group if not row.get(column)]
            if len(group) >= _ENOUGH_TO_JUDGE and len(blank) >= share * len(group):
                problems.add(
                    blank[0].place,
                    f"{column} is empty for {len(blank) / len(group):.0%} of {words}. Write ? where"
                    f" nothing was understood, which scores 5, and {NOT_HEARD} where this listener"
                    " did not hear the word.",
                )
                if group is all_rows:
                    break
