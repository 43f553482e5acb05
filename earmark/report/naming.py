"""Names for files, made from the names of people and of recordings."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

_LONGEST = 40  # letters, of up to four bytes each


def file_names(wanted: Mapping[str, str]) -> dict[str, str]:
    """For each key, a safe form of the name that it wants.

    A name that had to be changed, or that a file system could take for another, ends in a digest
    of its key. So a later run does not write one person's file over another's.
    """
    safe = {key: re.sub(r"[^\w .-]+", "_", name)[-_LONGEST:] for key, name in wanted.items()}
    folded = {key: unicodedata.normalize("NFKC", name).casefold() for key, name in safe.items()}
    uses = Counter(folded.values())
    return {
        key: name
        if name == wanted[key] and uses[folded[key]] == 1
        else f"{name}+{hashlib.sha256(key.encode(errors='backslashreplace')).hexdigest()[:8]}"
        for key, name in safe.items()
    }
