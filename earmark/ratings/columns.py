"""Which of a sheet's columns hold ratings: on what scale, and by whom."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from earmark.config.ratings import Scale, Sheets
from earmark.corpus.entries import MISSING
from earmark.corpus.headers import Headers
from earmark.corpus.rows import KNOWN, Row, column_name, words_in
from earmark.errors import Problems, UserError
from earmark.ratings.values import parse_rating
from earmark.wording import listed

LONG = ("rater", "scale", "word", "phone")  # what parts the rows of a long sheet
UNNAMED = "score"  # the rater of a column that names none
_CHOSEN = "*"  # by the config


def _set(words: str) -> frozenset[str]:
    return frozenset(words_in(words))


SCORE_WORDS = _set("score scores rating ratings")
RATER_WORDS = _set("rater listener judge annotator expert clinician slp juge auditeur")
_PASS = r"[\W_]*(?:(?:time|pass|trial|rep|repeat|round)[\W_]*\d+|retest|repeat)$"
SUMMARY_WORDS = _set(
    """mean avg average moy moyenne mittelwert media median médiane sd std stdev standard var
    variance se sem total sum min minimum max maximum range n count
    rounded category band class label"""
)
BESIDE_SUMMARY = (
    _set("deviation dev error of all the speaker overall raters listeners z") | RATER_WORDS
)
_REMARK = _set("note notes comment comments remark remarks date rounded category band class label")
_QUALITIES = _set(
    """severity roughness rough breathiness breathy strain asthenia hoarseness grade instability
    hypernasality hyponasality nasality resonance emission turbulence intelligibility articulation
    comprehensibility acceptability understandability naturalness accentedness accuracy fluency
    prosody prosodic completeness pronunciation effort sévérité intelligibilité"""
)
NOT_RATERS = _QUALITIES | _set(
    """pitch loudness quality rate stress confidence certainty difficulty overall consensus final
    pre post before after baseline followup time visit week month vowel sentence reading
    hz db predicted prediction pred model"""
)


@dataclass(frozen=True)
class Column:
    scale: Scale | None  # None where each row's `scale` cell says
    rater: str = ""  # empty where each row's `rater` cell says, or nothing does


@dataclass
class Layout:
    """The meaning of a sheet's columns."""

    ratings: dict[str, Column] = field(default_factory=dict)
    heard: dict[str, str] = field(default_factory=dict)  # the listener who typed in each
    summaries: list[str] = field(default_factory=list)  # named like raters, as in score_mean
    remarks: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [*self.ratings, *self.heard, *self.summaries, *self.remarks]


def is_named(config: Sheets, *names: str) -> bool:
    """Whether `raters` lists a rater, by name or by column."""
    plain = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    plain += [f"{word}{name}" for name in plain for word in ("rater", "score")]
    patterns = (re.sub(r"[^\w*]|_", "", each.casefold()) for each in config.raters)
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in plain)


def read_layout(rows: list[Row], config: Sheets, place: str, problems: Problems) -> Layout:
    layout, columns = Layout(), filled_columns(rows)
    for column in columns:
        if column in KNOWN:
            continue
        if heard := re.fullmatch(r"heard(?:_(.+)|\.?(\d.*))?", column):
            layout.heard[column] = heard[1] or heard[2] or column
        elif meaning := _meaning(column, columns, rows, config):
            words = set(words_in(meaning.rater))
            if _is_only_named_after_the_scale(column, meaning, columns, rows, config):
                continue
            if not words or is_named(config, column, meaning.rater):
                layout.ratings[column] = meaning
            elif words <= _REMARK:
                layout.remarks.append(column)
            elif words <= SUMMARY_WORDS | BESIDE_SUMMARY and words & SUMMARY_WORDS:
                layout.summaries.append(column)
            elif words & NOT_RATERS:
                layout.remarks.append(column)
                problems.add(
                    place,
                    f"{column} would be averaged as a rater, but is named like a scale or an"
                    " occasion. In the config, list it under `scale` or in `ignore_columns`; or in"
                    " `raters`, if it is one.",
                )
            elif meaning.scale is None and "scale" not in columns:
                layout.remarks.append(column)
                problems.add(
                    place,
                    f"{column} does not say which of the scales it rates. Head it <scale> or"
                    " <scale>_<rater>, or add a scale column.",
                )
            else:
                layout.ratings[column] = meaning
    for column, meaning in list(layout.ratings.items()):
        if meaning.scale is None and "scale" not in columns:
            problems.add(place, f"{column} needs a scale column, since there are several scales.")
            del layout.ratings[column]
            layout.remarks.append(column)
    taken = set()
    for column, meaning in layout.ratings.items():
        if meaning in taken and not re.search(_PASS, column):  # as score_1 and score.1
            layout.ratings[column] = Column(meaning.scale, column)
        taken |= set() if re.search(_PASS, column) else {meaning}
    if layout.heard and any(m.scale in (None, config.scale) for m in layout.ratings.values()):
        problems.add(
            place,
            f"{next(iter(layout.ratings))} and {next(iter(layout.heard))} are both filled in."
            " Keep scores or listeners' answers.",
        )
    return layout


