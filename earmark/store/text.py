"""Text files as people save them."""

import re
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from earmark.errors import UserError


def read_text(path: Path) -> str:
    """The file's text with composed accents and Unix line ends."""
    match = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if match is None:
        raise UserError(f"{path}: not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", str(match)))
