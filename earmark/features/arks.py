"""Kaldi arks. Only this module touches kaldiio, whose own loaders unpickle and run pipes."""

import io
import re
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from kaldiio import matio

from earmark.corpus.rows import find_file
from earmark.corpus.tables import read_table
from earmark.errors import UserError

_LOCATION = re.compile(r"(?P<file>.+?)(?::(?P<offset>\d{1,18}))?(?:\[(?P<ranges>[^\[\]]*)\])?")
_SPARE_ROWS = 3  # by which Kaldi lets a range overrun, since segments' times are rounded


def encode(matrix: np.ndarray) -> bytes:
    """An ark's entry after its key and a space, which is where an scp's offset points."""
    entry = io.BytesIO()
    matio.write_array(entry, matrix)
    return entry.getvalue()


def find_ark(location: str, bases: list[Path]) -> Path:
    """The file of an scp's `path:offset[ranges]`. The path is tried under each base."""
    return find_file(_parse(location)["file"], bases)


def read_entry(location: str, bases: list[Path]) -> np.ndarray:
    """The matrix or vector at a place that an scp gives."""
    path = find_ark(location, bases)
    try:
        return _read_part(path, _parse(location))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Correct the scp.") from None


def _parse(location: str) -> re.Match[str]:
    match = _LOCATION.fullmatch(location)
    if not match or match["file"].endswith("|") or location.startswith("|"):
        raise UserError(f'"{location}" is not a place in an ark. Only a wav.scp may hold a pipe.')
    return match


def _read_part(path: Path, location: re.Match[str]) -> np.ndarray:
    """Kaldi's ranges are [rows] or [rows,columns]. Each is `first:last`, inclusive, or `:`."""
    with path.open("rb") as ark:
        whole = _read(ark, int(location["offset"] or 0))
    if location["ranges"] is None:
        return whole
    ranges, part = location["ranges"].split(","), []
    for text, size, spare in zip(ranges, whole.shape, (_SPARE_ROWS, 0), strict=False):
        ends = re.fullmatch(r"(\d{1,18}):(\d{1,18})|:", text.strip())
        first, last = (int(ends[1] or 0), int(ends[2] or size - 1)) if ends else (0, -1)
        if first <= last < size + spare and first < size:
            part.append(slice(first, last + 1))
    if len(part) < len(ranges):
        raise UserError(
            f"[{location['ranges']}] is no range of this entry of {path}, whose size is"
            f" {' by '.join(map(str, whole.shape))}. Write [first:last], counting from 0, with"
            " rows before columns."
        )
    return whole[tuple(part)]


def _read(ark: BinaryIO, offset: int) -> np.ndarray:
    ark.seek(offset)
    start = ark.read(4)
    ark.seek(offset)
    try:
        if start.startswith(b"\0B"):
            return matio.read_matrix_or_vector(ark).astype(np.float32, copy=False)
        if start.lstrip().startswith(b"["):
            return matio.read_ascii_mat(ark).astype(np.float32)
    except (AssertionError, RuntimeError, ValueError, struct.error):
        pass
    what = "is pickled, and could run code" if start.startswith(b"PKL") else "is not a whole matrix"
    raise UserError(f"{ark.name}:{offset}: this entry {what}. Write the ark again, as Kaldi does.")


class FeatureTable:
    """A directory's feats.scp, whose matrices are read when asked for."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.locations = read_table(directory / "feats.scp")

    def __getitem__(self, key: str) -> np.ndarray:
        # The directory's own arks, even if it was moved or copied since the scp was written.
        location = _parse(self.locations[key].rpartition("/")[2])
        return _read_part(self.directory / location["file"], location)
