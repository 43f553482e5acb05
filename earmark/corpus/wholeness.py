"""Whether a file's bytes are all there. FFmpeg reads most broken files without complaint."""

import io
import struct
from dataclasses import dataclass
from typing import BinaryIO

from earmark.errors import UserError

_UNKNOWN_SIZE = 0x7F000000  # and above: what programs that write to a pipe put in a 32-bit header
_LONGEST_OGG_PAGE = 65_307
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # which some programs append to any file


@dataclass(frozen=True)
class _Chunks:
    first: int
    header: str  # an id and a size, for `struct`
    samples_id: bytes
    alignment: int = 2
    counts_header: bool = False


_RIFF = _Chunks(12, "<4sI", b"data")
_LAYOUTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"BW64": _RIFF,
    b"RIFX": _Chunks(12, ">4sI", b"data"),
    b"FORMDS16": _Chunks(12, "<4sI", b"SDA_"),  # NSP
    b"FORM": _Chunks(12, ">4sI", b"SSND"),  # AIFF
    b"riff": _Chunks(40, "<4s12xQ", b"data", 8, counts_header=True),  # Wave64
    b"caff": _Chunks(8, ">4sQ", b"data", 1),
}


def cut_short(share: float | None = None) -> UserError:
    evidence = "it stops midway" if share is None else f"it has {share:.0%} of its samples"
    return UserError(f"is cut short: {evidence}. Copy it again.")


def check_bytes(file: BinaryIO) -> None:
    size = file.seek(0, io.SEEK_END)
    if size == 0:
        raise UserError("is empty. Export it again, or remove its row.")
    file.seek(0)
    magic = file.read(8)
    if layout := _LAYOUTS.get(magic) or _LAYOUTS.get(magic[:4]):
        _check_chunks(file, size, layout)
    elif magic[:4] == b"OggS":
        file.seek(max(size - _LONGEST_OGG_PAGE, 0))
        _check_last_page(file.read().rpartition(b"OggS\0")[2])
    file.seek(0)


def states_length(file: BinaryIO, first_frame: int) -> bool:
    """Whether an MP3 has a frame before its sound that counts the rest. If not, FFmpeg guesses."""
    file.seek(start := max(first_frame - 2000, 0))
    before = file.read(first_frame - start)
    return any(name in before for name in (b"\0\0Xing", b"\0\0Info", b"\0\0VBRI"))


def _check_chunks(file: BinaryIO, size: int, layout: _Chunks) -> None:
    header = struct.Struct(layout.header)
    at, long_length = layout.first, None
    while at + header.size <= size:
        file.seek(at)
        name, length = header.unpack(file.read(header.size))
        length = max(length - header.size * layout.counts_header, 0)
        at += header.size
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        if name == layout.samples_id:
            break
        if size - at < length < _UNKNOWN_SIZE:  # in the header, or in an AVI file's frames
            raise cut_short()
        at += length + -length % layout.alignment
    else:
        return

    if long_length is None and header.size == 8 and length >= _UNKNOWN_SIZE:
        return
    length = length if long_length is None else long_length
    if not 0 < length < 1 << 62:  # left open, so that FFmpeg reads to the end
        return
    if size - at < length - 1:
        raise cut_short((size - at) / length)

    # A recorder that crashes leaves more samples than its header last counted.
    file.seek(at + length)
    after = file.read(1 << 16)
    rest = size - at - length
    is_much = rest > min(1024 + length / 50, 1 << 15)
    if is_much and after.strip(b"\0") and not _is_chunk(after, rest, header):
        raise UserError(
            f"has a header that counts only {length / (size - at):.0%} of its samples, as if the"
            " recorder had crashed. Export it again, or import it into an editor as raw samples."
        )


def _is_chunk(start: bytes, room: int, header: struct.Struct) -> bool:
    for padding in range(8):  # which writers add or leave out
        name, length = header.unpack_from(start, padding)
        is_named = name.isascii() and name.decode().isprintable() and name not in _LAYOUTS
        if (is_named and length <= room) or start.startswith(_TAGS, padding):
            return True
        if start[padding]:
            break
    return False


def _check_last_page(page: bytes) -> None:
    """From after its version: 21 bytes, a count of segments, their sizes, and the segments."""
    if len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]]):
        raise cut_short()
