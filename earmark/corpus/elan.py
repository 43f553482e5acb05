"""ELAN's annotations: its own .eaf files, and its export as tab-delimited text."""

import csv
import re
from itertools import groupby, takewhile
from pathlib import Path
from xml.etree import ElementTree

from earmark.corpus.ctm import Token
from earmark.corpus.entries import parse_time
from earmark.corpus.textgrids import Tier
from earmark.errors import UserError
from earmark.store.text import read_text

_VIDEO_TIME = re.compile(r"\d\d(:\d\d){3}")  # in frames of a rate that the file does not give
_NOT_TIERS = re.compile(r"(?i)(begin|end) time|duration|file( path)?$")


def read_eaf(path: Path) -> list[Tier]:
    """A tier's name is followed by its participant's, if it has one."""
    try:
        root = ElementTree.parse(path).getroot()
        media = root.find("HEADER/MEDIA_DESCRIPTOR")
        origin = 0 if media is None else int(media.get("TIME_ORIGIN", 0))
        slots = {
            slot.get("TIME_SLOT_ID"): (int(value) + origin) / 1000
            for slot in root.iter("TIME_SLOT")
            if (value := slot.get("TIME_VALUE"))
        }
    except (ElementTree.ParseError, ValueError, LookupError):
        raise UserError(f"{path}: this ELAN file is cut off or damaged. Save it again.") from None
    notes = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}
    tiers = []
    for number, tier in enumerate(root.iter("TIER"), start=1):
        tokens = []
        for note in tier.iterfind("ANNOTATION/*"):
            timed = note
            for _ in range(10):  # a dependent tier takes its parent's times
                timed = notes.get(timed.get("ANNOTATION_REF", ""), timed)
            start, end = (slots.get(timed.get(f"TIME_SLOT_REF{n}")) for n in (1, 2))
            label = note.findtext("ANNOTATION_VALUE", "").strip()
            if label and start is not None and end is not None:
                tokens.append(Token(start, end, label, f"{path}: at {start:g} s"))
        name = " ".join(filter(None, [tier.get("TIER_ID"), tier.get("PARTICIPANT")]))
        tiers.append(Tier(number, name, sorted(tokens)))
    return tiers


def read_tab_delimited(path: Path) -> list[Tier]:
    """With a row for each annotation, or with a header and a column for each tier.

    Times may be in any of ELAN's forms, or in several at once. Audacity's labels are read too.
    """
    lines = read_text(path).split("\n")
    found: dict[str, list[Token]] = {}
    header: list[str] = []
    for number, line in enumerate(lines, start=1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter="\t"))]
        if len(cells) < 3 or cells[0].startswith("#"):
            continue
        if cells[0].casefold().startswith("begin time"):
            header = cells
            continue
        if header:
            named = list(zip(header, cells, strict=False))
            times = [cell for name, cell in named if name.casefold().startswith(("begin", "end t"))]
            labels = [(name, cell) for name, cell in named if not _NOT_TIERS.match(name)]
        else:
            first = 0 if _is_time(cells[0]) else 1 if _is_time(cells[1]) and len(cells) < 5 else 2
            first = 1 if first == 2 and re.search(r"\d[:.,]\d", cells[1]) else first
            times = list(takewhile(_is_time, cells[first:-1]))
            labels = [(" ".join(filter(None, cells[:first])), cells[first + len(times)])]
        seconds = [each for each, _ in groupby(_seconds(times))]
        if len(seconds) < 2 or seconds[1] < seconds[0]:
            if found:
                raise UserError(f"{path}:{number}: found no begin and end time. Export it again.")
            continue
        for name, label in labels:
            token = Token(seconds[0], seconds[1], label, f"{path}:{number}")
            found.setdefault(name, []).extend([token] * bool(label))
    if not found:
        raise UserError(
            f"{path}: not ELAN's tab-delimited text. Export it with begin and end times, or give"
            " the .eaf file."
        )
    return [Tier(n, name, sorted(tokens)) for n, (name, tokens) in enumerate(found.items(), 1)]


def _is_time(cell: str) -> bool:
    return parse_time(cell) is not None or bool(_VIDEO_TIME.fullmatch(cell))


def _seconds(cells: list[str]) -> list[float]:
    """A whole number counts milliseconds."""
    times = ((parse_time(cell), 1000 if cell.isdigit() else 1) for cell in cells)
    return [round(time / unit, 3) for time, unit in times if time is not None]
