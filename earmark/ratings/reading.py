"""Gathering the ratings of a corpus and of the sheets beside it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from unicodedata import normalize

from earmark.config import Config, Scale
from earmark.corpus.entries import parse_number
from earmark.corpus.headers import Headers
from earmark.corpus.rows import KNOWN, Listing, Row, column_name
from earmark.corpus.sheets import Sheet, read_tables
from earmark.corpus.utterance import Utterance
from earmark.errors import Problems, UserError
from earmark.phonetics.ppd import Alignment
from earmark.ratings import columns
from earmark.ratings.columns import LONG, Layout
from earmark.ratings.joining import KEYS, Index, Match, refuse_hidden_keys
from earmark.ratings.merging import Given, keep_one_version, name_raters, tidy_metadata
from earmark.ratings.parts import Prompts
from earmark.ratings.restating import Rated, mean_columns, review_columns
from earmark.ratings.surveys import read_surveys
from earmark.ratings.table import (
    PARTS,
    Level,
    Position,
    Rating,
    Ratings,
    part_id,
    sitting_id,
    split_id,
)
from earmark.ratings.values import parse_rating, read_answers
from earmark.wording import listed

_SYNONYMS = {
    "rater": ("rater_id", "rater_name", "listener", "listener_id", "judge", "annotator", "scorer"),
    "score": ("rating", "value"),
}


@dataclass
class Reading:
    """Takes the ratings out of a listing's rows, and joins other sheets' columns to them."""

    config: Config
    headers: Headers
    problems: Problems
    given: list[Given] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    from_answers: bool = False
    _scale_cells: dict[str, Scale | None] = field(default_factory=dict)
    _answers: dict[tuple[int, str], Alignment] = field(default_factory=dict)  # by row and column

    def __post_init__(self) -> None:
        self._prompts = Prompts(self.config)

    def read(self, listing: Listing, name: str) -> None:
        rows = listing.rows
        place = rows[0].place.rpartition(":")[0] or name if rows else name
        layout = columns.read_layout(rows, self.config, place, self.problems)
        matches = self._one_row_each(listing, layout)
        index = Index(listing.rows)
        sheets = self._rating_sheets(index)
        with_ratings = [(rows, layout)]
        for sheet in sheets:
            layout_of = columns.read_layout(sheet.rows, self.config, sheet.place, self.problems)
            with_ratings.append((sheet.rows, layout_of))
        scale_rows = [row for each, has in with_ratings if has.ratings for row in each]
        self._scale_cells = columns.read_scale_cells(
            scale_rows, self.config, self.headers, self.problems
        )

        # With one row a recording, a `word` column is an item's name or number.
        by_word = len({(id(m.speech[0]), m.row.get("word")) for m in matches}) > len(listing.rows)
        dropped = self._take(matches, layout, place, None, by_word)
        dropped += [*_varying(matches), *["word", "phone"] * by_word]
        for row in listing.rows:
            row.cells = {
                column: cell for column, cell in row.cells.items() if column not in dropped
            }
        self._take_listed(listing, name)
        for sheet, (_, layout) in zip(sheets, with_ratings[1:], strict=True):
            self._read_sheet(sheet, layout, index)
        self._prompts.check_phones(listing.rows, self.problems)
        self.given = keep_one_version(self.given, self.problems)
        name_raters(self.given, self.config, self.problems)
        tidy_metadata(listing.rows, self.given, self.config, self.headers)
        self._prompts.keep_phones(each.speech for each in self.given if each.level == "phone")
        self._check_scales(name, [*rows, *(row for sheet in sheets for row in sheet.rows)])

    def table(self, utterances: Mapping[int, Utterance]) -> Ratings:
        """`utterances` are by the id() of their rows. The first scale comes first."""
        order = {scale.name: n for n, scale in enumerate(self.config.scales)}
        rows = [
            Rating(
                sitting_id(utterance)
                if each.level == "sitting"
                else part_id(utterance.id, each.position),
                each.level,
                each.scale.name,
                each.rater,
                each.value,
            )
            for each in self.given
            if (utterance := utterances.get(id(each.speech)))
        ]
        return Ratings(sorted(rows, key=lambda row: (order[row.scale], row.id, *row[1:])))

    def _one_row_each(self, listing: Listing, layout: Layout) -> list[Match]:
        """A long corpus sheet repeats a recording for each rater, scale or word."""
        _use_synonyms(listing.rows, ["rater"] if layout.ratings else [])
        filled = columns.filled_columns(listing.rows)
        is_long = (layout.ratings or layout.heard) and set(LONG) & set(filled)
        first: dict[object, Row] = {}
        matches = []
        for row in listing.rows:
            what = [row.get(c) for c in KNOWN if c not in ("group", "simulated")]
            key = (str(row.audio), row.recording, *what) if is_long else id(row)
            matches.append(Match(row, "utterance", [first.setdefault(key, row)]))
        listing.rows = list(first.values())
        return matches

    def _rating_sheets(self, index: Index) -> list[Sheet]:
        sheets = []
        for path in {path.resolve(): path for path in self.config.ratings}.values():
            found = read_tables(
                path, lambda names: any(k in names for k in KEYS), self.headers, self.problems
            )
            found = found or read_surveys(
                path, index.rows, self.config, self.headers, self.problems
            )
            if not found:
                raise UserError(
                    f"{path}:1: found no header row with the column utt or speaker. Name it in the"
                    " config, as in columns: {Participant ID: speaker}, and save the sheet as CSV,"
                    " TSV or XLSX."
                )
            sheets += found
        for sheet in sheets:
            filled = columns.filled_columns(sheet.rows)
            if {"rating", "rater", "scale", *_SYNONYMS["rater"]}.intersection(filled):
                is_scale = any(
                    column_name(s.name) in _SYNONYMS["score"] for s in self.config.scales
                )
                _use_synonyms(sheet.rows, ["rater"] if is_scale else ["rater", "score"])
        return sheets

    def _read_sheet(self, sheet: Sheet, layout: Layout, index: Index) -> None:
        rated = [*layout.ratings, *layout.heard]
        cells = {row.get("scale") for row in sheet.rows} - {""}
        if rated and cells and sheet.title and not any(map(self._scale_cells.get, cells)):
            return  # a worksheet of other scales
        matches, lines = index.match(sheet, rated, self.problems)
        self.lines += lines
        dropped = self._take(matches, layout, sheet.place, sheet, by_word=True)
        dropped += [*KEYS, "visit", "start", "end", "channel", *(LONG if rated else ())]
        dropped += ["text"] * bool(rated and all(row.get("text") for row in index.rows))
        others = [c for c in columns.filled_columns(sheet.rows) if c not in dropped]
        if rated:
            refuse_hidden_keys(
                [m for m in matches if any(map(m.row.get, rated))], others, self.problems
            )
        varying = index.join(matches, others, self.config.controls, bool(rated), self.problems)
        self.headers.ignored |= dict.fromkeys(varying)

    def _take(
        self, matches: list[Match], layout: Layout, place: str, sheet: Sheet | None, by_word: bool
    ) -> list[str]:
        """Collect a sheet's ratings. Returns the columns that hold or restate them."""
        cells = list(self._values(matches, layout, by_word))
        by_row: dict[tuple[Scale, int], dict[str, float]] = defaultdict(dict)
        for match, column, scale, value in cells:
            by_row[scale, id(match.row)][column] = value
        rows = {id(match.row): match.row for match in matches}
        means = mean_columns(layout, by_row, rows, self.config, self.problems)
        spelling: dict[str, str] = {}
        for match, column, scale, value in cells:
            if column in means and len(by_row[scale, id(match.row)]) > 1:
                continue
            row = match.row
            own = layout.heard.get(column) or layout.ratings[column].rater
            typed = normalize("NFKC", row.get("rater")).casefold().strip(". ")
            rater = own or spelling.setdefault(typed, row.get("rater"))
            try:
                level, position = self._position(match) if by_word else (match.level, ())
            except UserError as error:
                self.problems.add(row.place, error)
                continue
            for speech in match.speech[: 1 if level == "sitting" else None]:
                where = row.place_of(column)
                found = {position: value}
                if level == "utterance" and (answer := self._answers.get((id(row), column))):
                    found |= self._prompts.misheard(speech, answer)
                self.given += (
                    Given(
                        speech,
                        PARTS[len(at) - 1] if at else level,
                        at,
                        scale,
                        rater,
                        v,
                        where,
                        sheet,
                    )
                    for at, v in found.items()
                )

        rated: dict[Scale | None, Rated] = defaultdict(list)
        for (scale, row_id), values in by_row.items():
            own_values = [v for c, v in values.items() if c not in means or len(values) == 1]
            rated[None if rows[row_id].get("scale") else scale].append((rows[row_id], own_values))
        ignored = review_columns(
            list(rows.values()), layout, list(rated.values()), place, self.config, self.problems
        )
        self.headers.ignored |= dict.fromkeys([*layout.summaries, *layout.remarks, *ignored])
        return [*layout.columns, *ignored, *["scale"] * bool(layout.ratings)]

    def _values(
        self, matches: list[Match], layout: Layout, by_word: bool
    ) -> Iterator[tuple[Match, str, Scale, float]]:
        for match in matches:
            row = match.row
            level = next((each for each in PARTS[::-1] if by_word and row.get(each)), "")
            for column, meaning in layout.ratings.items():
                scale = meaning.scale or self._scale_cells.get(row.get("scale"))
                try:
                    if not scale and row.get(column) and not row.get("scale"):
                        raise UserError("is filled in, but scale is empty. Name it on every row.")
                    value = self._parse(row.get(column), scale, level) if scale else None
                except UserError as error:
                    self.problems.add(row.place_of(column), f"{column} {error}")
                    continue
                if scale and value is not None:
                    yield match, column, scale, value
        if layout.heard:
            self.from_answers = True
            of_row = {id(match.row): match for match in matches if match.speech}
            pairs = [(match.row, match.speech[0]) for match in of_row.values()]
            for row, column, answer in read_answers(
                pairs, layout.heard, self.config, self.problems
            ):
                self._answers[id(row), column] = answer
                yield of_row[id(row)], column, self.config.scale, answer.score

    def _parse(self, cell: str, scale: Scale, level: str) -> float | None:
        try:
            return parse_rating(cell, scale.at(level), self.config.missing)
        except UserError as error:
            other = f" If {level}s have a range of their own, give it as the scale's `{level}s`."
            raise UserError(f"{error}{other * (level in PARTS)}") from None

    def _position(self, match: Match) -> tuple[Level, Position]:
        word, phone = match.row.get("word"), match.row.get("phone")
        if not word and not phone:
            return match.level, ()
        numbers = [parse_number(cell) or 0.0 for cell in (word, phone)[: 2 if phone else 1]]
        if any(number < 1 or not number.is_integer() for number in numbers):
            raise UserError(
                f'word is "{word}" and phone is "{phone}". Count words from 1 within the prompt,'
                " and phones from 1 within the word, or list the column in `ignore_columns`."
            )
        if len(match.speech) > 1 or match.level != "utterance":
            raise UserError("rates a word, but not of one utterance. Add a utt column.")
        position = tuple(map(int, numbers))
        self._prompts.check_position(match.speech[0], *position)
        return "phone" if phone else "word", position

    def _take_listed(self, listing: Listing, name: str) -> None:
        """Ratings that came as a table, as from one of our own data directories."""
        scales = {column_name(scale.name): scale for scale in self.config.scales}
        stored = list(dict.fromkeys(rating.scale for rating in listing.ratings))
        sole = stored[0] if len(stored) == 1 and not self.config.ratings else listing.main_scale
        if sole and len(scales) == 1 and not scales.keys() & set(map(column_name, stored)):
            scales = {column_name(sole): self.config.scale}
        for each in stored:
            if self.headers.ignores(
                [column_name(each), f"{column_name(name)}:{column_name(each)}"]
            ):
                self._scale_cells[each] = None
            else:
                self._scale_cells[each] = scales.get(
                    self.headers.renamed([column_name(each)]) or column_name(each)
                )
        utts = {row.get("utt"): row for row in listing.rows}
        sittings = {f"{r.get('speaker')} {r.get('visit')}".rstrip(): r for r in listing.rows[::-1]}

        @cache  # a corpus may have a million ratings, of a few values
        def is_given(scale_name: str, level: Level, value: float) -> bool:
            scale = self._scale_cells[scale_name]
            if not scale or (listing.main_scale and level in PARTS and not scale.own_range(level)):
                return False
            numeric = scale.model_copy(update={"labels": ()})
            return self._parse(f"{value:.15g}", numeric, level) is not None

        for id, level, scale_name, rater, value in listing.ratings:
            utt, position = split_id(id, level)
            row = (sittings if level == "sitting" else utts).get(utt)
            if not row or not (scale := self._scale_cells[scale_name]):
                continue
            try:
                if is_given(scale_name, level, value):
                    self.given.append(Given(row, level, position, scale, rater, value, row.place))
            except UserError as error:
                self.problems.add(row.place, f"{scale_name} {error}")

    def _check_scales(self, corpus: str, rows: list[Row]) -> None:
        rated = {each.scale for each in self.given}
        others = [cell for cell, scale in self._scale_cells.items() if scale is None]
        if others:
            self.lines.append(f"Scales that are not in the config, so left out: {listed(others)}.")
        if self.problems.messages or not (rated or others or self.config.ratings):
            return
        found = others or [c for c in columns.filled_columns(rows) if c not in KNOWN]
        for scale in self.config.scales:
            if scale not in rated:
                self.problems.add(
                    listed(map(str, self.config.ratings)) or corpus,
                    f"found no rating of {scale.name}, only {listed(found, 20) or 'ids'}."
                    f" Correct the config's `scale`, or rename one to {scale.name} in `columns`.",
                )


def _use_synonyms(rows: list[Row], names: list[str]) -> None:
    filled = columns.filled_columns(rows) if names else []
    for name in names:
        found = [column for column in _SYNONYMS[name] if column in filled]
        if found and name not in filled:
            for row in rows:
                row.cells[name] = row.cells.pop(found[0], "")


def _varying(matches: list[Match]) -> list[str]:
    """The columns that differ between the rows of one recording. The others fill its first row."""
    varying: dict[str, None] = {}
    for match in matches:
        for column, cell in match.row.cells.items():
            first = match.speech[0].cells
            if cell and not first.get(column):
                first[column] = cell
            elif cell and cell != first[column] and column not in KNOWN:
                varying[column] = None
    return list(varying)
