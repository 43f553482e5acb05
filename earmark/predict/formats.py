"""Scores as a table to read, as TSV and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from earmark.config import Scale
from earmark.corpus.sheets import format_tsv
from earmark.predict.manifest import direction
from earmark.predict.results import FLAGS, Score, Scores, SpeakerScore


def as_json(scores: Scores) -> str:
    return json.dumps(asdict(scores), indent=1, default=Scale.model_dump) + "\n"


def as_tsv(scores: Scores) -> str:
    several, simulated = len(scores.scales) > 1, "yes" if scores.simulated else "no"

    def row(level: str, each: Score, items: int, enough: str | None) -> list[object]:
        cells = [level, each.id, each.score, each.low, each.high, each.speaker, each.visit]
        return [*cells, items, enough, " ".join(each.flags), simulated, *[each.scale] * several]

    rows = [row("recording", r, 1, None) for r in scores.recordings]
    rows += [row("speaker", s, s.items, _enough(s)) for s in scores.speakers]
    header = ["level", "id", "score", "low", "high", "speaker", "visit", "items", "enough_items"]
    return format_tsv([*header, "flags", "simulated", *["scale"] * several], rows)


def as_table(scores: Scores) -> str:
    return "\n".join(_tables(scores, scale) for scale in scores.scales if scores.recordings)


def _tables(scores: Scores, scale: Scale) -> str:
    system = scores.systems[scale.name]
    recordings = [r for r in scores.recordings if r.scale == scale.name]
    speakers = [s for s in scores.speakers if s.scale == scale.name]
    title = f"{scale.name}, {scale.low:g} to {scale.high:g} ({direction(scale)}), by {system}"
    if recordings[0].low is None:
        title = f"{system}, in units of its own ({direction(scale)})"
    parts = [
        printable(title),
        _aligned(
            ["recording", "score", "90% interval", "flags"],
            [[*_cells(r), " ".join(r.flags)] for r in recordings],
        ),
        _aligned(
            ["speaker", "score", "90% interval", "items", "enough items", "flags"],
            [[*_cells(s), str(s.items), _enough(s), " ".join(s.flags)] for s in speakers],
        ),
    ]
    return "\n\n".join(parts) + "\n"


def remarks(scores: Scores) -> Iterator[str]:
    """What to say beside the scores, in any format."""
    if raised := {flag for speaker in scores.speakers for flag in speaker.flags}:
        yield from (f"{flag}: {meaning}." for flag, meaning in FLAGS.items() if flag in raised)
    if raised - {"repeated", "incomplete"}:
        yield "A flagged recording's score may be off by more than its interval allows."
    if len({r.id for r in scores.recordings if r.speaker == r.id}) > 1:
        yield (
            "Each recording was taken as a speaker of its own. To pool a person's recordings, use"
            " --speaker NAME, --speaker-per-folder, or a sheet with a speaker column."
        )
    yield from scores.notes


def printable(text: str) -> str:
    """A file's name must not move the terminal's cursor, or pass for a row of its own."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _enough(speaker: SpeakerScore) -> str:
    return {True: "yes", False: "no", None: ""}[speaker.enough_items]


def _cells(each: Score) -> list[str]:
    interval = "" if each.low is None else f"{each.low:.2f} to {each.high:.2f}"
    return [printable(each.id), f"{each.score:.2f}", interval]


def _aligned(header: list[str], rows: list[list[str]]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines = zip(*columns, strict=True)
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)


FORMATS = {"table": as_table, "tsv": as_tsv, "json": as_json}
