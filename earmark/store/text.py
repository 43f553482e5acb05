"""Text files as people save them."""

import re
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from earmark.errors import UserError


def read_text(path: Path) -> str:
    """The file's text with composed accents and Unix line ends."""
    data = path.read_bytes()
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or match.encoding == "cp1252":
        _refuse_a_mixture(path, data)
    if match is None:
        raise UserError(f"{path}: not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", str(match)))


def _refuse_a_mixture(path: Path, data: bytes) -> None:
    """No one encoding reads such a file: either would garble the other's accents."""
    utf_8: list[int] = []
    other: list[int] = []
    for number, line in enumerate(data.splitlines(), start=1):
        if not line.isascii():
            (utf_8 if line.decode(errors="ignore").encode() == line else other).append(number)
    if utf_8 and other and b"\0" not in data:
        odd, usual = sorted([other, utf_8], key=len)
        raise UserError(
            f"{path}:{odd[0]}: this line is {'' if odd is utf_8 else 'not '}UTF-8, unlike line"
            f" {usual[0]}. Type its accents again, and save the whole file as UTF-8."
        )
