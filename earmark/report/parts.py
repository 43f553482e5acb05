"""What kind the scores of words and phones are, and how well they follow their ratings."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from earmark.evaluate.results import Results
from earmark.report.document import Block, Number, Row, Table
from earmark.report.scales import RATERS, Scales, with_p
from earmark.wording import count, listed

_KINDS = {
    "rated": "were learnt from ratings of {level}s",
    "calibrated": "were calibrated on ratings of longer stretches of speech, and not of {level}s",
    "raw": "never saw a rating, and are in units of their own",
}


def words_and_phones(scales: Scales) -> Iterator[Block]:
    def rows(level: str) -> Callable[[Results], Iterator[Row]]:
        def of(results: Results) -> Iterator[Row]:
            groups = results.parts[level].groups if level in results.parts else {}
            for title, group in groups.items():
                start = [f"{title} ({group.speakers})", f"{group.items:,}"]
                for name, figures in group.systems.items():
                    cells = with_p(figures["pearson"])
                    cells += [Number(figures.get(key)) for key in ("pearson_within", "mae", "rmse")]
                    yield Row([*start, name, *cells])
                    start = ["", ""]
                for key in ("pairwise", "one_against_rest"):
                    if (r := group.raters.get(key)) and r.value is not None:
                        yield Row([*start, RATERS[key], Number(r), *[""] * 4], "reference")

        return of

    yield from scales.say(_kinds, among=scales.all)
    for level in ("word", "phone"):
        header = ["speakers", f"{level}s", "system", "Pearson r", "p", "r within", "MAE", "RMSE"]
        owns = [results.scale.at(level) for results in scales.all if level in results.parts]
        against = {f"{own.consensus}, from {own.low:g} to {own.high:g}": None for own in owns}
        caption = (
            f"Against the raters’ {listed(against)}. “r within” compares each {level} only with the"
            " others of its utterance, so it shows whether a system finds where the fault lies."
        )
        yield from scales.table(f"{level.capitalize()}s", header, rows(level), caption, scales.all)


def parts_in_brief(scales: Scales) -> Iterator[Table]:
    def rows(results: Results) -> Iterator[Row]:
        judged = {level: p.groups["all"].systems for level, p in results.parts.items() if p.groups}
        for name in results.names:
            rs = [judged.get(level, {}).get(name, {}).get("pearson") for level in ("word", "phone")]
            if any(rs):
                yield Row([name, *map(Number, rs)])

    return scales.table("", ["system", "word r", "phone r"], rows, among=scales.all)


def _kinds(results: Results) -> Iterator[str]:
    for level, parts in results.parts.items():
        systems = defaultdict(list)
        for name, kind in parts.kinds.items():
            systems[kind].append(name)
        sentences = [
            f"The {level} scores of {listed(names)} {_KINDS[kind].format(level=level)}."
            for kind, names in systems.items()
        ]
        if parts.unscored:
            left_out = count(parts.unscored, f"rated {level}")
            sentences.append(f"Left out, as some system gave no score: {left_out}.")
        elif not parts.groups:
            sentences.append(f"No tested {level} is rated, so they have not been checked.")
        yield " ".join(sentences)
