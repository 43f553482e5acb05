"""What the results say, described once for RESULTS.md, results.tex and report.html."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from earmark.evaluate.results import (
    MEAN,
    Results,
)
from earmark.report import opening
from earmark.report.accuracy import accuracy, agreement
from earmark.report.document import (
    Block,
    Command,
    Document,
    Number,
    Paragraph,
    Row,
    Section,
    Table,
)
from earmark.report.doubts import audit, subgroups, warnings
from earmark.report.parts import parts_in_brief, words_and_phones
from earmark.report.scales import (
    Scales,
    number_at,
)
from earmark.report.speakers import KEY, Speaker
from earmark.report.studies import clusters, shorter, studies
from earmark.wording import count, listed

_SIMULATED = Paragraph(
    "Both the speech and its ratings are synthetic. These figures show that the pipeline works,"
    " and say nothing about real speakers.",
    "Simulated corpus.",
    "simulated",
)
_VERSIONS = {"original": "originals only", "draw": "one drawn each epoch", "all": "all each epoch"}


def describe(
    by_scale: dict[str, Results],
    speakers: dict[str, list[Speaker]] | None = None,
    attention: Section | None = None,
) -> Document:
    """Without `speakers`, it has no row for any one person."""
    scales = Scales(list(by_scale.values()), speakers or {})
    parts: list[tuple[str, str, Callable[[Scales], Iterator[Block]]]] = [
        ("accuracy", "How well do the scores follow the listeners?", accuracy),
        ("words", "Which words and sounds went wrong?", words_and_phones),
        ("agreement", "Could a score stand in for a rating?", agreement),
        ("subgroups", "For whom do the scores go wrong?", subgroups),
        ("audit", "Audit: is it the speech, or the recording?", audit),
        ("shorter", "Would a shorter test do?", shorter),
        ("studies", "What would more speakers or copies add?", studies),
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
    scales = Scales(list(by_scale.values()), {})

    def rows(results: Results) -> Iterator[Row]:
        for name, levels in results.systems.items():
            rs = [number_at(levels, "utterance", "pearson")]
            rs += [number_at(levels, "speaker", metric) for metric in ("pearson", "spearman")]
            errors = [Number(levels["speaker"].get(m), interval=False) for m in ("mae", "rmse")]
            yield Row([results.label(name), *rs, *errors])

    yield from _cautions(scales)
    header = ["system", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"]
    yield from scales.table("", header, rows)
    yield from parts_in_brief(scales)
    yield from clusters(scales)
    yield from warnings(scales)


def _cautions(scales: Scales) -> Iterator[Block]:
    if scales.first.corpus.simulated:
        yield _SIMULATED
    yield from (Paragraph(text, "Caution.", "warning") for text in scales.first.cautions)
    unrated = [results for results in scales.all if not results.systems]
    sentence = (
        f"{count(scales.first.corpus.speakers, 'speaker')} took part, but no tested recording has a"
        " rating. The scores have therefore not been checked against listeners."
    )
    yield from scales.say(lambda _: [sentence], Paragraph("", look="lead"), unrated)


def _summary(scales: Scales) -> Iterator[Block]:
    corpus, lead = scales.first.corpus, Paragraph("", look="lead")
    protocol = f"{corpus.folds} speaker folds, pooled" if corpus.folds else "a fixed split"
    protocol += ". No model heard the site of a speaker whom it scored" * corpus.by_site
    protocol = "predictions that were made elsewhere" if corpus.outside else protocol
    targets, ranges = "targets are" if scales.several else "target is", defaultdict(list)
    medians = [each.scale.name for each in scales.all if each.scale.consensus == "median"]
    for scale in (results.scale for results in scales.all):
        better = "higher" if scale.higher_is_better else "lower"
        ranges[f"{scale.low:g} to {scale.high:g}, where {better} is better"].append(scale.name)
    yield Paragraph(
        f"{count(corpus.utterances, 'utterance')} from {count(corpus.speakers, 'speaker')}"
        f" ({corpus.hours:.2f} h), with {protocol}. The {targets} "
        + "; ".join(f"{listed(names)}, {span}" for span, names in ranges.items())
        + "."
        + bool(medians) * f" Scores of {listed(medians)} are judged against the raters’ median.",
        look="note",
    )
    yield from _cautions(scales)
    if scales.several:
        header = ["speakers", "best system", "speaker r", "MAE", "MAE of the mean", "one rater’s r"]
        caption = (
            "Each scale’s most accurate system. One rater is judged against the others’ mean, and"
            " the ceiling is the r of a faultless system, given the raters’ own errors."
        )
        yield from scales.table("All scales", [*header, "ceiling", "confounds"], _overview, caption)
    else:
        for part in (opening.accuracy, opening.trust):
            yield from scales.say(lambda r, part=part: [" ".join(part(r))], lead)  # type: ignore[misc]
    yield from scales.say(opening.roughness, lead)
    yield from warnings(scales)


def _overview(results: Results) -> Iterator[Row]:
    best, raters = results.most_accurate(), results.raters
    figures, guess = (results.systems[name]["speaker"] for name in (best, MEAN))
    errors = [Number(each["mae"], interval=False) for each in (figures, guess)]
    own = raters.speaker if raters else {}
    rest = [Number(own.get(key), interval=False) for key in ("one_against_rest", "ceiling")]
    confounds = str(len(results.audit.findings)) if results.audit else "not audited"
    yield Row([str(results.speakers), best, Number(figures["pearson"]), *errors, *rest, confounds])


def _unrated_scores(scales: Scales) -> Iterator[Block]:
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


def _method(scales: Scales) -> Iterator[Block]:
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