def _is_only_named_after_the_scale(
    column: str, meaning: Column, beside: list[str], rows: list[Row], config: Sheets
) -> bool:
    """As `nasality_type` is beside `score_1`, or `PPD` beside the answers that it comes from."""
    scale = column_name(config.scale.name)
    if "score" in column or not column.startswith(scale) or is_named(config, column, meaning.rater):
        return False
    if any(other.startswith("heard") for other in beside):
        return column == scale
    if config.scales[1:] or not any(other.startswith("score") for other in beside):
        return False
    return column != scale or not share_on_scale(rows, column, config)


def filled_columns(rows: list[Row]) -> list[str]:
    columns = dict.fromkeys(column for row in rows for column in row.cells)
    return [column for column in columns if any(row.get(column) for row in rows)]


def _meaning(column: str, beside: list[str], rows: list[Row], config: Sheets) -> Column | None:
    scale, before, after = _split_at_scale(column, config.scales)
    sole = config.scale if len(config.scales) == 1 and "scale" not in beside else None
    if scale is None:
        if not (score := re.search(r"(?<![^\W\d_])score(?![^\W\d_]{2})", column)):
            before = column
        else:
            before, after = column[: score.start()], column[score.end() :]
            if after[:1].isalpha() and not (
                after in "ab" or f"score{chr(ord(after[0]) - 1)}" in beside
            ):
                return None  # "scores" or "scorer", and not scoreB
    elif scale.name == UNNAMED:
        scale = sole
    before, after = (_bare(part) for part in (before, after))
    rater = _rater_name(f"{before}_{after}".strip("_"))
    if before and not (config.raters != ("*",) and is_named(config, column, rater)):
        words = words_in(re.sub(_PASS, "", before))
        numbered = len(words) == 2 and (words[1].isdigit() or len(words[1]) == 1)
        short = bool(scale or before != column) and words[:1] == ["r"]
        if not (numbered and (words[0] in RATER_WORDS or short)):
            return None
        if before == column and not share_on_scale(rows, column, config):
            return None  # it says who rated
    elif not before and not (scale or after or "score" in column):
        return None
    return Column(scale or sole, rater)


def _split_at_scale(column: str, scales: Sequence[Scale]) -> tuple[Scale | None, str, str]:
    for scale in sorted(scales, key=lambda scale: (scale.name == UNNAMED, -len(scale.name))):
        name = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", scale.name.casefold())))
        edge = r"\d" if name[-1].isdigit() else r"[^\W\d_]"
        if match := re.search(rf"(?<![^\W\d_]){name}(?!{edge})", column):
            return scale, column[: match.start()], column[match.end() :]
    return None, "", ""


def _bare(part: str) -> str:
    """Without the word score, or punctuation at its ends."""
    part = re.sub(r"(?<![^\W\d_])(score|rating)(?![^\W\d_])", "", part)
    return re.sub(r"^[\W_]+|[\W_]+$", "", part)


def _rater_name(written: str) -> str:
    """ "Rater 1 Time 2" and "rater1time1" are both rater 1."""
    name = re.sub(_PASS, "", written) or written
    return re.sub(rf"^(?:{'|'.join(RATER_WORDS)})(?:[\W_]+(?=\w)|(?=\d))", "", name)


def read_scale_cells(
    rows: list[Row], config: Sheets, headers: Headers, problems: Problems
) -> dict[str, Scale | None]:
    """The scale that each `scale` cell names: exactly, or else as "CAPE-V Severity" does."""
    first = {row.get("scale"): row for row in reversed(rows) if row.get("scale")}
    found: dict[str, Scale | None] = dict.fromkeys(reversed(first))
    named: dict[Scale, dict[str, list[str]]] = {}  # by the rest of the cell, such as "capev"
    for cell in found:
        written = column_name(cell)
        renamed = headers.renamed([written])
        name = renamed or ("" if headers.ignores([written]) else written)
        scale, before, after = _split_at_scale(name, config.scales)
        if scale:
            rest = _CHOSEN if renamed else "".join(words_in(_bare(before) + _bare(after)))
            named.setdefault(scale, {}).setdefault(rest, []).append(cell)
    # CAPE-V and GRBAS both have a roughness. The protocol with more of the run's scales is meant.
    covered = Counter(rest for spellings in named.values() for rest in spellings)
    for scale, spellings in named.items():
        rank = {rest: (rest == _CHOSEN, covered[rest], not rest) for rest in spellings}
        best = [cells for rest, cells in spellings.items() if rank[rest] == max(rank.values())]
        if best[1:]:
            problems.add(
                first[best[1][0]].place,
                f"{listed(cells[0] for cells in best)} could each be the scale {scale.name}. In the"
                " config, choose a `worksheet`, or list the others in `ignore_columns`.",
            )
        found |= dict.fromkeys(best[0], scale)
    return found


def share_on_scale(rows: list[Row], column: str, config: Sheets) -> float:
    """Of the column's cells, those that could be ratings."""

    def fits(cell: str, scale: Scale) -> bool:
        try:
            parse_rating(cell, scale, config.missing)
        except UserError:
            return False
        return True

    cells = [cell for row in rows if (cell := row.get(column)).casefold() not in MISSING]
    fitting = {cell for cell in set(cells) if any(fits(cell, scale) for scale in config.scales)}
    return sum(cell in fitting for cell in cells) / max(len(cells), 1)
