"""RESULTS.md, and the part of it that stage 5 prints. Every figure comes from results.json."""

from collections.abc import Iterator
from typing import Any

from earmark.evaluate.findings import PROBES_EXPLAINED, findings, remarks
from earmark.evaluate.formatting import ABSENT, figure, literal, p_value, table
from earmark.evaluate.reduction import DRAWS, TOLERANCE
from earmark.evaluate.sample import UNITS
from earmark.wording import count

Results = dict[str, Any]

SIMULATED = (
    "**Simulated corpus.** Both the speech and its ratings are synthetic. These figures show that"
    " the pipeline works, and say nothing about real speakers."
)
_UNRATED = "No test utterance has a rating, so there is nothing to measure the scores against."
_VERSIONS = {"original": "originals only", "draw": "one drawn each epoch", "all": "all each epoch"}


def document(results: Results) -> str:
    parts = [f"# Results: {results['run']['recipe']}", *_introduction(results)]
    if "systems" in results:
        for section in (
            _accuracy,
            _differences,
            _raters,
            _audit,
            _subgroups,
            _clusters,
            _shorter,
            _studies,
        ):
            parts += section(results)
    return "\n\n".join([*parts, *_method(results)]) + "\n"


def summary(results: Results) -> str:
    parts = [SIMULATED] if results["corpus"]["simulated"] else []
    if "systems" not in results:
        return "\n\n".join([*parts, _UNRATED])
    rows = (
        [label(results, name), figure(levels.get("utterance", {}).get("pearson"))]
        + [figure(levels["speaker"].get(metric)) for metric in ("pearson", "spearman")]
        + [figure(levels["speaker"].get(metric), interval=False) for metric in ("mae", "rmse")]
        for name, levels in results["systems"].items()
    )
    header = ["system", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"]
    found = findings(results["audit"], literal) if "audit" in results else []
    warnings = [f"**Audit.** {sentence}" for sentence in found]
    return "\n\n".join([*parts, table(header, rows), *_clusters(results), *warnings, ""])


def label(results: Results, name: str) -> str:
    fixed = {
        "mean": "training mean",
        "length": "recording length",
        "wagner_fischer_raw": "wagner_fischer (raw distance)",
    }
    remark = results["setup"].get(name, {}).get("remark")
    return fixed.get(name) or (f"{name} ({remark})" if remark else name)


def _introduction(results: Results) -> Iterator[str]:
    corpus, scale = results["corpus"], results["scale"]
    if corpus["simulated"]:
        yield SIMULATED
    protocol = f"{corpus['folds']} speaker folds, pooled" if corpus["folds"] else "a fixed split"
    yield (
        f"{count(corpus['utterances'], 'utterance')} from {count(corpus['speakers'], 'speaker')}"
        f" ({corpus['hours']:.2f} h), with {protocol}. The target is {literal(scale['name'])},"
        f" {scale['low']:g} to {scale['high']:g}, where"
        f" {'higher' if scale['higher_is_better'] else 'lower'} is better."
    )
    if "systems" not in results:
        yield _UNRATED
        return
    yield (
        f"Figures are for {count(results['utterances'], 'rated utterance')} of"
        f" {count(results['speakers'], 'held-out speaker')}. Brackets hold 95% intervals from"
        f" {results['resamples']:,} resamples of speakers. p is one-sided for a correlation and"
        " two-sided for a difference; it is not corrected for the number of comparisons, and the"
        " number of resamples bounds it from below."
    )


def _accuracy(results: Results) -> Iterator[str]:
    for unit in reversed(UNITS):
        rows = [
            [label(results, name)]
            + [show(figures.get(m)) for m in ("pearson", "spearman") for show in (figure, p_value)]
            + [figure(figures.get(m)) for m in ("mae", "rmse", "pearson_given_length")]
            for name, levels in results["systems"].items()
            if (figures := levels.get(unit))
        ]
        yield f"## {unit.capitalize()}s"
        header = ["system", "Pearson r", "p", "Spearman ρ", "p", "MAE", "RMSE", "r given length"]
        yield table(header, rows)
    yield "“r given length” is the partial correlation, once log recording length is accounted for."


def _differences(results: Results) -> Iterator[str]:
    last = list(results["setup"])[-1]
    names = [name for name in results["setup"] if name not in ("mean", "length")]
    pairs = [(name, "length") for name in names] + [(last, name) for name in names[:-1]]
    rows = []
    for first, second in pairs:
        gaps = results["differences"][first][second]
        rows.append([f"{first} − {second}"])
        for unit, metric in (("utterance", "pearson"), ("speaker", "pearson"), ("speaker", "rmse")):
            gap = gaps.get(unit, {}).get(metric)
            rows[-1] += [figure(gap, signed=True), p_value(gap)]
    yield "## Paired differences"
    yield table(["systems", "utterance r", "p", "speaker r", "p", "speaker RMSE", "p"], rows)


def _raters(results: Results) -> Iterator[str]:
    if raters := results["raters"]:
        rows = (
            [title, *(figure(raters[unit][key]) for unit in UNITS)]
            for title, key in (
                ("two raters", "pairwise"),
                ("one against the rest", "one_against_rest"),
            )
        )
        yield f"## Agreement between the {raters['count']} raters"
        yield table(["mean Pearson r", "utterances", "speakers"], rows)


def _audit(results: Results) -> Iterator[str]:
    if not (audit := results.get("audit")):
        return
    rows = (
        [literal(probe["title"])]
        + [figure(probe[unit]["pearson"]) for unit in UNITS]
        + [p_value(probe), "**yes**" if probe["predicts"] else "no"]
        for probe in audit["probes"].values()
    )
    yield "## Audit"
    yield from findings(audit, literal)
    yield " ".join([PROBES_EXPLAINED, *remarks(audit, literal)])
    yield table(["probe", "utterance r", "speaker r", "corrected p", "predicts the rating"], rows)
    if patients := audit["patients"]:
        titles = {name: literal(probe["title"]) for name, probe in audit["probes"].items()}
        rows = (
            [titles.get(name) or label(results, name)]
            + [figure(levels.get(unit, {}).get("pearson")) for unit in UNITS]
            + [figure(levels["speaker"]["rmse"])]
            for name, levels in patients["systems"].items()
        )
        yield f"## Patients only ({count(patients['speakers'], 'speaker')})"
        yield table(["system or probe", "utterance r", "speaker r", "speaker RMSE"], rows)


def _subgroups(results: Results) -> Iterator[str]:
    for title, group in results["subgroups"].items():
        rows = [
            [label(results, name)]
            + [figure(levels.get(unit, {}).get("pearson")) for unit in UNITS]
            + [figure(levels.get("utterance", {}).get("pearson_given_length"))]
            + [figure(levels["speaker"].get("rmse"))]
            for name, levels in group["systems"].items()
        ]
        if raters := group["raters"]:
            agreement = [figure(raters[unit]["one_against_rest"]) for unit in UNITS]
            rows.append(["one rater against the rest", *agreement, ABSENT, ABSENT])
        yield f"## {title.capitalize()} only ({count(group['speakers'], 'speaker')})"
        header = ["system", "utterance r", "speaker r", "utterance r given length", "speaker RMSE"]
        yield table(header, rows)


def _subset_cells(subset: Results) -> list[str]:
    figures = [
        each[metric] for each in (subset, subset["random"]) for metric in ("spearman", "rmse")
    ]
    return [f"{round(subset['items'], 1):g}", *map(figure, figures)]


_SUBSET_HEADER = ["items", "ρ", "RMSE", "random items: ρ", "random items: RMSE"]


def _clusters(results: Results) -> Iterator[str]:
    rows = [
        [name, title, *_subset_cells(subset)]
        for name, reduction in results["reduction"].items()
        for title, subset in reduction["clusters"].items()
        if subset
    ]
    if rows:
        yield "## Pseudo-word reduction"
        yield (
            "Speakers' scores from some of their words, against their rating on all words. For"
            f" random items, the brackets hold the middle 95% of {DRAWS} draws of the same size."
        )
        yield table(["system", "words", *_SUBSET_HEADER], rows)


def _shorter(results: Results) -> Iterator[str]:
    if not (reductions := results["reduction"]):
        return
    sizes = [point["items"] for point in next(iter(reductions.values()))["curve"]]
    shown = [n for n in sizes[:-1] if n in (1, 2, 4, 8, 12, 16, 26, 40)] + sizes[-1:]
    rows = [
        [name, str(reduction["fewest"] or ABSENT)]
        + [figure(p["spearman"], interval=False) for p in reduction["curve"] if p["items"] in shown]
        for name, reduction in reductions.items()
    ]
    yield "## Items needed"
    yield (
        f"Speaker ρ against the full rating, by the number of items (the mean of {DRAWS} random"
        f" draws), and the fewest items that keep it within {TOLERANCE} of the full test."
    )
    yield table(["system", "fewest", *map(str, shown)], rows)

    if tests := {
        name: each["short_test"] for name, each in reductions.items() if each["short_test"]
    }:
        yield "## A short test, chosen on training speakers and judged on held-out ones"
        rows = [[name, *_subset_cells(test)] for name, test in tests.items()]
        yield table(["system", *_SUBSET_HEADER], rows)
        name, test = list(tests.items())[-1]
        votes = "; ".join(f"{literal(kind)} ({n})" for kind, n in test["chosen"].items())
        yield f"For {name}, with the number of the {test['folds']} folds that chose each: {votes}."


def _studies(results: Results) -> Iterator[str]:
    def correlations(levels: Results, signed: bool = False) -> list[str]:
        return [figure(levels.get(unit, {}).get("pearson"), signed=signed) for unit in UNITS]

    if curves := results["speaker_counts"]:
        rows = [
            [name, size, *correlations(levels), figure(levels["speaker"]["rmse"])]
            for name, curve in curves.items()
            for size, levels in curve.items()
        ]
        yield "## Accuracy by the number of rated training speakers"
        yield table(["system", "speakers", "utterance r", "speaker r", "speaker RMSE"], rows)
    if copies := results["copies"]:
        speech = {"clean": "clean", "noisy": f"recorded noise at {results['test_snr_db']:g} dB"}
        titles = {"with": "with copies", "without": "originals only", "gain": "difference"}
        rows = [
            [
                *(name, speech[kind], titles[key]),
                *correlations(levels, key == "gain"),
                figure(levels["speaker"]["rmse"], signed=key == "gain"),
            ]
            for name, kinds in copies.items()
            for kind, trainings in kinds.items()
            for key, levels in trainings.items()
        ]
        yield "## What the copies add"
        header = ["system", "test speech", "training", "utterance r", "speaker r", "speaker RMSE"]
        yield table(header, rows)


def _method(results: Results) -> Iterator[str]:
    run, corpus = results["run"], results["corpus"]
    yield "## How these were made"
    yield f"    {run['command']}"
    schedules = [
        [name, s["features"], str(s["epochs"]), str(s["batch_size"]), _VERSIONS[s["versions"]]]
        for name, setup in results["setup"].items()
        if (s := setup.get("schedule"))
    ]
    if schedules:
        yield table(["network", "features", "epochs", "batch", "copies"], schedules)
    models = {name: setup["model"] for name, setup in results["setup"].items() if "model" in setup}
    if models:
        yield table(["system", "pretrained model"], ([n, literal(m)] for n, m in models.items()))
    counts = {
        "without a rating": corpus["unrated"],
        "narrow-band": corpus["narrow_band"],
        "with words placed at energy dips in stage 1": corpus["alignment"].get("fallbacks", 0),
    } | {
        f"scored by a fallback in {name}": setup["fallbacks"]
        for name, setup in results["setup"].items()
        if setup["fallbacks"]
    }
    yield "Utterances: " + "; ".join(f"{n:,} {what}" for what, n in counts.items()) + "."
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    commit = f"; commit {run['commit']}" if run["commit"] else ""
    yield f"Versions: {versions}{commit}."
