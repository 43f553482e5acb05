"""Surveys as forms export them: a row for each rater, and a column for each recording."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from earmark.config.ratings import Sheets
from earmark.corpus.headers import Headers
from earmark.corpus.rows import Row, column_name
from earmark.corpus.sheets import Sheet, read_tables
from earmark.errors import Problems

_FEWEST_RECORDINGS = 3  # a row of data may name two: an utterance and its speaker

Key = tuple[str, str]  # a column of a long sheet, and its cell


def read_surveys(
    path: Path, speech: list[Row], config: Sheets, headers: Headers, problems: Problems
) -> list[Sheet]:
    """As long sheets. A header names its speaker, utterance or file at its start or its end."""
    keys: dict[str, Key] = {}
    for row in speech:
        files = [row.audio.name, row.audio.stem] if isinstance(row.audio, Path) else []
        keys |= {column_name(name): ("audio", files[0]) for name in files if name}
    for column in ("speaker", "utt"):
        keys |= {column_name(cell): (column, cell) for row in speech if (cell := row.get(column))}

    def is_header(columns: Collection[str]) -> bool:
        named = {found[0] for column in columns if (found := _split(column, keys))}
        return len(named) >= _FEWEST_RECORDINGS and any(map(_has_letter, columns))

    sheets = read_tables(path, is_header, headers, problems)
    return [replace(sheet, rows=_long(sheet.rows, keys, config, headers)) for sheet in sheets]


def _split(column: str, keys: dict[str, Key]) -> tuple[Key, str] | None:
    """The speech that a header names, and what it asks."""
    words = column.split("_")
    for length in range(len(words), 0, -1):
        for name, rest in (words[:length], words[length:]), (words[-length:], words[:-length]):
            id = "_".join(name).strip("[]():")
            if id in keys and (_has_letter(id) or not rest):  # a question may well end in a number
                return keys[id], " ".join(rest)
    return None


def _has_letter(name: str) -> bool:
    return any(map(str.isalpha, name))


def _long(
    responses: list[Row], keys: dict[str, Key], config: Sheets, headers: Headers
) -> list[Row]:
    columns = dict.fromkeys(column for row in responses for column in row.cells)
    asked = {column: found for column in columns if (found := _split(column, keys))}
    headers.ignored |= dict.fromkeys(c for c in columns if c not in (*asked, "rater"))
    one_question = len({question for _, question in asked.values()}) == len(config.scales) == 1
    rows = []
    for number, response in enumerate(responses, start=1):
        for column, ((key, id), question) in asked.items():
            cells = {key: id, "rater": response.get("rater") or str(number)}
            cells |= {"score": response.get(column), "scale": "" if one_question else question}
            rows.append(Row(response.place, None, cells))
    return rows
