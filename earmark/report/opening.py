"""The few plain sentences that open the results of one scale."""

from collections.abc import Iterator

from earmark.evaluate.audit import beats_all
from earmark.evaluate.metrics import FEWEST_SPEAKERS
from earmark.evaluate.results import MEAN, Estimate, Results
from earmark.wording import count, listed

FEW_SPEAKERS = 20


def accuracy(results: Results) -> Iterator[str]:
    best, scale, names = results.most_accurate(), results.scale, results.names
    figures, guess = (results.systems[name]["speaker"] for name in (best, MEAN))
    subject = f"{best}, the most accurate of {len(names)} systems," if names[1:] else best
    unheard = "" if results.corpus.outside else " that it had never heard"
    yield (
        f"On {count(results.speakers, 'speaker')}{unheard}, {subject} missed the listeners’"
        f" {scale.name} by {figures['mae'].value:.2f} on average, on a scale from {scale.low:g} to"
        f" {scale.high:g}. Giving everyone the mean rating would miss it by"
        f" {guess['mae'].value:.2f}."
    )
    if not figures["pearson"].above_zero:
        yield "Its scores were not shown to follow the ratings better than chance."
        return
    yield f"Its scores correlate with the ratings at {_r(figures['pearson'])}."
    if results.raters and (r := results.raters.speaker["one_against_rest"].value):
        yield f"One rater, against the mean of the others, reaches {r:.2f}."


def trust(results: Results) -> Iterator[str]:
    best, audit = results.most_accurate(), results.audit
    if not audit:
        yield "The audit was turned off, so confounds other than length were not looked for."
    elif not audit.findings:
        titles = {"length": "length", "level": "level", "non_speech": "background noise"}
        titles |= {"prompt": "the prompts", "column1": "the sheet’s other columns"}
        tried = [
            title for key, title in titles.items() if any(n.startswith(key) for n in audit.probes)
        ]
        yield f"The audit tried {listed(tried)}, and found none that predicts the rating."
        if not beats_all(audit.margins[best]):
            yield f"Even so, {best} does not clearly beat them all."
    else:
        yield f"The audit found {count(len(audit.findings), 'confound')}, named below."
    if audit and (patients := audit.patients):
        r = patients.systems[best]["speaker"]["pearson"]
        among = f"Among the {patients.speakers} patients alone, {best}"
        shown = f"reaches {_r(r)}" if r.above_zero else "was not shown to be above chance"
        yield f"{among} {shown}."


def roughness(results: Results) -> Iterator[str]:
    if results.speakers < FEWEST_SPEAKERS:
        yield f"With fewer than {FEWEST_SPEAKERS} speakers, no interval or p can be given."
    elif results.speakers < FEW_SPEAKERS:
        yield "With so few speakers, every figure is rough and the audit can miss a confound."


def _r(r: Estimate) -> str:
    return f"r = {r.value:.2f} (95% interval {r.low:.2f} to {r.high:.2f})"
