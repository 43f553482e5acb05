"""CTM files: `utt channel start duration token`, in seconds."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from earmark.errors import UserError
from earmark.store.atomic import write_text
from earmark.store.text import read_text

_FORM = "`id channel start duration token`, in seconds"


class Token(NamedTuple):
    start: float
    end: float
    label: str
    place: str = ""  # file and line


def read_ctm(path: Path) -> dict[str, list[Token]]:
    tokens, misfits = defaultdict(list), []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not (fields := line.split()) or line.startswith(";;"):
            continue
        try:
            start, duration = float(fields[2]), float(fields[3])
            if not math.isfinite(start + duration):
                raise ValueError
        except (ValueError, IndexError):
            misfits.append(number)
            continue
        label = fields[4] if len(fields) > 4 else ""
        tokens[fields[0]].append(Token(start, start + duration, label, f"{path}:{number}"))
    if len(misfits) > max(1, sum(map(len, tokens.values()))):
        raise UserError(
            f"{path}:{misfits[0]}: this is not a CTM, whose lines are {_FORM}. From ELAN or"
            " another editor, export Praat TextGrids, and give their folder as align.words."
        )
    if misfits:
        others = ", ".join(map(str, misfits[1:4]))
        count = f" {len(misfits)} lines are not, such as {others}." if others else ""
        raise UserError(f"{path}:{misfits[0]}: expected {_FORM}.{count} Correct the CTM.")
    return dict(tokens)


def write_ctm(path: Path, tokens: Mapping[str, list[Token]]) -> None:
    lines = (
        f"{id} 1 {token.start:.3f} {round(token.end, 3) - round(token.start, 3):.3f}"
        f" {'_'.join(token.label.split())}\n"
        for id in sorted(tokens)
        for token in tokens[id]
    )
    write_text(path, "".join(lines))
