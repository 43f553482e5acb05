"""The few plain sentences that open the report."""

from collections.abc import Iterator

from earmark.evaluate.comparison import most_accurate
from earmark.evaluate.findings import beats_all, listed
from earmark.evaluate.markdown import Results
from earmark.evaluate.metrics import Estimate
from earmark.wording import count

FEW_SPEAKERS = 20


def system_names(results: Results) -> list[str]:
    return [name for name, setup in results["setup"].items() if not setup["probe"]]


def best_system(results: Results) -> str:
    return most_accurate(results, system_names(results))


def opening(results: Results) -> list[str]:
    if "systems" not in results:
        return [
            f"{count(results['corpus']['speakers'], 'speaker')} took part, but no tested recording"
            " has a rating. The scores below have therefore not been checked against listeners."
        ]
    return [" ".join(part(results)) for part in (_accuracy, _trust)]


def _accuracy(results: Results) -> Iterator[str]:
    best, scale, names = best_system(results), results["scale"], system_names(results)
    figures, guess = (results["systems"][name]["speaker"] for name in (best, "mean"))
    subject = f"{best}, the most accurate of {len(names)} systems," if names[1:] else best
    yield (
        f"On {count(results['speakers'], 'speaker')} that it had never heard, {subject} missed the"
        f" listeners’ {scale['name']} by {figures['mae']['value']:.2f} on average, on a scale from"
        f" {scale['low']:g} to {scale['high']:g}. Giving everyone the mean rating would miss it by"
        f" {guess['mae']['value']:.2f}."
    )
    if not _above_chance(figures["pearson"]):
        yield "Its scores were not shown to follow the ratings better than chance."
        return
    yield f"Its scores correlate with the ratings at {_r(figures['pearson'])}."
    if results["raters"] and (raters := results["raters"]["speaker"]["one_against_rest"])["value"]:
        yield f"One rater, against the mean of the others, reaches {raters['value']:.2f}."


def _trust(results: Results) -> Iterator[str]:
    best, audit = best_system(results), results.get("audit")
    if not audit:
        yield "The audit was turned off, so confounds other than length were not looked for."
    elif not audit["findings"]:
        columns = any(name.startswith("column") for name in audit["probes"])
        tried = ["length", "level", "background noise", *["the sheet’s other columns"] * columns]
        yield f"The audit tried {listed(tried)}, and found none that predicts the rating."
        if not beats_all(audit["margins"][best]):
            yield f"Even so, {best} does not clearly beat them all."
    else:
        yield f"The audit found {count(len(audit['findings']), 'confound')}, named below."
    if audit and (patients := audit["patients"]):
        r = patients["systems"][best]["speaker"]["pearson"]
        among = f"Among the {patients['speakers']} patients alone, {best}"
        yield f"{among} reaches {_r(r)}." if _above_chance(r) else f"{among} is not above chance."
    if results["speakers"] < FEW_SPEAKERS:
        yield "With so few speakers, every figure is rough and the audit can miss a confound."


def _above_chance(r: Estimate) -> bool:
    return (r["low"] or 0) > 0


def _r(r: Estimate) -> str:
    return f"r = {r['value']:.2f} (95% interval {r['low']:.2f} to {r['high']:.2f})"
