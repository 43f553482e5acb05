"""Where the scores go wrong, and what else they might be measuring."""

from collections.abc import Callable, Iterator

from earmark.evaluate.audit import PROBES_EXPLAINED, joint_findings, remarks
from earmark.evaluate.formatting import ABSENT, p_value
from earmark.evaluate.results import (
    Figures,
    Results,
    best_r,
)
from earmark.report.document import (
    Block,
    Cell,
    Number,
    Paragraph,
    Plot,
    Row,
    Strong,
)
from earmark.report.scales import (
    BRIEF_HEADER,
    Scales,
    brief_cells,
    number_at,
    rest_row,
    size,
    system_row,
)
from earmark.report.speakers import KEY

_LARGEST_ERRORS = 8


def warnings(scales: Scales) -> Iterator[Block]:
    audits = {results.scale.name: results.audit for results in scales.rated if results.audit}
    alone = (text for each in audits.values() for text in each.findings)
    for sentence in joint_findings(audits) if scales.several else alone:
        yield Paragraph(sentence, "Audit.", "warning")


def subgroups(scales: Scales) -> Iterator[Block]:
    def groups(results: Results) -> Iterator[Row]:
        found = [(title, g.speakers, g.accuracy) for title, g in results.subgroups.items()]
        found += [(f"{g.column}: {g.value}", g.speakers, g.systems) for g in results.by_metadata]
        for title, speakers, systems in found:
            yield Row([title, str(speakers), *_errors(systems[results.most_accurate()])])

    def sites(results: Results) -> Iterator[Row]:
        for site in results.sites:
            name = results.most_accurate(list(site.systems))
            cells = [name, str(site.speakers), *_errors(site.systems[name])]
            yield Row([site.value or "all sites", *cells], "" if site.value else "best")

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
                given_length = number_at(levels, "utterance", "pearson_given_length")
                yield system_row(results, name, [*brief_cells(levels), given_length])
            yield from rest_row(group, 2)

        return rows

    bests = {results.most_accurate() for results in scales.rated}
    best = bests.pop() if len(bests) == 1 else "each scale’s most accurate system"
    yield from scales.table(
        "Subgroups",
        ["subgroup", "speakers", "speaker r", "RMSE", "bias"],
        groups,
        f"For {best}, in subgroups of three speakers or more. r falls wherever ratings vary little,"
        " so compare RMSE and bias too.",
    )
    yield from scales.table(
        "Each site, left out of training",
        ["site", "system", "speakers", "speaker r", "RMSE", "bias"],
        sites,
        "Each speaker is scored by a model that heard nobody from their site, as a new clinic’s"
        " speakers would be. A site of fewer than three speakers has no row.",
    )
    for title in ("children", "adults"):
        header = ["system", *BRIEF_HEADER, "utterance r given length"]
        among = size(r.subgroups.get(title) for r in scales.rated)
        yield from scales.table(f"{title.capitalize()} only ({among})", header, of_age(title))
    yield from scales.table(
        "The largest errors",
        ["speaker", "items", "rating", "prediction", "error"],
        largest_errors,
        f"For {best}. These recordings and ratings are worth a second look. Speakers are numbered,"
        f" and {KEY} says who they are.",
    )


def _errors(figures: Figures) -> list[Cell]:
    return [Number(figures[key], key == "bias") for key in ("pearson", "rmse", "bias")]


def audit(scales: Scales) -> Iterator[Block]:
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
                yield system_row(results, name, brief_cells(levels))
            elif probe.predicts:
                yield Row([probe.title, ABSENT, Number(best_r(levels["speaker"])), ABSENT])
        yield from rest_row(group, 1)

    if not (audits := [results.audit for results in scales.rated if results.audit]):
        return
    yield Paragraph(PROBES_EXPLAINED)
    yield from warnings(scales)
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
        f"Patients only ({size(each.patients for each in audits)})",
        ["system or confound", *BRIEF_HEADER],
        patients,
        "Telling patients from controls is easier than ranking patients, and inflates r.",
    )
