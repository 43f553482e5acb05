"""speechocean762 (Zhang et al. 2021; OpenSLR 101): English sentences with five raters."""

import hashlib
import json
import re
import shutil
import tarfile
import urllib.request
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any

from tqdm import tqdm

from earmark.corpus.entries import phones_cell
from earmark.corpus.kaldi_import import read_kaldi
from earmark.corpus.rows import Listing, Row
from earmark.errors import Problems, UserError
from earmark.phonetics.lexicon import Lexicon, words_of
from earmark.ratings.table import Level, Rating
from earmark.store.atomic import replacing

SCORES = "scores-detail.json"
_SCALES = {"accuracy": "accuracy", "fluency": "fluency", "prosody": "prosodic"}  # ours: its key
_MARKS = {"{": 1.0, "(": 0.0}  # a phone with a heavy accent; one that is wrong or missed
_CORRECT = 2.0


def read_speechocean762(root: Path, problems: Problems) -> Listing:
    """All five raters' scores and marks, with the official split if test/ is there."""
    score_files = [path for path in (root / SCORES, root / "resource" / SCORES) if path.is_file()]
    if not score_files or not (root / "train" / "wav.scp").is_file():
        raise UserError(
            f"{root}: expected train/wav.scp and {SCORES} here."
            " Give --corpus the folder that holds WAVE/ and train/."
        )
    try:
        scores = json.loads(score_files[0].read_bytes())
    except ValueError as error:
        raise UserError(f"{score_files[0]}: {error}. Unpack the corpus again.") from None

    corpus = Listing([], score_files[:1], main_scale="accuracy")
    splits = ["train", "test"] if (root / "test").is_dir() else ["train"]
    for split in splits:
        listing = read_kaldi(root / split, problems)
        for row in listing.rows:
            try:
                ratings = list(_ratings(row, scores.get(row.get("utt"), {})))
            except (AttributeError, KeyError, TypeError, ValueError):
                ratings = None
            if ratings is None or (split == "train" and not ratings):
                problems.add(row.place, f"{SCORES} has no ratings for it. Unpack the corpus again.")
            corpus.ratings += ratings or []
            row.cells["split"] = split if len(splits) > 1 else ""
        corpus.rows += listing.rows
        corpus.files += listing.files
    return corpus


def _ratings(row: Row, entry: dict[str, Any]) -> Iterator[Rating]:
    """Also gives the row the phones that the raters marked."""

    def panel(position: str, level: Level, scale: str, values: list[float]) -> Iterator[Rating]:
        for rater, value in enumerate(values, start=1):
            yield Rating(row.get("utt") + position, level, scale, str(rater), float(value))

    for scale, key in _SCALES.items():
        yield from panel("", "utterance", scale, entry.get(key, []))
    words, labels = entry.get("words", []), words_of(row.get("text"), "en")
    if len(words) != len(labels):  # a hyphen would put each later rating on the wrong word
        return
    expected = []
    for number, (word, label) in enumerate(zip(words, labels, strict=True), start=1):
        yield from panel(f" {number}", "word", "accuracy", word.get("accuracy", []))
        phones = word.get("ref-phones", "").split()
        expected.append(phones or Lexicon("en").pronounce(label)[0])
        for rater, marks in enumerate(map(_marks, word.get("phones", [])), start=1):
            for place, value in enumerate(marks if len(marks) == len(phones) else [], start=1):
                id = f"{row.get('utt')} {number} {place}"
                yield Rating(id, "phone", "accuracy", str(rater), value)
    row.cells["phones"] = phones_cell(expected)


def _marks(written: str) -> list[float]:
    """From "K {AO0} (L) [AH0]". Square brackets hold a phone that was added, and has no score."""
    expected = re.sub(r"\[.*?\]", " ", written)
    return [_MARKS.get(bracket, _CORRECT) for bracket in re.findall(r"([{(]?)\w+", expected)]


def download(url: str, root: Path) -> None:
    """Fetch and unpack the release as `root`, which appears only when whole."""
    if root.exists():
        print(f"{root} is already downloaded.")
        return
    # Named for its address, so that one mirror's bad copy never stands in for another's.
    archive = root.with_name(f"{root.name}-{hashlib.sha256(url.encode()).hexdigest()[:8]}.tar.gz")
    if not archive.exists():
        _fetch(url, archive)
    draft = root.with_name(f".{root.name}.earmark-draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        _unpack(archive, draft)
        found = sorted(draft.glob("**/train/wav.scp"))
        if not found:
            raise tarfile.ReadError("it has no train/wav.scp")
        found[0].parents[1].rename(root)
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise UserError(
            f"Could not unpack {archive}: {str(error).splitlines()[0].rstrip(':')}."
            " Run again to retry, or delete it first to download it afresh."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    print(f"Unpacked speechocean762 as {root}. The download, {archive}, may be deleted.")


def _fetch(url: str, archive: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, replacing(archive) as draft:
            size = int(response.headers.get("Content-Length", 0))
            with (
                tqdm.wrapattr(response, "read", total=size, disable=None) as stream,
                draft.open("wb") as file,
            ):
                shutil.copyfileobj(stream, file)
                if file.tell() < size:
                    raise EOFError("the connection closed early")
    except (OSError, ValueError, EOFError, HTTPException) as error:
        raise UserError(
            f"Could not download {url}: {error}. Try again, or fetch it and give --corpus."
        ) from None


def _unpack(archive: Path, folder: Path) -> None:
    """Writes plain files only, so nothing leads out of `folder`. A link becomes a copy."""
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.name.startswith("/") or ".." in Path(member.name).parts:
                raise tarfile.ExtractError(f"{member.name} would lie outside the corpus")
            try:
                source = tar.extractfile(member)
            except (KeyError, RecursionError):  # a link to nothing that the archive holds
                continue
            if source:
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                with source, (folder / member.name).open("wb") as file:
                    shutil.copyfileobj(source, file)
