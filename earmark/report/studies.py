"""What fewer items would lose, and what more speakers or copies would add."""

from collections.abc import Iterator

from earmark.evaluate.formatting import ABSENT
from earmark.evaluate.reduction import DRAWS, TOLERANCE
from earmark.evaluate.results import (
    Results,
    Subset,
)
from earmark.report.document import (
    Block,
    Cell,
    Number,
    Paragraph,
    Plot,
    Row,
)
from earmark.report.scales import BRIEF_HEADER, Scales, brief_cells

_SUBSET_HEADER = ["items", "ρ", "RMSE", "random items: ρ", "random items: RMSE"]


def _subset_cells(subset: Subset) -> list[Cell]:
    figures = subset.spearman, subset.rmse, subset.random["spearman"], subset.random["rmse"]
    return [f"{round(subset.items, 1):g}", *map(Number, figures)]


def clusters(scales: Scales) -> Iterator[Block]:
    def rows(results: Results) -> Iterator[Row]:
        for name, reduction in results.reduction.items():
            for title, subset in reduction.clusters.items():
                yield from [Row([name, title, *_subset_cells(subset)])] if subset else []

    yield from scales.table(
        "Pseudo-word reduction",
        ["system", "words", *_SUBSET_HEADER],
        rows,
        "Speakers’ scores from some of their words, against their rating on all words. For random"
        f" items, the brackets hold the middle 95% of {DRAWS} draws of the same size.",
    )


def shorter(scales: Scales) -> Iterator[Block]:
    def needed(results: Results) -> Iterator[Row]:
        for name, each in results.reduction.items():
            rhos = {point.items: point.spearman for point in each.curve}
            cells = [Number(rhos.get(size), interval=False) for size in shown]
            yield Row([name, str(each.fewest or ABSENT), *cells])

    def short_tests(results: Results) -> Iterator[Row]:
        for name, each in results.reduction.items():
            yield from [Row([name, *_subset_cells(each.short_test)])] if each.short_test else []

    def votes(results: Results) -> Iterator[str]:
        tests = [(n, each.short_test) for n, each in results.reduction.items() if each.short_test]
        for name, test in tests[-1:]:
            chosen = "; ".join(f"{kind} ({number})" for kind, number in test.chosen.items())
            yield f"Items for {name}, with how many of {test.folds} folds chose each: {chosen}."

    curves = [each.curve for results in scales.rated for each in results.reduction.values()]
    if not curves:
        return
    *sizes, most = sorted({point.items for curve in curves for point in curve})
    shown = [size for size in sizes if size in (1, 2, 4, 8, 12, 16, 26, 40)] + [most]
    yield Plot(
        "items_needed",
        "Accuracy by the number of items",
        "Scores from some of a speaker’s items, against the rating on all of them: the mean of"
        f" {DRAWS} draws. "
        + ("Each scale has one system." if scales.rated[1:] else "A band holds their middle 95%."),
    )
    yield from clusters(scales)
    yield from scales.table(
        "Items needed",
        ["system", "fewest", *map(str, shown)],
        needed,
        f"Speaker ρ against the full rating, by the number of items (the mean of {DRAWS} random"
        f" draws), and the fewest items that keep it within {TOLERANCE} of the full test.",
    )
    title = "A short test, chosen on training speakers and judged on held-out ones"
    yield from scales.table(title, ["system", *_SUBSET_HEADER], short_tests)
    yield from scales.say(votes, Paragraph("", look="note"))


def studies(scales: Scales) -> Iterator[Block]:
    def counts(results: Results) -> Iterator[Row]:
        for name, curve in results.speaker_counts.items():
            yield from (Row([name, size, *brief_cells(levels)]) for size, levels in curve.items())

    def copies(results: Results) -> Iterator[Row]:
        titles = {"with": "with copies", "without": "originals only", "gain": "difference"}
        for name, kinds in results.copies.items():
            for kind, trainings in kinds.items():
                speech = (
                    kind if kind == "clean" else f"recorded noise at {results.test_snr_db:g} dB"
                )
                for key, levels in trainings.items():
                    yield Row(
                        [name, speech, titles[key], *brief_cells(levels, signed=key == "gain")]
                    )

    title = "Accuracy by the number of rated training speakers"
    yield from scales.table(title, ["system", "speakers", *BRIEF_HEADER], counts)
    header = ["system", "test speech", "training", *BRIEF_HEADER]
    yield from scales.table("What the copies add", header, copies)
