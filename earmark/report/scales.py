"""Tables and remarks are written for one scale. With several, `Scales` puts them together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from earmark.evaluate.formatting import ABSENT, p_value
from earmark.evaluate.results import (
    UNITS,
    Comparison,
    Estimate,
    Levels,
    Results,
    Unit,
)
from earmark.report.document import (
    Cell,
    Number,
    Paragraph,
    Row,
    Table,
)
from earmark.report.speakers import Speaker
from earmark.wording import count, listed

BRIEF_HEADER = ["utterance r", "speaker r", "speaker RMSE"]
RATERS = {
    "pairwise": "two raters",
    "one_against_rest": "one rater against the rest",
    "ceiling": "the raters’ ceiling",
}
CEILING = (
    "The ceiling is the r that a faultless system would reach with the raters’ mean, which has"
    " errors of its own. It is estimated from the agreement between two raters."
)


@dataclass(frozen=True)
class Scales:
    all: list[Results]
    speakers: dict[str, list[Speaker]]

    @property
    def first(self) -> Results:
        return self.all[0]

    @property
    def several(self) -> bool:
        return len(self.all) > 1

    @property
    def rated(self) -> list[Results]:
        return [results for results in self.all if results.systems]

    def table(
        self,
        title: str,
        header: Sequence[str],
        rows_of: Callable[[Results], Iterable[Row]],
        caption: str = "",
        among: list[Results] | None = None,
    ) -> Iterator[Table]:
        """Nothing if it has no rows. With several scales, each one's rows start with its name."""
        rows = [
            replace(row, cells=["" if number else results.scale.name, *row.cells])
            if self.several
            else row
            for results in (self.rated if among is None else among)
            for number, row in enumerate(rows_of(results))
        ]
        if rows:
            yield Table(title, ["scale", *header] if self.several else header, rows, caption)

    def say(
        self,
        sentences_of: Callable[[Results], Iterable[str]],
        like: Paragraph = Paragraph(""),  # noqa: B008
        among: list[Results] | None = None,
    ) -> Iterator[Paragraph]:
        """Each sentence once, after the scales that it holds for unless it holds for all."""
        held = defaultdict(list)
        for results in self.rated if among is None else among:
            for sentence in sentences_of(results):
                held[sentence].append(results.scale.name)
        for sentence, names in held.items():
            some = "" if len(names) == len(self.all) else f"For {listed(names)}: "
            yield replace(like, text=some + sentence)


def number_at(levels: Levels, unit: Unit, metric: str, *, signed: bool = False) -> Number:
    return Number(levels.get(unit, {}).get(metric), signed)


def brief_cells(levels: Levels, *, signed: bool = False) -> list[Cell]:
    pairs: list[tuple[Unit, str]] = [(unit, "pearson") for unit in UNITS] + [("speaker", "rmse")]
    return [number_at(levels, unit, metric, signed=signed) for unit, metric in pairs]


def with_p(estimate: Estimate | None, *, signed: bool = False) -> list[Cell]:
    return [Number(estimate, signed), p_value(estimate.p if estimate else None)]


def system_row(results: Results, name: str, cells: Sequence[Cell]) -> Row:
    best = name == results.most_accurate()
    return Row([results.label(name), *cells], "best" if best else "")


def rest_row(group: Comparison, blanks: int) -> Iterator[Row]:
    if (raters := group.raters) and raters.speaker["one_against_rest"].value is not None:
        rs = [Number(each["one_against_rest"]) for each in (raters.utterance, raters.speaker)]
        yield Row([RATERS["one_against_rest"], *rs, *[ABSENT] * blanks], "reference")


def size(groups: Iterable[Comparison | None]) -> str:
    sizes = {group.speakers for group in groups if group}
    return "up to " * (len(sizes) > 1) + count(max(sizes, default=0), "speaker")
