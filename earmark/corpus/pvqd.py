"""PVQD (Walden; doi:10.17632/9dz247gnyb.4): whole sittings, with clinicians' CAPE-V ratings."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from earmark.corpus.entries import MISSING, parse_number
from earmark.corpus.headers import Headers
from earmark.corpus.rows import Listing, Row, words_in
from earmark.corpus.sheets import read_tables
from earmark.errors import Problems, UserError
from earmark.ratings.table import Rating
from earmark.wording import listed

AUDIO, SHEETS = "Audio Files", "Ratings Spreadsheets"
_ID = re.compile(r"([A-Z]+)\d+")  # the letters seem to name the site
_RATER = re.compile(r"rater_?(\d+)_?time_?\d+")
_MISTYPED = {"ST1001": "SJ1001", "ST2004": "SJ2004"}
_SEXES = {"f": "female", "m": "male"}


def read_pvqd(root: Path, problems: Problems) -> Listing:
    """A row for each sitting, with its site, age, sex and group, and every CAPE-V rating."""
    ratings, people = (
        root / SHEETS / "Ratings_both_scales.xlsx",
        root / SHEETS / "Demographics.xlsx",
    )
    if not ((root / AUDIO).is_dir() and ratings.is_file() and people.is_file()):
        raise UserError(
            f'{root}: expected "{AUDIO}" here, and "{SHEETS}" with {ratings.name} and'
            f" {people.name}. Download PVQD from https://doi.org/10.17632/9dz247gnyb.4, unpack it,"
            " and give --corpus the folder that holds those two."
        )
    listing = Listing([], [ratings, people])
    for path in sorted((root / AUDIO).iterdir()):
        if path.suffix.lower() in (".wav", ".flac") and not path.name.startswith("."):
            if id := _ID.match(path.name.upper()):
                listing.rows.append(Row(str(path), path, {"speaker": id[0], "site": id[1]}))
            else:
                problems.add(path, "does not start with a speaker's id, such as PT001. Rename it.")
    speakers = {row.get("speaker") for row in listing.rows}

    described = dict(_by_speaker(people, ("participant_id", "diagnosis"), speakers, problems))
    for row in listing.rows:
        if person := described.get(row.get("speaker")):
            cells = _describe(person)
            row.cells |= cells
            row.places |= dict.fromkeys(cells, person.place)
    for speaker, row in _by_speaker(ratings, ("file", "characteristics"), speakers, problems):
        listing.ratings += _ratings(speaker, row, problems)
    if unrated := sorted(speakers - {rating.id for rating in listing.ratings}):
        print(f"In {AUDIO} but not in {ratings.name}, so not rated: {listed(unrated, 20)}.")
    return listing


def _by_speaker(
    path: Path, columns: tuple[str, str], speakers: Collection[str], problems: Problems
) -> Iterator[tuple[str, Row]]:
    """The rows that start with an id, which summaries do not. The id is in the first column."""
    sheets = read_tables(path, set(columns).issubset, Headers(), problems)
    if not sheets:
        raise UserError(f"{path} has no columns {' and '.join(columns)}. Unpack the corpus again.")
    strays: dict[str, None] = {}
    for row in (row for sheet in sheets for row in sheet.rows):
        if id := _ID.match(row.get(columns[0]).upper()):
            speaker = id[0] if id[0] in speakers else _MISTYPED.get(id[0], id[0])
            if speaker in speakers:
                yield speaker, row
            else:
                strays[speaker] = None
    if strays:
        print(f"In {path.name} but not in {AUDIO}, so left out: {listed(strays, 20)}.")


def _describe(person: Row) -> dict[str, str]:
    """Diagnoses are free text, and `N` says that there is none. A blank one is unknown."""
    diagnosis = person.get("diagnosis").casefold()
    return {
        "group": "" if diagnosis in MISSING else "control" if diagnosis == "n" else "patient",
        "age": person.get("age"),
        "sex": _SEXES.get(person.get("gender")[:1].casefold(), ""),
    }


def _ratings(speaker: str, row: Row, problems: Problems) -> Iterator[Rating]:
    """One for each pass of each rater. GRBAS has scales of the same names, from 0 to 3."""
    words = words_in(row.get("characteristics"))
    for column, cell in row.cells.items() if words[:2] == ["cape", "v"] else ():
        if (rater := _RATER.fullmatch(column)) and cell.casefold() not in MISSING:
            if (value := parse_number(cell)) is None:
                problems.add(row.place, f'{column} is "{cell}", not a number. Correct or empty it.')
            else:
                yield Rating(speaker, "sitting", " ".join(words[2:]), rater[1], value)
