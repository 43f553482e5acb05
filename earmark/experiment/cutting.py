"""Cutting the sittings that a user names: for `earmark cut`, and for stage 0."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from earmark.align.cutting.script import Script, read_script
from earmark.config import Config
from earmark.corpus.entries import read_entries
from earmark.corpus.headers import Headers
from earmark.corpus.loading import AUDIO_SUFFIXES, Loader
from earmark.corpus.rows import Listing
from earmark.errors import Problems, UserError
from earmark.experiment.cuts_folder import SHEET, Folder, Options, rows_of
from earmark.phonetics.prompts import language_problem

_SITTING = 1.5  # times a prompt's length: a row of a corpus with less speech is one take


def _script(prompts: Path, config: Config) -> Script:
    if fault := language_problem(config.language):
        raise UserError(fault)
    return read_script(prompts, config.language)


def cut(
    prompts: Path, inputs: Iterable[Path], out: Path, config: Config, options: Options
) -> tuple[list[str], Problems]:
    """`earmark cut`. Returns the lines to print, and what kept any sitting from being cut."""
    script, problems, paths = _script(prompts, config), Problems(), list(inputs)
    marks = [path for path in paths if path.suffix.lower() in (".textgrid", ".eaf")]
    loader = Loader(problems, is_corpus=False, run_pipes=False, headers=Headers.of(config))
    sources = [path for path in paths if path not in marks] or _recordings_of(marks)
    listings = [listing for _, listing in loader.read_each(sources)]
    entries = []
    for listing in listings:
        _put_ratings_in_cells(listing)
        for row in listing.rows:
            if row.cells.get("speaker") == "":
                problems.add(row.place_of("speaker"), "speaker is empty. Name one on every row.")
        once = {id(row): replace(row, cells=row.cells | {"utt": ""}) for row in listing.rows}
        whole = {id(once[id(row)]): row for row in listing.rows}  # a long sheet repeats its ids
        found = read_entries(list(once.values()), problems, need_speakers=False)
        entries += [
            replace(e, row=whole[id(e.row)])
            for e in found
            if whole[id(e.row)].cells.get("speaker") != ""
        ]
    if not entries:
        problems.raise_if_any()
    options = replace(options, segments=(*options.segments, *marks))
    folder = Folder(out, script, config, options, problems)
    if (out / SHEET).resolve() in map(Path.resolve, paths):
        raise UserError(
            f"{out / SHEET} is an input, and is where the cuts go. Choose another --dir."
        )
    sittings = folder.cut(entries)
    if options.segments and not any(each.marks for each in sittings) and not problems.messages:
        problems.add(
            options.segments[0], "names no recording. Give each file its recording's name."
        )
    rows = [row for each in sittings for entry in each.entries for row in rows_of(each, entry)]
    if sittings and not rows:
        problems.add(prompts, "none of its prompts was found. Check the list, and --language.")
    return [*loader.notes, *(folder.write(rows, sittings) if sittings else ())], problems


def _recordings_of(marks: list[Path]) -> list[Path]:
    """Those beside them, or those that they were cut from."""
    found = []
    for path in marks:
        own = [
            p
            for p in sorted(path.parent.iterdir())
            if p.stem == path.stem and p.suffix.lower() in AUDIO_SUFFIXES
        ]
        if not own:
            raise UserError(
                f"{path} has no recording beside it. Name the recording or its sheet too."
            )
        found.append(own[0])
    return found


def _put_ratings_in_cells(listing: Listing) -> None:
    """Those of a Kaldi directory or a manifest, so that the sheet keeps them."""
    rows = defaultdict(list)
    for row in listing.rows:
        for key in {row.get("utt"), row.get("speaker"), f"{row.get('speaker')} {row.get('visit')}"}:
            rows[key].append(row)
    for rating in listing.ratings:
        for row in rows[rating.id] if rating.level in ("utterance", "sitting") else ():
            row.cells["_".join(filter(None, [rating.scale, rating.rater]))] = f"{rating.value:g}"


def cut_listing(
    listing: Listing, prompts: Path, out: Path, config: Config, problems: Problems
) -> list[str]:
    """For stage 0: put its takes in the place of each row that is a whole sitting."""
    folder = Folder(out, _script(prompts, config), config, Options(), problems)
    # What is wrong with a row is said when the corpus is read.
    copies = [replace(row, cells=dict(row.cells)) for row in listing.rows]
    entries = read_entries(copies, Problems(), need_speakers=False, trusted=config.trust)
    sittings = folder.cut(
        [e for e in entries if not isinstance(e.audio, Path) or e.audio.is_file()], _SITTING
    )
    takes = {id(e.row): list(rows_of(each, e)) for each in sittings for e in each.entries}
    by_utt = {row.get("utt"): takes[id(row)] for row in copies if id(row) in takes}
    listing.rows = [
        new
        for row, copy in zip(listing.rows, copies, strict=True)
        for new in takes.get(id(copy), [row])
    ]
    listing.ratings = [
        rating if row is None else rating._replace(id=row.get("utt"))
        for rating in listing.ratings
        for row in (by_utt.get(rating.id, [None]) if rating.level == "utterance" else [None])
    ]
    listing.files += [prompts, *(each.marks or folder.grid(each) for each in sittings)]
    return folder.write(listing.rows, sittings)
