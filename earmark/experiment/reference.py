"""Stage 7's note of the training speakers' ages, and of the controls' scores and measures."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from earmark.corpus.entries import parse_number
from earmark.corpus.utterance import Utterance
from earmark.experiment.finished import Experiment
from earmark.features.acoustic import pool
from earmark.predict.manifest import ScaleModel
from earmark.predict.reference import FEWEST_CONTROLS, Band, Reference, age_range
from earmark.predict.takes import grouped
from earmark.systems.dataset import Source


def make_reference(
    experiment: Experiment, models: Iterable[ScaleModel], training: list[Utterance]
) -> Reference:
    heard = training + experiment.presumed
    ages = age_range([parse_number(u.metadata.get("age", "")) for u in heard])
    controls = grouped((u for u in experiment.tested if u.is_control), lambda u: u.speaker)
    if len(controls) < FEWEST_CONTROLS:
        return Reference(ages=ages)

    scores: dict[str, list[float]] = {}
    for model in models:
        held_out = experiment.pooled(model.scale.name, model.system).scores
        scores[model.scale.name] = [fmean(held_out[u.id] for u in own) for own in controls]
    source = Source(experiment.config)
    measured: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for own in controls:
        for task, values in pool(source.matrices("acoustic", own)).items():
            for key, value in values.items():
                measured[task][key] += [] if value is None else [value]
    measures = {task: _bands(values) for task, values in measured.items()}
    return Reference(ages=ages, controls=_bands(scores), measures=measures)


def _bands(values: dict[str, list[float]]) -> dict[str, Band]:
    return {name: band for name, each in values.items() if (band := Band.of(each))}
