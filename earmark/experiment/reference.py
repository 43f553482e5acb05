"""What stage 7 notes of the training speakers: their ages, their language, and the controls."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from earmark.corpus.entries import parse_number
from earmark.corpus.utterance import Utterance
from earmark.experiment.finished import Experiment
from earmark.features.acoustic import pool
from earmark.features.pretrained.summary import Summary
from earmark.predict.manifest import ScaleModel
from earmark.predict.reference import (
    DOUBTED_LANGUAGE,
    FEWEST_CONTROLS,
    Band,
    Reference,
    age_range,
    shows_language,
)
from earmark.predict.takes import grouped
from earmark.systems.catalog import parts_of, spec_of
from earmark.systems.dataset import ArkSource, Source

_LANGUAGE_SAMPLE = 500  # utterances


def make_reference(
    experiment: Experiment, models: Sequence[ScaleModel], training: list[Utterance]
) -> Reference:
    ages = age_range([parse_number(u.metadata.get("age", "")) for u in training])
    parts = {part for model in models for part in parts_of(model.system, experiment.config)}
    has_encoder = any("encoder" in spec_of(part).features(experiment.config) for part in parts)
    limit = _language_limit(experiment, training) if has_encoder else None
    controls = grouped((u for u in experiment.tested if u.is_control), lambda u: u.speaker)
    if len(controls) < FEWEST_CONTROLS:
        return Reference(ages=ages, language_limit=limit)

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
    return Reference(ages=ages, language_limit=limit, controls=_bands(scores), measures=measures)


def _language_limit(experiment: Experiment, training: list[Utterance]) -> float | None:
    """Training speech that Whisper takes for another language lowers it."""
    config, sample = experiment.config, training[:: len(training) // _LANGUAGE_SAMPLE + 1]
    sample = [u for u in sample if shows_language(u.text, config.language)]
    matrices = ArkSource(config, experiment.data).matrices("encoder", sample)
    known = list(filter(np.isfinite, (Summary.from_matrix(each).language for each in matrices)))
    return min(DOUBTED_LANGUAGE, float(np.percentile(known, 1))) if known else None


def _bands(values: dict[str, list[float]]) -> dict[str, Band]:
    return {name: band for name, each in values.items() if (band := Band.of(each))}
