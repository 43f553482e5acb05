"""Pieces of earlier work, found by a key that names all that they depend on.

A file of pieces has an index beside it, with a line `key offset size checksum note` for each.
Neither ever changes once it is in place, and the index comes last, so jobs need no lock.
"""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from earmark.store.atomic import replacing, write_text
from earmark.store.stamps import digest_of

INDEX = ".keys"


class Piece(NamedTuple):
    content: bytes
    note: str  # one word


class Cache:
    def __init__(self, folders: Iterable[Path]) -> None:
        self._places: dict[str, tuple[Path, str]] = {}
        for index in (index for folder in folders for index in folder.glob(f"[!.]*{INDEX}")):
            file, lines = index.with_suffix(""), index.read_text(errors="replace").splitlines()
            self._places |= {key: (file, at) for key, _, at in (n.partition(" ") for n in lines)}

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def get(self, key: str) -> Piece | None:
        """None too for a piece that has been damaged or removed, which is then made again."""
        try:
            file, place = self._places[key]
            offset, size, checksum, note = place.split()
            with file.open("rb") as pieces:
                pieces.seek(int(offset))
                piece = Piece(pieces.read(int(size)), note)
        except (KeyError, ValueError, OSError):
            return None
        return piece if _checksum(key, piece) == checksum else None


class PieceWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._lines: list[str] = []

    def add(self, key: str, piece: Piece) -> int:
        """Append the piece, and return its offset."""
        offset, size = self.file.tell(), len(piece.content)
        self.file.write(piece.content)
        self._lines.append(f"{key} {offset} {size} {_checksum(key, piece)} {piece.note}\n")
        return offset

    def write_index(self, path: Path) -> None:
        write_text(path.with_name(path.name + INDEX), "".join(self._lines))


def share(source: Cache, keys: list[str], folder: Path) -> None:
    """Copy pieces into a folder that other experiments read and write at the same time."""
    path = folder / digest_of(keys)[:32]
    with replacing(path) as draft, draft.open("wb") as file:
        writer = PieceWriter(file)
        for key in keys:
            if piece := source.get(key):
                writer.add(key, piece)
    writer.write_index(path)


def _checksum(key: str, piece: Piece) -> str:
    return f"{zlib.crc32(piece.content, zlib.crc32(f'{key} {piece.note}'.encode())):08x}"
