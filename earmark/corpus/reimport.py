"""A prepared corpus, or a subset of one, as the corpus of a new study."""

from math import isclose
from pathlib import Path

from earmark.corpus.datadir import SCORES, SPLIT, is_prepared, score_table, split_table
from earmark.corpus.entries import parse_number
from earmark.corpus.manifests import Manifest
from earmark.corpus.rows import Listing, Row, column_name
from earmark.corpus.tables import read_user_table
from earmark.errors import Problems, UserError
from earmark.ratings.table import RATINGS, Rating, Ratings

_EDITOR = "edited"  # the rater of a mean that was changed by hand, where several had rated


def own_audio(directory: Path, id: str, listed: str) -> Path | None:
    """A prepared corpus that was moved or copied still lists its audio in the old place."""
    if not (listed.endswith(f"/wav/{id}.wav") and is_prepared(directory)):
        return None
    own = directory.absolute() / "wav" / f"{id}.wav"
    return own if own.is_file() else None


def stored_split(directory: Path, problems: Problems) -> dict[str, str]:
    """Format 1 had no spk2split, and showed a fixed split only in its folds."""
    held = {name for name in (SPLIT, RATINGS, "spk2fold") if (directory / name).is_file()}
    if held != {"spk2fold"}:
        return {}
    folds = read_user_table(directory / "spk2fold", problems)
    return split_table({speaker: fold for speaker, (fold, _) in folds.items()})


def restore(
    directory: Path,
    listing: Listing,
    supervisions: dict[str, Manifest],
    problems: Problems,
    with_ratings: bool,
) -> None:
    """Give the rows that stage 0 once wrote their split, ratings and the user's own names."""
    ours = {id: s for id, s in supervisions.items() if "earmark" in (s.get("custom") or {})}
    if not (rows := {row.get("utt"): row for row in listing.rows if row.get("utt") in ours}):
        return
    split = stored_split(directory, problems)
    listing.files += [directory / "spk2fold"] if split else []
    for id, row in rows.items():
        # Where there are tables they decide, so that deleting spk2split removes the split.
        stored = "" if (directory / "utt2spk").is_file() else ours[id]["custom"].get("split", "")
        row.cells["split"] = row.get("split") or split.get(row.get("speaker"), stored)
    if all(row.get("split") in ("", "train") for row in listing.rows):
        for row in listing.rows:  # no test speaker is left, so the rest can be dealt into folds
            row.cells.pop("split", None)

    _rename(listing.rows, rows, ours)
    if with_ratings:
        _restore_ratings(directory, listing, rows, ours, problems)


def _rename(everyone: list[Row], rows: dict[str, Row], ours: dict[str, Manifest]) -> None:
    """A name that two combined studies both used stays an id."""
    speakers = {s["speaker"]: s["custom"]["earmark"]["speaker_name"] for s in ours.values()}
    taken = {row.get("utt") for row in everyone}
    for row in everyone:
        if row.get("speaker") in speakers:
            row.cells["speaker"] = speakers[row.get("speaker")]
    for id, row in rows.items():
        if (name := ours[id]["custom"]["earmark"]["name"]) not in taken:
            row.cells["utt"] = name
            taken.add(name)


