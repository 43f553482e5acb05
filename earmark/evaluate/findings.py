"""For stage 7, until it reads typed results."""

from collections.abc import Callable
from typing import Any


def findings(audit: dict[str, Any], quote: Callable[[str], str] = str) -> list[str]:
    return list(map(quote, audit["findings"]))
