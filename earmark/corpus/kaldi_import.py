"""Reading a user's Kaldi data directory."""

import glob
import os
import re
import shlex
from pathlib import Path

from earmark.corpus.audio import Pipe
from earmark.corpus.manifests import SUPERVISIONS, read_jsonl, supervision_cells
from earmark.corpus.reimport import own_audio, restore
from earmark.corpus.rows import Listing, Row, column_name, find_file, tidy
from earmark.corpus.tables import read_user_table
from earmark.errors import Problems, UserError

_BOOKKEEPING = {"spk", "utt", "dur", "num_frames", "num_samples", "fold", "warp", "uniq"}


def read_kaldi(directory: Path, problems: Problems, is_corpus: bool = True) -> Listing:
    """With every table that names a column, and all that a directory of our own knows."""
    listing = read_speech(directory, problems, need_speakers=is_corpus)
    copies = _table(directory / "utt2uniq", listing, problems) if is_corpus else {}
    for utt, (original, place) in copies.items():
        if original != utt:
            problems.add(place, f"{utt} is a copy of {original}. Import the originals only.")
            break
    # Speaker tables first, so that an utterance's own value wins.
    for path in [*sorted(directory.glob("spk2*")), *sorted(directory.glob("utt2*"))]:
        column = column_name(path.name[4:])
        if column not in _BOOKKEEPING and re.fullmatch(r"\w+", column):
            _add_column(path, column, listing, problems)

    if (path := directory / SUPERVISIONS).is_file():
        listing.files.append(path)
        supervisions = {entry.get("id", ""): entry for _, entry in read_jsonl(path)}
        for row in listing.rows:
            row.cells = supervision_cells(supervisions.get(row.get("utt"), {})) | row.cells
        restore(directory, listing, supervisions, problems, with_ratings=is_corpus)
    return listing


def read_speech(directory: Path, problems: Problems, need_speakers: bool = True) -> Listing:
    """What wav.scp, segments, utt2spk and text say, under the directory's own ids."""
    if not (has_speakers := (directory / "utt2spk").is_file()) and need_speakers:
        raise UserError(f"{directory}: has no utt2spk. Write one, with each utterance's speaker.")
    listing = Listing([], [])
    recordings, speakers, segments = (
        _table(directory / name, listing, problems) for name in ("wav.scp", "utt2spk", "segments")
    )
    sources = {
        id: audio_source(directory, id, value, listing.files)
        for id, (value, _) in recordings.items()
    }
    for utt, (value, place) in (segments or recordings).items():
        cells, recording = {"utt": utt}, utt
        if segments:
            recording, *times = value.split() or [""]
            if len(times) not in (2, 3) or recording not in recordings:
                problems.add(place, "expected `utt recording start end`, with wav.scp's recording.")
                continue
            cells |= dict(zip(("start", "end", "channel"), times, strict=False))
            cells["end"] = "" if re.fullmatch(r"-1(\.0*)?", cells["end"]) else cells["end"]
        places = {"audio": recordings[recording][1]}
        if utt in speakers:
            cells["speaker"], places["speaker"] = speakers[utt]
        elif has_speakers:
            problems.add(place, f"{utt} has no speaker. Add it to utt2spk.")
            continue
        listing.rows.append(Row(place, sources[recording], cells, recording, places))
    for utt, (_, place) in speakers.items():
        if utt not in (segments or recordings):
            problems.add(place, f"{utt} has no audio. Add it to wav.scp, or remove this line.")
    if not recordings:
        problems.add(directory / "wav.scp", "lists no recordings. Add one line for each.")
    _add_column(directory / "text", "text", listing, problems)
    return listing


def _table(path: Path, listing: Listing, problems: Problems) -> dict[str, tuple[str, str]]:
    if not path.is_file():
        return {}
    listing.files.append(path)
    return read_user_table(path, problems)


def _add_column(path: Path, column: str, listing: Listing, problems: Problems) -> None:
    by_key: dict[str, list[Row]] = {}
    for row in listing.rows:
        key = row.get("speaker" if path.name.startswith("spk2") else "utt")
        by_key.setdefault(key, []).append(row)
    for key, (value, place) in _table(path, listing, problems).items():
        if key not in by_key:
            problems.add(place, f"{key} is not in utt2spk with audio. Correct or remove this line.")
        for row in by_key.get(key, []):
            row.cells[column], row.places[column] = tidy(value), place


def caller_folder() -> Path:
    """Where the user typed the command. A recipe runs in its experiment's folder."""
    return Path(os.environ.get("EARMARK_CALLER", "."))


def audio_bases(directory: Path) -> list[Path]:
    """Where relative audio paths may count from. In Kaldi that is the recipe: data/train/../.."""
    directory = directory.absolute()
    return [*[directory, *directory.parents][:3], caller_folder()]


def audio_source(directory: Path, id: str, value: str, files: list[Path]) -> Path | Pipe | None:
    """What a line of wav.scp means. The files that a command names are added to `files`."""
    bases = audio_bases(directory)
    if not value.endswith("|"):
        return own_audio(directory, id, value) or (find_file(value, bases) if value else None)
    words = _words(command := value[:-1].strip())
    named = {base: _named_files(words, base) for base in bases}
    base = max(named, key=lambda base: len(named[base]))
    files += named[base]
    return Pipe(command, base)


def _words(command: str) -> list[str]:
    """All that could be a path, also in `sh -c '...'`, `--input=...` and `ark:...`."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:  # an open quote, which the shell will name
        return []
    nested = [each for word in words if " " in word and word != command for each in _words(word)]
    values = [value for word in words for value in re.split("[=:]", word, maxsplit=1)[1:]]
    return [os.path.expanduser(os.path.expandvars(word)) for word in (*words, *nested, *values)]


def _named_files(words: list[str], base: Path) -> list[Path]:
    """A folder that is named, as after `cd`, is searched for the other words too."""
    folders = [base, *(base / word for word in words if word and os.path.isdir(base / word))]
    patterns = [word for word in words if re.search(r"[*?[]", word)]
    paths = [folder / word for folder in folders for word in words]
    paths += [at / name for at in folders for p in patterns for name in glob.glob(p, root_dir=at)]
    return sorted(set(filter(os.path.isfile, paths)))
