"""How closely the scores follow the listeners, and the listeners one another."""

from collections.abc import Callable, Iterator

from earmark.evaluate.comparison import FEWEST_SHARED
from earmark.evaluate.formatting import ABSENT
from earmark.evaluate.results import (
    LENGTH,
    Figures,
    Results,
    Unit,
)
from earmark.report.document import (
    Block,
    Cell,
    Number,
    Plot,
    Row,
    Table,
)
from earmark.report.scales import CEILING, RATERS, Scales, brief_cells, system_row, with_p


def accuracy(scales: Scales) -> Iterator[Block]:
    def at(unit: Unit) -> Callable[[Results], Iterator[Row]]:
        def rows(results: Results) -> Iterator[Row]:
            for name, levels in results.systems.items():
                if figures := levels.get(unit):
                    cells = with_p(figures.get("pearson")) + with_p(figures.get("spearman"))
                    cells += [
                        Number(figures.get(m)) for m in ("mae", "rmse", "pearson_given_length")
                    ]
                    yield system_row(results, name, cells)

        return rows

    def differences(results: Results) -> Iterator[Row]:
        *others, last = results.names
        for a, b in [(name, LENGTH) for name in results.names] + [(last, n) for n in others]:
            gaps = brief_cells(results.differences[a][b])
            cells = [c for gap in gaps for c in with_p(gap.estimate, signed=True)]  # type: ignore[union-attr]
            yield Row([f"{a} − {b}", *cells])

    grey = "Grey rows hear no speech, and are there to be beaten."
    yield Plot("systems", "Each system’s correlation and error", grey)
    header = ["system", "Pearson r", "p", "Spearman ρ", "p", "MAE", "RMSE", "r given length"]
    yield from scales.table(
        "Speakers",
        header,
        at("speaker"),
        "“r given length” is the partial correlation, once log recording length is accounted for."
        " Pooling folds pushes a weak r below 0, which means chance.",
    )
    yield from scales.table("Utterances", header, at("utterance"))
    yield from scales.table(
        "Paired differences",
        ["systems", "utterance r", "p", "speaker r", "p", "speaker RMSE", "p"],
        differences,
        "A negative r counts as 0. Length counts at its best: held out, fitted directly, or as a"
        " constant.",
    )
    yield from _seeds(scales)
    yield from _raters(scales)


def _seeds(scales: Scales) -> Iterator[Block]:
    shown: list[tuple[Unit, str]] = [("utterance", "pearson"), ("speaker", "pearson")]
    shown += [("speaker", metric) for metric in ("spearman", "mae", "rmse")]

    def rows(results: Results) -> Iterator[Row]:
        for name, levels in results.seeds.items():
            spreads = (levels.get(unit, {}).get(metric) for unit, metric in shown)
            cells = [
                f"{s.mean:.3f} ± {s.sd:.3f}" if s and s.mean is not None else ABSENT
                for s in spreads
            ]
            seeds = " ".join(map(str, levels["speaker"]["rmse"].by_seed))
            yield system_row(results, name, [seeds, *cells])

    yield from scales.table(
        "Over seeds",
        ["system", "seeds", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"],
        rows,
        "The mean and standard deviation when training is repeated on the same folds. All other"
        " figures are the first seed’s.",
    )


def _raters(scales: Scales) -> Iterator[Block]:
    def rows(results: Results) -> Iterator[Row]:
        if not (raters := results.raters):
            return
        for key, title in RATERS.items():
            estimates = raters.utterance.get(key), raters.speaker.get(key)
            if any(each and each.value is not None for each in estimates):
                yield Row([title, str(raters.count), *map(Number, estimates)])

    def unmeasured(results: Results) -> Iterator[str]:
        if not (raters := results.raters) or raters.speaker["pairwise"].value is not None:
            return
        two = f"No two of the {raters.count} raters"
        if raters.shared_speakers == 0:
            cause = f"{two} ever rated the same speech"
        elif (raters.shared_speakers or 0) < FEWEST_SHARED:
            cause = f"{two} share as many as {FEWEST_SHARED} speakers"
        else:
            cause = "Where raters share speakers, one of them always gives the same rating"
        yield (
            f"{cause}, so the agreement between two raters cannot be measured. A harsh or a lenient"
            " rater cannot be told from their speakers."
        )

    header = ["mean Pearson r", "raters", "utterances", "speakers"]
    yield from scales.table("Agreement between the raters", header, rows, CEILING)
    yield from scales.say(unmeasured)


def agreement(scales: Scales) -> Iterator[Block]:
    def table(title: str, titles: dict[str, str], caption: str) -> Iterator[Table]:
        found = {key for r in scales.rated for each in r.agreement.systems.values() for key in each}
        keys = [key for key in titles if key in found]

        def cells(figures: Figures) -> list[Cell]:
            return [Number(figures.get(key), key.endswith(("bias", "limit"))) for key in keys]

        def rows(results: Results) -> Iterator[Row]:
            for name, figures in results.agreement.systems.items():
                yield system_row(results, name, cells(figures))
            if results.agreement.raters.keys() & set(keys):
                yield Row(["the raters", *cells(results.agreement.raters)], "reference")

        return scales.table(title, ["system", *(titles[key] for key in keys)], rows, caption)

    def coverages(results: Results) -> Iterator[Row]:
        for name, units in results.coverage.items():
            for unit, each in reversed(units.items()):
                figures = map(Number, (each.overall, each.worst_third, each.width))
                yield Row([results.label(name), f"{unit}s", str(each.items), *figures])

    narrow = not scales.rated[1:]
    points = "Each point is a speaker, or one of their visits. On the line, the two are equal."
    yield Plot("prediction", "Prediction against rating", points, narrow)
    limits = "The bias (solid) and the 95% limits of agreement (dashed), each with its interval."
    yield Plot("bland_altman", "Bland-Altman plot", limits, narrow)
    yield from table(
        "Errors",
        {"bias": "bias", "lower_limit": "lower limit", "upper_limit": "upper limit"}
        | {"sem": "error in one sitting", "detectable_change": "detectable change"},
        "In points of the scale. Bias is prediction minus rating, and 95% of such differences lie"
        " between the limits. The error in one sitting comes from split halves of a speaker’s"
        " items. It leaves out all that varies from day to day, so the smallest detectable change"
        " is a lower bound.",
    )
    yield from table(
        "Calibration and agreement",
        {"slope": "calibration slope", "icc": "ICC(2,1)", "kappa": "weighted κ", "auc": "AUC"},
        "1 is ideal for each. A slope above 1 means that predictions keep too close to the mean."
        " ICC is absolute agreement with the mean rating; the raters’ own is between single raters,"
        " a harder test. Where they apply, κ has quadratic weights on whole points, and AUC is for"
        " controls against patients.",
    )
    yield from scales.table(
        "Coverage of the intervals",
        ["system", "scores of", "number", "coverage", "in the worst-rated third", "mean width"],
        coverages,
        "The share of ratings that lie within the interval that the system gave with its score."
        " A packed model’s intervals are meant to hold 0.90.",
    )
