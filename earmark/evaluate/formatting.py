"""Figures and tables as Markdown that also reads well in a terminal."""

import math
import re
from collections.abc import Iterable, Sequence

from earmark.evaluate.results import Estimate

ABSENT = "–"


def figure(estimate: Estimate | None, *, signed: bool = False, interval: bool = True) -> str:
    if not estimate or estimate.value is None:
        return ABSENT
    value = f"{estimate.value:{'+' if signed else ''}.3f}"
    if estimate.low is None or not interval:
        return value
    return f"{value} [{estimate.low:.2f}, {estimate.high:.2f}]"


def p_value(p: float | None) -> str:
    """Rounded up, so that it never looks smaller than it is."""
    return ABSENT if p is None else f"{math.ceil(p * 1000) / 1000:.3f}"


def literal(text: str) -> str:
    """A user's text, which must not turn into markup."""
    marked = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return marked.replace("&", "&amp;").replace("<", "&lt;")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in lines)
