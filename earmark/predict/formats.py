"""Scores as a table to read, as TSV and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from pydantic import BaseModel

from earmark.corpus.sheets import format_tsv
from earmark.predict.figures import Figures, describe_details, in_words, is_weak
from earmark.predict.results import FLAGS, Score, Scores, SpeakerScore
from earmark.predict.takes import grouped
from earmark.predict.visits import in_order
from earmark.wording import listed


def as_json(scores: Scores) -> str:
    return json.dumps(asdict(scores), indent=1, default=BaseModel.model_dump) + "\n"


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
    if not scores.recordings:
        return ""
    scales, shown = {scale.name: scale for scale in scores.scales}, Figures(scores)
    kinds = grouped(scales.values(), shown.describe)
    titles = (f"{listed(s.name for s in own)}: {shown.describe(own[0])}." for own in kinds)
    parts = ["\n".join(map(printable, titles))]
    if len(scores.recordings) > len(scores.speakers):
        parts.append(_recordings(scores, shown))
    header = ["speaker", "scale", "score", "likely range", "in words", "controls"]
    rows = []
    for each in _by_visit(scores.speakers):
        scale, controls = scales[each.scale], scores.controls.get(each.scale)
        is_first, is_alone = scale is scores.scales[0], len(scales) == 1
        rows.append(
            [
                each.id * is_first,
                each.scale * (not is_alone),
                shown.number(each.score, each.scale),
                shown.span(each.low, each.high, each.scale),
                in_words(scale, each),
                shown.span(controls.low, controls.high, each.scale) if controls else "",
                str(each.items) * is_first,
                _enough(each),
                " ".join(each.flags) * is_first,
            ]
        )
    parts.append(_aligned([*header, "recordings", "enough", "flags"], rows))
    if scores.changes:
        parts.append(_changes(scores, shown))
    is_rated = any(each.low is not None for each in scores.speakers)
    legend = {
        "likely range: where the listeners' own rating would lie, nine times in ten.": is_rated,
        "controls: the scores of nine in ten of the study's typical speakers.": scores.controls,
        "enough: yes if more recordings would hardly change the score.": any(
            map(_enough, scores.speakers)
        ),
        "margin: how far chance and a change of room may move the score.": scores.changes,
    }
    return "\n\n".join(filter(None, [*parts, "\n".join(filter(legend.get, legend))])) + "\n"


def _by_visit(speakers: list[SpeakerScore]) -> Iterator[SpeakerScore]:
    for own in grouped(speakers, lambda each: each.speaker):
        for visit in in_order(each.visit for each in own):
            yield from (each for each in own if each.visit == visit)


def _recordings(scores: Scores, shown: Figures) -> str:
    """A row for each. Takes of one file name it once, and several scales show no intervals."""
    rows, above, is_alone = [], "", len(scores.scales) == 1
    for own in grouped(scores.recordings, lambda each: each.id):
        first = own[0]
        name, times = first.id, ""
        if name == f"{first.audio} {first.start:g}-{first.end:g} s":
            name, times = first.audio, f"{first.start:.1f}-{first.end:.1f}"
        cells = [shown.number(each.score, each.scale) for each in own]
        cells.append(shown.span(first.low, first.high, first.scale) * is_alone)
        weak = [word.word for word in first.word_details if is_weak(scores, first, word)]
        flags = dict.fromkeys(flag for each in own for flag in each.flags)
        rows.append([name * (name != above), times, *cells, listed(weak, 4), " ".join(flags)])
        above = name
    names = ["score"] if is_alone else [scale.name for scale in scores.scales]
    return _aligned(["recording", "seconds", *names, "likely range", "weak words", "flags"], rows)


def _changes(scores: Scores, shown: Figures) -> str:
    rows = [
        [
            f"{each.speaker}, {each.before} to {each.after}" * (each is own[0]),
            each.scale * (len(own) > 1),
            shown.number(each.difference, each.scale, signed=True),
            shown.number(each.margin, each.scale),
            each.verdict,
        ]
        for own in grouped(scores.changes, lambda each: (each.speaker, each.before, each.after))
        for each in own
    ]
    return _aligned(["visits", "scale", "change", "margin", "verdict"], rows)


def remarks(scores: Scores) -> Iterator[str]:
    """What to say beside the scores, in any format."""
    if raised := {flag for each in (*scores.speakers, *scores.recordings) for flag in each.flags}:
        yield from (f"{flag}: {meaning}." for flag, meaning in FLAGS.items() if flag in raised)
    if raised - {"repeated", "incomplete", "unfamiliar", "transcribed"}:
        yield "A flagged recording's score may be off by more than its interval allows."
    if any(each.word_details for each in scores.recordings):
        yield from describe_details(scores)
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


def _aligned(header: list[str], rows: list[list[str]]) -> str:
    """Without the columns that are empty."""
    every = zip(header, *rows, strict=True)
    columns = [list(map(printable, column)) for column in every if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines = zip(*columns, strict=True)
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)


FORMATS = {"table": as_table, "tsv": as_tsv, "json": as_json}
