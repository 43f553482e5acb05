"""Finding the recordings that a sheet's rows are about, and giving them its other columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from earmark.corpus.entries import MISSING, broken_cells, parse_number
from earmark.corpus.rows import Row, is_broken, tidy
from earmark.corpus.sheets import Sheet
from earmark.corpus.sittings import is_control
from earmark.errors import Problems, UserError
from earmark.ratings.columns import LONG
from earmark.ratings.table import Level
from earmark.wording import listed

KEYS = ("utt", "audio", "speaker")
_MOST_NAMED = 300
_MAY_PART_PASSES = re.compile(
    r"pass|trial|rep|round|attempt|instance|order|listen|date|^time$|stamp|comment|note|remark|conf"
)


@dataclass
class Match:
    """A sheet's row, and the rows of the corpus that it is about."""

    row: Row
    level: Level
    speech: list[Row]


class Index:
    """The corpus's rows, by every name that another sheet may know them by."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self._speakers = _grouped((row.get("speaker").casefold(), row) for row in rows)
        self._exact = _grouped((row.get("utt"), row) for row in rows)
        self._utts = _grouped((row.get("utt").casefold(), row) for row in rows)
        self._files = _grouped((name, row) for row in rows for name in _file_names(row.audio))

    def knows(self, name: str) -> str:
        """The key column in which `name` would be found, if any."""
        return "utt" if self._named(name) else "speaker" * (name.casefold() in self._speakers)

    def match(
        self, sheet: Sheet, rated: Collection[str], problems: Problems
    ) -> tuple[list[Match], list[str]]:
        """The matches, and lines that name what has none. `rated` are the columns of ratings."""
        matches, nameless = [], []
        strays: dict[str, None] = {}
        last = max((n for n, row in enumerate(sheet.rows) if _name(row)), default=-1)
        for number, row in enumerate(sheet.rows):
            broken_cells(row, (*KEYS, "visit"), problems)
            has_ratings = any(map(row.get, rated))
            try:
                if not _name(row) and has_ratings and number < last:
                    raise UserError("has ratings, but no utt or speaker. Name one on every row.")
                if not _name(row):
                    nameless.append(row.place)
                elif match := self._match(row, has_ratings):
                    matches.append(match)
                else:
                    strays[_name(row)] = None
            except UserError as error:
                problems.add(row.place, error)
        if not matches and strays:
            known = (row.get("utt" if sheet.rows[0].get("utt") else "speaker") for row in self.rows)
            problems.add(
                sheet.place,
                f"none of its ids, such as {listed(strays, 3)}, is in the corpus, which has"
                f" {listed(dict.fromkeys(filter(None, known)), 3) or 'no utt column'}. Write the"
                " ids alike, or correct the config's `columns`.",
            )
        name = sheet.path.name + f" ({sheet.title})" * bool(sheet.title)
        _refuse_merged_visits(matches, rated, problems)
        absent = {
            f"In {name} but not in the corpus, so left out": list(strays),
            f"Rows of {name} with no id, so left out": nameless,
            f"In the corpus but not in {name}": self._unmatched(matches),
        }
        lines = [
            f"{k} ({len(ids):,}): {listed(ids, _MOST_NAMED)}." for k, ids in absent.items() if ids
        ]
        return matches, lines

    def _named(self, name: str) -> list[Row]:
        folded = name.casefold()
        return self._exact.get(name) or self._utts.get(folded) or self._file(name)

    def _file(self, name: str) -> list[Row]:
        found = (self._files.get(each) for each in _file_names(PureWindowsPath(name)))
        return next(filter(None, found), [])

    def _match(self, row: Row, has_ratings: bool) -> Match | None:
        speaker, visit, text = (row.get(key).casefold() for key in ("speaker", "visit", "text"))
        speech = self._speakers.get(speaker, [])
        if name := row.get("utt") or row.get("audio"):
            named = self._named(name) if row.get("utt") else self._file(name)
            speech = [r for r in named if speaker in ("", r.get("speaker").casefold())]
            if named and not speech:
                raise UserError(
                    f"{name} is by {row.get('speaker')} here, and by {named[0].get('speaker')} at"
                    f" {named[0].place}. Correct one."
                )
        if visit and any(each.get("visit") for each in speech):
            at_visit = [each for each in speech if each.get("visit").casefold() == visit]
            if not at_visit and not has_ratings and not name:
                return Match(row, "sitting", []) if speech else None  # such as an enrolment
            speech = at_visit
        if by_text := bool(text and has_ratings and len(speech) > 1 and speech[0].get("text")):
            speech = [each for each in speech if each.get("text").casefold() == text]
        if has_ratings and len({(r.get("speaker"), r.get("visit")) for r in speech}) > 1:
            raise UserError(
                f"{_name(row)} could be {speech[0].place} or {speech[-1].place}, which are not one"
                " sitting. Add a visit or utt column to say which was rated."
            )
        return Match(row, "utterance" if name or by_text else "sitting", speech) if speech else None

    def _unmatched(self, matches: list[Match]) -> list[str]:
        """Whole speakers by name, and otherwise the visits or utterances."""
        met = {id(row) for match in matches for row in match.speech}
        speakers = {match.row.get("speaker").casefold() for match in matches if not match.speech}
        by_utterance = any(match.level == "utterance" for match in matches)
        names: dict[str, None] = {}
        for speaker, rows in self._speakers.items():
            left = [row for row in rows if id(row) not in met]
            for row in left if speaker not in speakers else []:
                if len(left) == len(rows):
                    names[row.get("speaker")] = None
                elif by_utterance:
                    names[row.get("utt") or Path(str(row.audio)).name] = None
                else:
                    names[_name(Row("", None, row.cells | {"utt": ""}))] = None
        return list(names)

    def join(
        self,
        matches: list[Match],
        columns: Iterable[str],
        controls: Collection[str],
        is_rated: bool,
        problems: Problems,
    ) -> list[str]:
        """Copy cells to the corpus's rows. Returns the columns that vary between ratings."""
        about = _grouped((tuple(map(id, m.speech)) or m.row.get("speaker"), m) for m in matches)
        varying = []
        for column in columns:
            givers = [[m for m in same if _cell(m.row, column)] for same in about.values()]
            givers = list(filter(None, givers))
            mixed = [g for g in givers if len({m.row.get(column).casefold() for m in g}) > 1]
            if mixed and is_rated and column not in ("group", "split", "site"):
                varying.append(column)
                continue
            speakers = [(g[0].speech or [g[0].row])[0].get("speaker").casefold() for g in givers]
            # What is given at one visit only, as a form asks for age and sex, holds for all.
            once = len(set(speakers)) == len(speakers) and all(
                g[0].level == "sitting" for g in givers
            )
            for speaker, same in zip(speakers, givers, strict=True):
                for match in same:
                    for row in self._speakers[speaker] if once else match.speech:
                        _copy(match.row, row, column, controls, problems)
        return varying


