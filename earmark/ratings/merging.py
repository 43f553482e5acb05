"""Making one set of ratings out of all that the corpus and its sheets gave."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from earmark.config import Config, Scale
from earmark.corpus.entries import parse_number
from earmark.corpus.headers import Headers
from earmark.corpus.rows import KNOWN, Row, column_name
from earmark.corpus.sheets import Sheet
from earmark.errors import Problems
from earmark.ratings import columns
from earmark.ratings.columns import UNNAMED
from earmark.ratings.restating import restates
from earmark.ratings.table import Level, Position
from earmark.ratings.values import is_missing_code
from earmark.wording import listed


@dataclass
class Given:
    """A rating, before the utterances have their ids."""

    speech: Row  # of the utterance, or the first of the sitting
    level: Level
    position: Position  # empty for the whole
    scale: Scale
    rater: str
    value: float
    place: str
    sheet: Sheet | None = None  # None for the corpus itself

    @property
    def about(self) -> tuple[int, Level, Position, str]:
        return id(self.speech), self.level, self.position, self.scale.name


def keep_one_version(given: list[Given], problems: Problems) -> list[Given]:
    """A rating that two places give must be the same, since neither is known to be newer."""
    versions: dict[object, list[Given]] = defaultdict(list)
    for each in given:
        if each.sheet is None:
            versions[each.about, each.rater or UNNAMED].append(each)
        if each.level == "utterance":  # it would hide any rating of its sitting
            versions[_sitting(each.speech), each.scale.name].append(each)
    kept = []
    for each in given:
        others = versions.get((each.about, each.rater or UNNAMED))
        if not others and each.level == "sitting":
            others = versions.get((_sitting(each.speech), each.scale.name))
        others = [other for other in others or [] if other.sheet is not each.sheet]
        if not others:
            kept.append(each)
        elif not any(other.value == each.value for other in others):
            problems.add(
                each.place,
                f"gives {each.scale.name} {each.value:g}, but {others[0].place} gives"
                f" {others[0].value:g}. Keep one, or list the other in the config's"
                " `ignore_columns`, as in corpus.csv:score.",
            )
    return kept


def name_raters(given: list[Given], config: Config, problems: Problems) -> None:
    """Sheets that rate the same speech and name no rater are one rater's each."""
    first: dict[object, Sheet] = {}
    shared: dict[int, Sheet] = {}
    for each in given:
        if each.sheet and not each.rater:
            other = first.setdefault(each.about, each.sheet)
            shared |= {id(s): s for s in (other, each.sheet) if other is not each.sheet}
    chosen = set(map(column_name, config.worksheet))
    for sheet in shared.values():
        named = column_name(sheet.title) in chosen or columns.is_named(config, sheet.title)
        if sheet.title and not named:
            problems.add(
                sheet.path,
                f"the worksheets {listed(s.title for s in shared.values() if s.title)} rate the"
                " same speech. In the config, choose a `worksheet`, or list them in `raters`.",
            )
    stems = Counter(sheet.title or sheet.path.stem for sheet in shared.values())
    for each in given:
        if not each.rater and (own := shared.get(id(each.sheet))):
            stem = own.title or own.path.stem
            each.rater = stem if stems[stem] == 1 else f"{own.path.parent.name}/{stem}"
        each.rater = each.rater or UNNAMED


def tidy_metadata(rows: list[Row], given: list[Given], config: Config, headers: Headers) -> None:
    """Columns may restate the ratings of another sheet, and hold codes for a missing value."""
    values: dict[Scale, dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in given:
        if not each.position:
            key = _sitting(each.speech) if each.level == "sitting" else id(each.speech)
            values[each.scale][key].append(each.value)
    scales = [
        [(row, own) for row in rows if (own := of.get(id(row)) or of.get(_sitting(row)))]
        for of in values.values()
    ]
    # An age or a count may well be 9 or 99.
    codes = [code for code in config.missing if not 0 <= (parse_number(code) or -1) <= 120]
    codes = [code for code in codes if parse_number(code) != 0]
    for column in columns.filled_columns(rows):
        if column in KNOWN and column != "group":
            continue
        again = column not in ("group", "site") and any(
            restates(column, rated, (), config) for rated in scales
        )
        headers.ignored |= dict.fromkeys([column] * again)
        for row in rows:
            if again or (codes and is_missing_code(row.get(column), codes)):
                row.cells.pop(column, None)


def _sitting(row: Row) -> tuple[str, str]:
    return row.get("speaker"), row.get("visit")
