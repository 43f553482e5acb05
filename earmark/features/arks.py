"""Kaldi arks. Only this module touches kaldiio, whose own loaders unpickle and run pipes."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from kaldiio import matio

from earmark.corpus.rows import find_file
from earmark.corpus.tables import read_table
from earmark.errors import UserError


def append(ark: BinaryIO, key: str, matrix: np.ndarray) -> int:
    """Write one entry, and return the offset that an scp gives for it."""
    ark.write(key.encode() + b" ")
    offset = ark.tell()
    matio.write_array(ark, matrix)
    return offset


def read_entry(location: str, bases: list[Path]) -> np.ndarray:
    """The matrix or vector at an scp's `path:offset`. The path is tried under each base."""
    match = re.fullmatch(r"(.+?)(?::(\d+))?", location)
    if not match or location.endswith("|") or location.startswith("|"):
        raise UserError(f'"{location}" is not a place in an ark. Only a wav.scp may hold a pipe.')
    path = find_file(match[1], bases)
    try:
        with path.open("rb") as ark:
            return _read(ark, int(match[2] or 0))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Correct the scp.") from None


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
        name, _, offset = self.locations[key].rpartition("/")[2].partition(":")
        with open(f"{self.directory}/{name}", "rb") as ark:
            return _read(ark, int(offset))
