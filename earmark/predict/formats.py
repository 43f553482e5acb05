"""Scores as a table to read, as TSV and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from earmark.corpus.sheets import format_tsv
from earmark.predict.results import FLAGS, Score, Scores, SpeakerScore
from earmark.wording import count


def as_json(scores: Scores) -> str:
    return json.dumps(asdict(scores) | {"scale": scores.scale.model_dump()}, indent=1) + "\n"


def as_tsv(scores: Scores) -> str:
    def row(level: str, each: Score) -> list[object]:
        return [level, each.id, each.score, each.low, each.high, each.speaker, each.visit]

    simulated = "yes" if scores.simulated else "no"
    rows = [
        [*row("recording", r), 1, None, " ".join(r.flags), simulated] for r in scores.recordings
    ]
    rows += [
        [*row("speaker", s), s.items, _enough(s), " ".join(s.flags), simulated]
        for s in scores.speakers
    ]
    header = ["level", "id", "score", "low", "high", "speaker", "visit"]
    return format_tsv([*header, "items", "enough_items", "flags", "simulated"], rows)


def as_table(scores: Scores) -> str:
    if not scores.recordings:
        return ""
    scale, title = scores.scale, scores.system
    if scores.recordings[0].low is not None:
        better = "higher" if scale.higher_is_better else "lower"
        title = f"{scale.name}, {scale.low:g} to {scale.high:g} ({better} is better), by {title}"
    recordings = [[*_cells(r), " ".join(r.flags)] for r in scores.recordings]
    speakers = [[*_cells(s), str(s.items), _enough(s), " ".join(s.flags)] for s in scores.speakers]
    parts = [
        printable(title),
        _aligned(["recording", "score", "90% interval", "flags"], recordings),
        _aligned(["speaker", "score", "90% interval", "items", "enough items", "flags"], speakers),
    ]
    return "\n\n".join(parts) + "\n"


def remarks(scores: Scores, enough_items: int | None) -> Iterator[str]:
    """What to say beside the scores, in any format."""
    if raised := {flag for speaker in scores.speakers for flag in speaker.flags}:
        yield from (f"{flag}: {meaning}." for flag, meaning in FLAGS.items() if flag in raised)
    if raised - {"repeated", "incomplete"}:
        yield "A flagged recording's score may be off by more than its interval allows."
    if sum(r.speaker == r.id for r in scores.recordings) > 1:
        yield (
            "Each recording was taken as a speaker of its own. To pool a person's recordings, use"
            " --speaker NAME, --speaker-per-folder, or a sheet with a speaker column."
        )
    if enough_items and scores.speakers:
        yield (
            f"With {count(enough_items, 'item')} a speaker has enough: more would no longer narrow"
            " the interval."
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
