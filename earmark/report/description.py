"""What the results say, described once for RESULTS.md, results.tex and report.html.

Each table and remark is written for one scale. With several, `_Scales` puts them together.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from earmark.evaluate.audit import PROBES_EXPLAINED, remarks
from earmark.evaluate.comparison import FEWEST_SHARED
from earmark.evaluate.formatting import ABSENT, p_value
from earmark.evaluate.reduction import DRAWS, TOLERANCE
from earmark.evaluate.results import (
    LENGTH,
    MEAN,
    UNITS,
    Comparison,
    Estimate,
    Figures,
    Levels,
    Results,
    Subset,
    Unit,
    best_r,
)
from earmark.report import opening
from earmark.report.document import (
    Block,
    Cell,
    Command,
    Document,
    Number,
    Paragraph,
    Plot,
    Row,
    Section,
    Strong,
    Table,
)
from earmark.report.speakers import KEY, Speaker
from earmark.wording import count, listed

_SIMULATED = Paragraph(
    "Both the speech and its ratings are synthetic. These figures show that the pipeline works,"
    " and say nothing about real speakers.",
    "Simulated corpus.",
    "simulated",
)
_VERSIONS = {"original": "originals only", "draw": "one drawn each epoch", "all": "all each epoch"}
_SUBSET_HEADER = ["items", "ρ", "RMSE", "random items: ρ", "random items: RMSE"]
_BRIEF_HEADER = ["utterance r", "speaker r", "speaker RMSE"]
_REST = "one rater against the rest"
_LARGEST_ERRORS = 8


def describe(
    by_scale: dict[str, Results],
    speakers: dict[str, list[Speaker]] | None = None,
    attention: Section | None = None,
) -> Document:
    """Without `speakers`, it has no row for any one person."""
    scales = _Scales(list(by_scale.values()), speakers or {})
    parts: list[tuple[str, str, Callable[[_Scales], Iterator[Block]]]] = [
        ("accuracy", "How well do the scores follow the listeners?", _accuracy),
        ("agreement", "Could a score stand in for a rating?", _agreement),
        ("subgroups", "For whom do the scores go wrong?", _subgroups),
        ("audit", "Audit: is it the speech, or the recording?", _audit),
        ("shorter", "Would a shorter test do?", _shorter),
        ("studies", "What would more speakers or copies add?", _studies),
    ]
    sections = [Section("summary", "", list(_summary(scales)))]
    sections += [
        Section(id, title, list(part(scales))) for id, title, part in parts if scales.rated
    ]
    sections += [attention] if attention else []
    sections.append(Section("scores", "Scores", list(_unrated_scores(scales))))
    sections.append(Section("method", "How this was made", list(_method(scales))))
    title = f"Predicting {listed(by_scale) if len(by_scale) < 4 else f'{len(by_scale)} scales'}"
    return Document(title, scales.first.corpus.simulated, [s for s in sections if s.blocks])


def in_brief(by_scale: dict[str, Results]) -> Iterator[Block]:
    """What stage 5 prints."""
    scales = _Scales(list(by_scale.values()), {})

    def rows(results: Results) -> Iterator[Row]:
        for name, levels in results.systems.items():
            rs = [_number(levels, "utterance", "pearson")]
            rs += [_number(levels, "speaker", metric) for metric in ("pearson", "spearman")]
            errors = [Number(levels["speaker"].get(m), interval=False) for m in ("mae", "rmse")]
            yield Row([results.label(name), *rs, *errors])

    yield from _cautions(scales)
    header = ["system", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"]
    yield from scales.table("", header, rows)
    yield from _clusters(scales)
    yield from _warnings(scales)


@dataclass(frozen=True)
class _Scales:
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


def _number(levels: Levels, unit: Unit, metric: str, *, signed: bool = False) -> Number:
    return Number(levels.get(unit, {}).get(metric), signed)


def _brief(levels: Levels, *, signed: bool = False) -> list[Cell]:
    pairs: list[tuple[Unit, str]] = [(unit, "pearson") for unit in UNITS] + [("speaker", "rmse")]
    return [_number(levels, unit, metric, signed=signed) for unit, metric in pairs]


def _with_p(estimate: Estimate | None, *, signed: bool = False) -> list[Cell]:
    return [Number(estimate, signed), p_value(estimate.p if estimate else None)]


def _system_row(results: Results, name: str, cells: Sequence[Cell]) -> Row:
    best = name == results.most_accurate()
    return Row([results.label(name), *cells], "best" if best else "")


def _rest_row(group: Comparison, blanks: int) -> Iterator[Row]:
    if (raters := group.raters) and raters.speaker["one_against_rest"].value is not None:
        rs = [Number(each["one_against_rest"]) for each in (raters.utterance, raters.speaker)]
        yield Row([_REST, *rs, *[ABSENT] * blanks], "reference")


def _cautions(scales: _Scales) -> Iterator[Block]:
    if scales.first.corpus.simulated:
        yield _SIMULATED
    yield from (Paragraph(text, "Caution.", "warning") for text in scales.first.cautions)
    unrated = [results for results in scales.all if not results.systems]
    sentence = (
        f"{count(scales.first.corpus.speakers, 'speaker')} took part, but no tested recording has a"
        " rating. The scores have therefore not been checked against listeners."
    )
    yield from scales.say(lambda _: [sentence], Paragraph("", look="lead"), unrated)


def _warnings(scales: _Scales) -> Iterator[Block]:
    """One for each confound, however many scales it predicts."""
    audits = {results.scale.name: results.audit for results in scales.rated if results.audit}
    sentences = [] if scales.several else [text for a in audits.values() for text in a.findings]
    for name in next(iter(audits.values())).probes if scales.several and audits else ():
        if not (found := {s: a for s, a in audits.items() if a.probes[name].predicts}):
            continue
        title = next(iter(found.values())).probes[name].title
        rs = listed(f"{s} (speaker r {a.probes[name].r.value:.2f})" for s, a in found.items())
        behind = [
            f"{system} on {scale}"
            for scale, audit in found.items()
            for system, leads in audit.margins.items()
            if not leads[name].beats
        ]
        verdict = "Every system beats it, but may still draw on it."
        if behind:
            verdict = f"These do not clearly beat it, and may be measuring it: {listed(behind)}."
        sentences.append(f"The {title} alone predicts {rs}. {verdict}")
    yield from (Paragraph(sentence, "Audit.", "warning") for sentence in sentences)


def _summary(scales: _Scales) -> Iterator[Block]:
    corpus, lead = scales.first.corpus, Paragraph("", look="lead")
    protocol = f"{corpus.folds} speaker folds, pooled" if corpus.folds else "a fixed split"
    protocol = "predictions that were made elsewhere" if corpus.outside else protocol
    targets, ranges = "targets are" if scales.several else "target is", defaultdict(list)
    for scale in (results.scale for results in scales.all):
        better = "higher" if scale.higher_is_better else "lower"
        ranges[f"{scale.low:g} to {scale.high:g}, where {better} is better"].append(scale.name)
    yield Paragraph(
        f"{count(corpus.utterances, 'utterance')} from {count(corpus.speakers, 'speaker')}"
        f" ({corpus.hours:.2f} h), with {protocol}. The {targets} "
        + "; ".join(f"{listed(names)}, {span}" for span, names in ranges.items())
        + ".",
        look="note",
    )
    yield from _cautions(scales)
    if scales.several:
        header = ["speakers", "best system", "speaker r", "MAE", "MAE of the mean", "one rater’s r"]
        caption = "Each scale’s most accurate system. One rater is judged against the others’ mean."
        yield from scales.table("All scales", [*header, "confounds"], _overview, caption)
    else:
        for part in (opening.accuracy, opening.trust):
            yield from scales.say(lambda r, part=part: [" ".join(part(r))], lead)  # type: ignore[misc]
    yield from scales.say(opening.roughness, lead)
    yield from _warnings(scales)


def _overview(results: Results) -> Iterator[Row]:
    best, raters = results.most_accurate(), results.raters
    figures, guess = (results.systems[name]["speaker"] for name in (best, MEAN))
    errors = [Number(each["mae"], interval=False) for each in (figures, guess)]
    rest = Number(raters.speaker["one_against_rest"] if raters else None, interval=False)
    confounds = str(len(results.audit.findings)) if results.audit else "not audited"
    yield Row([str(results.speakers), best, Number(figures["pearson"]), *errors, rest, confounds])


def _accuracy(scales: _Scales) -> Iterator[Block]:
    def at(unit: Unit) -> Callable[[Results], Iterator[Row]]:
        def rows(results: Results) -> Iterator[Row]:
            for name, levels in results.systems.items():
                if figures := levels.get(unit):
                    cells = _with_p(figures.get("pearson")) + _with_p(figures.get("spearman"))
                    cells += [
                        Number(figures.get(m)) for m in ("mae", "rmse", "pearson_given_length")
                    ]
                    yield _system_row(results, name, cells)

        return rows

    def differences(results: Results) -> Iterator[Row]:
        *others, last = results.names
        for a, b in [(name, LENGTH) for name in results.names] + [(last, n) for n in others]:
            gaps = _brief(results.differences[a][b])
            cells = [c for gap in gaps for c in _with_p(gap.estimate, signed=True)]  # type: ignore[union-attr]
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


def _seeds(scales: _Scales) -> Iterator[Block]:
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
            yield _system_row(results, name, [seeds, *cells])

    yield from scales.table(
        "Over seeds",
        ["system", "seeds", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"],
        rows,
        "The mean and standard deviation when training is repeated on the same folds. All other"
        " figures are the first seed’s.",
    )


def _raters(scales: _Scales) -> Iterator[Block]:
    def rows(results: Results) -> Iterator[Row]:
        if not (raters := results.raters):
            return
        for title, key in (("two raters", "pairwise"), (_REST, "one_against_rest")):
            estimates = raters.utterance[key], raters.speaker[key]
            if any(each.value is not None for each in estimates):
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
    yield from scales.table("Agreement between the raters", header, rows)
    yield from scales.say(unmeasured)


def _agreement(scales: _Scales) -> Iterator[Block]:
    def table(title: str, titles: dict[str, str], caption: str) -> Iterator[Table]:
        found = {key for r in scales.rated for each in r.agreement.systems.values() for key in each}
        keys = [key for key in titles if key in found]

        def cells(figures: Figures) -> list[Cell]:
            return [Number(figures.get(key), key.endswith(("bias", "limit"))) for key in keys]

        def rows(results: Results) -> Iterator[Row]:
            for name, figures in results.agreement.systems.items():
                yield _system_row(results, name, cells(figures))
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


def _subgroups(scales: _Scales) -> Iterator[Block]:
    def subgroups(results: Results) -> Iterator[Row]:
        groups = [(title, g.speakers, g.accuracy) for title, g in results.subgroups.items()]
        groups += [(f"{g.column}: {g.value}", g.speakers, g.systems) for g in results.by_metadata]
        for title, speakers, systems in groups:
            figures = systems[results.most_accurate()]
            cells = [Number(figures[key], key == "bias") for key in ("pearson", "rmse", "bias")]
            yield Row([title, str(speakers), *cells])

    def largest_errors(results: Results) -> Iterator[Row]:
        best, speakers = results.most_accurate(), scales.speakers.get(results.scale.name, [])
        worst = sorted(speakers, key=lambda speaker: -abs(speaker.error(best)))
        for s in worst[: max(_LARGEST_ERRORS // len(scales.rated), 3)]:
            numbers = map(Number.of, (s.rating, s.scores[best]))
            error = Number.of(s.error(best), signed=True)
            yield Row([s.title, str(len(s.utterances)), *numbers, error])

    def of_age(title: str) -> Callable[[Results], Iterator[Row]]:
        def rows(results: Results) -> Iterator[Row]:
            if not (group := results.subgroups.get(title)):
                return
            for name, levels in group.systems.items():
                given_length = _number(levels, "utterance", "pearson_given_length")
                yield _system_row(results, name, [*_brief(levels), given_length])
            yield from _rest_row(group, 2)

        return rows

    bests = {results.most_accurate() for results in scales.rated}
    best = bests.pop() if len(bests) == 1 else "each scale’s most accurate system"
    yield from scales.table(
        "Subgroups",
        ["subgroup", "speakers", "speaker r", "RMSE", "bias"],
        subgroups,
        f"For {best}, in subgroups of three speakers or more. r falls wherever ratings vary little,"
        " so compare RMSE and bias too.",
    )
    for title in ("children", "adults"):
        header = ["system", *_BRIEF_HEADER, "utterance r given length"]
        size = _size(r.subgroups.get(title) for r in scales.rated)
        yield from scales.table(f"{title.capitalize()} only ({size})", header, of_age(title))
    yield from scales.table(
        "The largest errors",
        ["speaker", "items", "rating", "prediction", "error"],
        largest_errors,
        f"For {best}. These recordings and ratings are worth a second look. Speakers are numbered,"
        f" and {KEY} says who they are.",
    )


def _size(groups: Iterable[Comparison | None]) -> str:
    sizes = {group.speakers for group in groups if group}
    return "up to " * (len(sizes) > 1) + count(max(sizes, default=0), "speaker")


def _audit(scales: _Scales) -> Iterator[Block]:
    def probes(results: Results) -> Iterator[Row]:
        assert results.audit
        for name, probe in results.audit.probes.items():
            lead = results.audit.margins[results.most_accurate()][name]
            predicts = Strong("yes") if probe.predicts else "no"
            gap, beaten = Number(lead, signed=True), "yes" if lead.beats else Strong("no")
            yield Row([probe.title, Number(probe.r), p_value(probe.p), predicts, gap, beaten])

    def patients(results: Results) -> Iterator[Row]:
        assert results.audit
        if not (group := results.audit.patients):
            return
        for name, levels in group.systems.items():
            if not (probe := results.audit.probes.get(name)):
                yield _system_row(results, name, _brief(levels))
            elif probe.predicts:
                yield Row([probe.title, ABSENT, Number(best_r(levels["speaker"])), ABSENT])
        yield from _rest_row(group, 1)

    if not (audits := [results.audit for results in scales.rated if results.audit]):
        return
    yield Paragraph(PROBES_EXPLAINED)
    yield from _warnings(scales)
    yield from scales.say(lambda results: remarks(results.audit) if results.audit else [])
    shapes = "Circles are systems, squares are probes, and a triangle is a probe that predicts."
    yield Plot("audit", "Systems beside the probes", shapes)
    yield from scales.table(
        "Probes",
        ["probe", "speaker r", "corrected p", "predicts the rating", "system’s lead", "beaten"],
        probes,
        "The lead is the most accurate system’s paired difference in speaker r, in which a negative"
        " r counts as 0. A probe is beaten when the lead’s whole interval lies above 0.",
    )
    yield from scales.table(
        f"Patients only ({_size(each.patients for each in audits)})",
        ["system or confound", *_BRIEF_HEADER],
        patients,
        "Telling patients from controls is easier than ranking patients, and inflates r.",
    )


def _subset_cells(subset: Subset) -> list[Cell]:
    figures = subset.spearman, subset.rmse, subset.random["spearman"], subset.random["rmse"]
    return [f"{round(subset.items, 1):g}", *map(Number, figures)]


def _clusters(scales: _Scales) -> Iterator[Block]:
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


def _shorter(scales: _Scales) -> Iterator[Block]:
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
    yield from _clusters(scales)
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


def _studies(scales: _Scales) -> Iterator[Block]:
    def counts(results: Results) -> Iterator[Row]:
        for name, curve in results.speaker_counts.items():
            yield from (Row([name, size, *_brief(levels)]) for size, levels in curve.items())

    def copies(results: Results) -> Iterator[Row]:
        titles = {"with": "with copies", "without": "originals only", "gain": "difference"}
        for name, kinds in results.copies.items():
            for kind, trainings in kinds.items():
                speech = (
                    kind if kind == "clean" else f"recorded noise at {results.test_snr_db:g} dB"
                )
                for key, levels in trainings.items():
                    yield Row([name, speech, titles[key], *_brief(levels, signed=key == "gain")])

    title = "Accuracy by the number of rated training speakers"
    yield from scales.table(title, ["system", "speakers", *_BRIEF_HEADER], counts)
    header = ["system", "test speech", "training", *_BRIEF_HEADER]
    yield from scales.table("What the copies add", header, copies)


def _unrated_scores(scales: _Scales) -> Iterator[Block]:
    names = list(dict.fromkeys(name for results in scales.all for name in results.names))

    def rows(results: Results) -> Iterator[Row]:
        for s in scales.speakers.get(results.scale.name, []):
            yield Row([s.title, str(len(s.utterances)), *map(Number.of, map(s.scores.get, names))])

    yield from scales.table(
        "",
        ["speaker", "items", *names],
        rows,
        "The mean of each speaker’s items. A system that was fitted without ratings keeps its own"
        f" units. Speakers are numbered, and {KEY} says who they are.",
        [results for results in scales.all if not results.systems],
    )


def _method(scales: _Scales) -> Iterator[Block]:
    def basis(results: Results) -> Iterator[str]:
        speaker = "speaker" if results.corpus.outside else "held-out speaker"
        yield (
            f"Figures are for {count(results.utterances, 'rated utterance')} of"
            f" {count(results.speakers, speaker)}."
        )

    def counts(results: Results) -> Iterator[str]:
        corpus = results.corpus
        always = {"without a rating": corpus.unrated, "narrow-band": corpus.narrow_band}
        if corpus.alignment:
            always["with words placed at energy dips in stage 1"] = corpus.alignment["fallbacks"]
        some = {"left out, as some system gave them no score": corpus.unscored}
        some |= {f"scored by a fallback in {n}": s.fallbacks for n, s in results.setup.items()}
        found = always | {what: number for what, number in some.items() if number}
        yield "Utterances: " + "; ".join(f"{n:,} {what}" for what, n in found.items()) + "."

    run, setups = scales.first.run, {n: s for r in scales.all for n, s in r.setup.items()}
    yield Command(run.command)
    yield from scales.say(basis)
    if scales.rated:
        chosen = any(results.names[1:] for results in scales.rated)
        yield Paragraph(
            "A speaker’s score is the mean of their items, taken for each visit. Brackets and bars"
            f" hold 95% intervals from {scales.first.resamples:,} resamples of speakers. p is"
            " one-sided for a correlation and two-sided for a difference; it is not corrected for"
            " the number of comparisons, and the number of resamples bounds it from below."
            + chosen
            * " The most accurate system was singled out by its speaker RMSE in these same results,"
            " which flatters it a little."
        )
    schedules = [
        Row([name, s.features, str(s.epochs), str(s.batch_size), _VERSIONS[s.versions]])
        for name, setup in setups.items()
        if (s := setup.schedule)
    ]
    if schedules:
        yield Table("", ["network", "features", "epochs", "batch", "copies"], schedules)
    if models := [Row([name, setup.model]) for name, setup in setups.items() if setup.model]:
        yield Table("", ["system", "pretrained model"], models)
    yield from scales.say(counts, among=scales.all)
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    commit = f"; commit {run.commit}" if run.commit else ""
    device = "earmark is a research tool, and is not a medical device."
    yield Paragraph(f"Versions: {versions}{commit}. {device}", look="note")