def _copy(
    source: Row, row: Row, column: str, controls: Collection[str], problems: Problems
) -> None:
    new, old = source.get(column), _cell(row, column)
    if not old:
        row.cells[column], row.places[column] = new, source.place
    elif column == "group" and is_control(new, list(controls)) == is_control(old, list(controls)):
        return
    elif new.casefold() != old.casefold() and (parse_number(new) or new) != (
        parse_number(old) or old
    ):
        problems.add(
            source.place,
            f'{column} is "{new}" here, and "{old}" at {row.place_of(column)}. Correct one, or list'
            " it in the config's `ignore_columns`, as in file.csv:column.",
        )


def _cell(row: Row, column: str) -> str:
    cell = row.get(column)
    if column == "text":
        return cell
    return "" if cell.casefold() in MISSING or (column != "group" and is_broken(cell)) else cell


def refuse_hidden_keys(matches: list[Match], others: list[str], problems: Problems) -> None:
    """Repeated rows are one rater's passes, unless some column says what else they are."""
    repeats = defaultdict(list)
    for match in matches:
        repeats[id(match.speech[0]), *map(match.row.get, LONG)].append(match.row)
    repeated = [rows for rows in repeats.values() if len(rows) > 1]
    for column in others if 2 * len(repeated) > len(repeats) else []:
        cells = {match.row.get(column) for match in matches}
        parts = all(len({row.get(column) for row in rows}) == len(rows) for rows in repeated)
        if parts and 2 * len(cells) <= len(matches) and not _MAY_PART_PASSES.search(column):
            problems.add(
                repeated[0][1].place,
                f"rates the same speech as {repeated[0][0].place}, with another {column}. In"
                " the config, rename that column to rater, visit or scale in `columns`; or"
                " list it in `ignore_columns`, to average the rows as repeated passes.",
            )


def _refuse_merged_visits(matches: list[Match], rated: Collection[str], problems: Problems) -> None:
    first: dict[int, Row] = {}
    for match in matches:
        if match.row.get("visit") and any(map(match.row.get, rated)):
            other = first.setdefault(id(match.speech[0]), match.row)
            if other.get("visit").casefold() != match.row.get("visit").casefold():
                problems.add(
                    match.row.place,
                    f"rates {_name(match.row)}, and {other.place} rates {_name(other)}, but the"
                    " corpus does not say which was recorded. Give it a visit column.",
                )


def _name(row: Row) -> str:
    visit = f" at {row.get('visit')}" if row.get("visit") and row.get("speaker") else ""
    return row.get("utt") or row.get("audio") or row.get("speaker") + visit


def _file_names(audio: object) -> list[str]:
    """From the most exact: with its folders, alone, and without its extension."""
    if not isinstance(audio, Path | PureWindowsPath):
        return []
    parts = [tidy(part).casefold() for part in audio.parts]
    stem = re.sub(r"\.[a-z]\w{1,3}$", "", "".join(parts[-1:]))
    return list(dict.fromkeys([*("/".join(parts[-depth:]) for depth in (3, 2, 1)), stem]))


def _grouped[Key, Item](pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for key, item in pairs:
        if key:
            groups[key].append(item)
    return dict(groups)
