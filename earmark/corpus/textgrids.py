"""Praat's TextGrids, in their long and short text forms."""

import re
from pathlib import Path
from typing import NamedTuple

from earmark.corpus.ctm import Token
from earmark.errors import UserError
from earmark.store.atomic import replacing
from earmark.store.text import read_text

# Praat reads only quoted texts, <flags> and free numbers. The long form's other words are comments.
_VALUES = re.compile(
    r'("(?:[^"]|"")*"(?!")|<\w+>)|(?<![^\s=])([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)'
    r"|!.*|\[[\d ]*\]"
)
_HEAD, _TIER_HEAD = 6, 5  # values, of which the last counts the tiers, or the tier's entries


class Tier(NamedTuple):
    number: int  # from 1, as Praat shows it
    name: str
    tokens: list[Token]  # the intervals that have a label


def read_textgrid(path: Path) -> list[Tier]:
    """Its interval tiers."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    # praatio stumbles over exponents and signs, and takes a cut file for a whole one. So it is
    # given the short form, one value to a line, and what it finds is checked against the counts.
    values = [
        text or f"{float(number):.12f}"
        for text, number in _VALUES.findall(read_text(path))
        if text or number
    ]
    if values[1:2] != ['"TextGrid"']:
        raise UserError(f"{path}: not a TextGrid in text form. In Praat, use Save as text file.")
    tiers, at = [], _HEAD
    try:
        short_form = "\n".join(['"ooTextFile short"', values[1], "", *values[2:], ""])
        found = parseTextgridStr(short_form, includeEmptyIntervals=True)["tiers"]
        is_whole = len(found) >= float(values[at - 1])
        for number, tier in enumerate(found, start=1):
            is_whole &= len(tier["entries"]) >= float(values[at + _TIER_HEAD - 1])
            at += _TIER_HEAD + sum(map(len, tier["entries"]))
            if tier["class"] == "IntervalTier":
                tokens = [
                    Token(float(start), float(end), label, f"{path}: at {float(start):g} s")
                    for start, end, label in tier["entries"]
                    if label
                ]
                tiers.append(Tier(number, tier["name"], tokens))
    except (ValueError, IndexError, PraatioException):
        is_whole = False
    if not is_whole:
        raise UserError(f"{path}: this TextGrid is cut off or damaged. Copy or save it again.")
    return tiers


def write_textgrid(path: Path, seconds: float, tiers: dict[str, list[Token]]) -> None:
    """In the long form. The tokens of a tier must not overlap."""
    from praatio.textgrid import IntervalTier, Textgrid

    grid = Textgrid(0, seconds)
    for name, tokens in tiers.items():
        grid.addTier(IntervalTier(name, [token[:3] for token in tokens], 0, seconds))
    with replacing(path) as draft:
        grid.save(str(draft), "long_textgrid", includeBlankSpaces=True)
