"""What more rated speakers bring, and what the copies bring."""

from statistics import fmean
from typing import Any

from earmark.corpus.utterance import speaker_scores
from earmark.evaluate.comparison import Column, compare
from earmark.evaluate.sample import Sample
from earmark.experiment.finished import Experiment
from earmark.experiment.held_out import HeldOut

_METRICS = ("pearson", "rmse")


def speaker_counts(experiment: Experiment, sample: Sample) -> dict[str, Any]:
    """For each studied system, its accuracy by the number of training speakers."""
    curves: dict[str, dict[str, Column]] = {}
    for (system, variant), folds in experiment.folds.items():
        if variant.startswith("speakers"):
            units = experiment.columns[system].units
            column = Column(HeldOut.pool(folds.values()).scores, units, _METRICS)
            curves.setdefault(system, {})[variant.removeprefix("speakers")] = column
    training = (experiment.split(fit)[0] for fit in experiment.fits if not fit.variant)
    most = fmean(len(speaker_scores(utterances)) for utterances in training) if curves else 0
    for system, columns in curves.items():
        whole = experiment.columns[system]
        columns[f"{most:.0f} (all)"] = Column(whole.scores, whole.units, _METRICS)
    return {system: compare(sample, columns)["systems"] for system, columns in curves.items()}


def copies(experiment: Experiment, sample: Sample) -> dict[str, Any]:
    """For each studied system and kind of test speech: with copies, without, and the gain."""
    results: dict[str, Any] = {}
    for (system, variant), folds in experiment.folds.items():
        if variant != "no_copies":
            continue
        units = experiment.columns[system].units
        pair = {"with": experiment.held_out[system], "without": HeldOut.pool(folds.values())}
        for speech in ("clean", "noisy"):
            scores = {
                k: each.scores if speech == "clean" else each.noisy for k, each in pair.items()
            }
            if all(scores.values()):
                both = compare(sample, {k: Column(v, units, _METRICS) for k, v in scores.items()})
                gain = {"gain": both["differences"]["with"]["without"]}
                results.setdefault(system, {})[speech] = both["systems"] | gain
    return results