def _restore_ratings(
    directory: Path,
    listing: Listing,
    rows: dict[str, Row],
    ours: dict[str, Manifest],
    problems: Problems,
) -> None:
    table: dict[tuple[str, str], list[Rating]] = {}
    if has_table := (directory / RATINGS).is_file():
        listing.files.append(directory / RATINGS)
        for rating in read_table_of_ratings(directory):
            table.setdefault(owner(rating), []).append(rating)
    known = {key for id, supervision in ours.items() for key in owners(id, supervision)}
    for _, id in table.keys() - known:
        problems.add(
            directory / RATINGS, f"{id} is not in this corpus. Correct or remove its rows."
        )
    restored: dict[tuple[str, str], list[Rating]] = {}
    for id, row in rows.items():
        custom = ours[id]["custom"]
        means = custom.get("scores") or {"score": custom.get("score")}
        edits = _edits(directory, row, means, problems)
        if "ratings" in custom["earmark"]:  # format 1 kept one scale, without its name
            raters = custom["earmark"]["ratings"]
            if edits:
                raters = {_sole(list(raters)): edits["score"]}
            row.cells |= {_column(rater): _cell(value) for rater, value in raters.items()}
        elif not has_table:
            for scale, mean in (means | edits).items():
                row.cells[column_name(scale) if len(means) > 1 else "score"] = _cell(mean)
        else:
            name, sitting = row.get("utt"), f"{row.get('speaker')} {row.get('visit')}".rstrip()
            shared, own = (table.get(key, []) for key in owners(id, ours[id]))
            own = [r._replace(id=name + r.id.removeprefix(id)) for r in own]
            for scale, mean in edits.items():
                own = _edited(own, shared, row, scale, mean, problems)
            restored["sitting", sitting] = [r._replace(id=sitting) for r in shared]
            restored["utterance", id] = own
    listing.ratings += [rating for ratings in restored.values() for rating in ratings]


def owner(rating: Rating) -> tuple[str, str]:
    """The sitting or the utterance that a rating goes with."""
    if rating.level == "sitting":
        return "sitting", rating.id
    return "utterance", rating.id.partition(" ")[0]


def owners(id: str, supervision: Manifest) -> list[tuple[str, str]]:
    """The sitting and the utterance whose ratings apply to a supervision."""
    visit = (supervision.get("custom") or {}).get("earmark", {}).get("visit", "")
    return [("sitting", f"{supervision.get('speaker')} {visit}".rstrip()), ("utterance", id)]


def read_table_of_ratings(directory: Path) -> list[Rating]:
    try:
        return Ratings.read(directory / RATINGS).rows
    except ValueError as error:
        raise UserError(
            f"{directory / RATINGS} is not as stage 0 wrote it ({error}). Keep it as UTF-8, with"
            " five columns parted by tabs, and a number in the last."
        ) from None


def _edits(
    directory: Path, row: Row, means: dict[str, float | None], problems: Problems
) -> dict[str, float | None]:
    """Take the means out of a row. Returns those that are no longer what stage 0 wrote."""
    tables = {SCORES: next(iter(means))} | {
        score_table(scale): scale for scale in means if len(means) > 1
    }
    edits: dict[str, float | None] = {}
    for table, scale in tables.items():
        column = column_name(table[4:])
        cell, mean = row.cells.pop(column, ""), means[scale]
        if cell and (given := parse_number(cell)) is None:
            problems.add(row.place_of(column), f'"{cell}" is not a number. Correct it.')
        elif (
            cell and given is not None and (mean is None or not isclose(given, mean, abs_tol=1e-8))
        ):
            edits[scale] = given
        elif not cell and mean is not None and _has_tables(directory, table):
            edits[scale] = None
    return edits


def _has_tables(directory: Path, table: str) -> bool:
    return (directory / "wav.scp").is_file() and (directory / table).is_file()


def _edited(
    own: list[Rating],
    shared: list[Rating],
    row: Row,
    scale: str,
    mean: float | None,
    problems: Problems,
) -> list[Rating]:
    """An utterance's ratings, with those on one scale replaced by a mean or by nothing."""
    replaced = [r for r in own if (r.level, r.scale) == ("utterance", scale)]
    if any(r.scale == scale for r in shared):
        problems.add(
            row.place_of("score"),
            f"the mean {scale} of {row.get('utt')} was edited, but the rating is its whole"
            f" sitting's. Undo that, and correct {RATINGS}.",
        )
    kept = [rating for rating in own if rating not in replaced]
    if mean is None:
        return kept
    rater = _sole([rating.rater for rating in replaced])
    return [*kept, Rating(row.get("utt"), "utterance", scale, rater, mean)]


def _sole(raters: list[str]) -> str:
    return raters[0] if len(set(raters)) == 1 else _EDITOR


def _column(rater: str) -> str:
    return "score" if rater in ("score", "heard") else column_name(f"score_{rater}")


def _cell(value: float | None) -> str:
    return "" if value is None else repr(value)
