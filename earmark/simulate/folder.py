"""Which files of an output folder are the simulator's own, and so may be replaced.

The marker lists them, with the hash of each once it is finished. A file that the user has since
edited, say the example sheet filled in with real ratings, is no longer ours.
"""

import hashlib
from pathlib import Path

from earmark.errors import UserError
from earmark.store import atomic

SHEET, MARKER = "corpus.csv", "SIMULATED"
_NOTICE = "This corpus is simulated: no person spoke or rated it. earmark simulate wrote:"
_UNFINISHED = "-"


def claim(out: Path, files: list[str]) -> None:
    """Make way for `files` by removing an earlier simulation, or refuse and change nothing."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Name a new or empty folder.")
    ours = _own_files(out)
    for file in (SHEET, MARKER, *files):
        if (out / file).exists() and file not in ours:
            raise UserError(
                f"{out / file} was not written by the simulator, or has been changed since. "
                "Name another folder, or move that file away."
            )
    # The sheet goes first, so that no half-removed corpus looks whole.
    for file in sorted(ours - {MARKER}, key=lambda file: file != SHEET):
        (out / file).unlink()
    _write_marker(out, dict.fromkeys(files, _UNFINISHED))


def finish(out: Path, files: list[str], sheet: str) -> None:
    """Write the sheet last, so that a folder with a sheet is a whole corpus."""
    digests = {file: _hash((out / file).read_bytes()) for file in files}
    _write_marker(out, digests | {SHEET: _hash(sheet.encode())})
    atomic.write_text(out / SHEET, sheet)


def _own_files(out: Path) -> set[str]:
    marker = out / MARKER
    lines = marker.read_text("utf-8", "replace").splitlines() if marker.is_file() else []
    if lines[:1] != [_NOTICE]:
        return set()
    ours = {MARKER}
    for line in lines[1:]:
        digest, _, file = line.partition(" ")
        path = out / file
        inside = path.is_file() and path.resolve().is_relative_to(out.resolve())
        if inside and digest in (_UNFINISHED, _hash(path.read_bytes())):
            ours.add(file)
    return ours


def _write_marker(out: Path, digests: dict[str, str]) -> None:
    lines = [_NOTICE, *(f"{digest} {file}" for file, digest in digests.items())]
    atomic.write_text(out / MARKER, "\n".join(lines) + "\n")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
