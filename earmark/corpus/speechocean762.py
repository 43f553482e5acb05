"""speechocean762 (Zhang et al. 2021; OpenSLR 101): English sentences with five raters."""

import hashlib
import json
import shutil
import tarfile
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from earmark.corpus.kaldi_import import read_kaldi
from earmark.corpus.rows import Listing
from earmark.errors import Problems, UserError
from earmark.store.atomic import replacing

SCORES = "scores-detail.json"


def read_speechocean762(root: Path, problems: Problems) -> Listing:
    """Sentence accuracy from all five raters, with the official split if test/ is there."""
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

    corpus = Listing([], score_files[:1])
    splits = ["train", "test"] if (root / "test").is_dir() else ["train"]
    for split in splits:
        listing = read_kaldi(root / split, problems)
        for row in listing.rows:
            accuracies = scores.get(row.get("utt"), {}).get("accuracy", [])
            if not isinstance(accuracies, list) or (split == "train" and not accuracies):
                problems.add(row.place, f"{SCORES} has no ratings for it. Unpack the corpus again.")
                continue
            row.cells |= {f"score_{n}": str(value) for n, value in enumerate(accuracies, start=1)}
            row.cells["split"] = split if len(splits) > 1 else ""
        corpus.rows += listing.rows
        corpus.files += listing.files
    return corpus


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
    """Writes plain files only, so nothing leads out of `folder`. A link becomes a copy.

    tarfile's own filters came in Python 3.11.4, and Debian 12 has 3.11.2.
    """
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
