"""Is it the speech, or the way that it was recorded? Confounds, judged as the systems are."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from earmark.corpus.pcm import read_pcm
from earmark.corpus.utterance import Utterance
from earmark.evaluate.background import measure_background
from earmark.evaluate.comparison import Column, compare
from earmark.evaluate.findings import ALPHA, SMALLEST_R, findings
from earmark.evaluate.metadata import read_traits
from earmark.evaluate.sample import Sample
from earmark.experiment.finished import Experiment
from earmark.systems.probes import Confound

_METRICS = ("pearson", "rmse")
_RECORDING: dict[str, tuple[str, Callable[[Utterance], ArrayLike]]] = {
    "level": ("speech level", lambda u: u.quality.level_db),
    "snr": ("signal-to-noise ratio", lambda u: u.quality.snr_db),
    "non_speech": ("non-speech sound", lambda u: measure_background(read_pcm(u.audio))),
}


class Audit:
    def __init__(self, experiment: Experiment, sample: Sample) -> None:
        self.experiment, self.sample = experiment, sample
        traits, self.skipped = read_traits(experiment.corpus)
        probes = dict(_RECORDING)
        for number, trait in enumerate(traits, start=1):
            # The name is also a folder's, so it takes only plain letters from the user's text.
            name = f"column{number}_{re.sub('[^a-z0-9]+', '_', trait.column.casefold())[:30]}"
            probes[name.rstrip("_")] = f"column “{' '.join(trait.column.split())}”", trait.measure
        self.titles = {"length": "recording length"} | {n: t for n, (t, _) in probes.items()}
        self.systems = {n: Confound(n, experiment.config, m) for n, (_, m) in probes.items()}
        self.scores = {name: experiment.probe(each).scores for name, each in self.systems.items()}

    def results(self) -> dict[str, Any]:
        known, systems = self.experiment.columns, self.experiment.systems
        columns = {name: replace(known[name], metrics=_METRICS) for name in [*systems, "length"]}
        columns |= {name: Column(scores, metrics=_METRICS) for name, scores in self.scores.items()}
        compared = compare(self.sample, columns)
        figures = compared["systems"]

        rs = np.array([figures[name]["speaker"]["pearson"]["value"] or 0 for name in self.titles])
        ps = holm(correlation_p(rs, compared["speakers"]))
        probes = {
            name: {"title": title, "p": p, "predicts": p < ALPHA and r >= SMALLEST_R}
            | figures[name]
            for (name, title), r, p in zip(
                self.titles.items(), rs.tolist(), ps.tolist(), strict=True
            )
        }
        margins = {
            system: {name: _margin(compared, system, name) for name in probes} for system in systems
        }
        backgrounds = self.systems["non_speech"].measures(self.experiment.corpus)
        results = {
            "probes": probes,
            "margins": margins,
            "skipped_columns": self.skipped,
            "without_non_speech": int(np.isnan(backgrounds[:, 0]).sum()),
            "patients": self._patients(columns),
        }
        return results | {"findings": findings(results)}

    def _patients(self, columns: dict[str, Column]) -> dict[str, Any]:
        """Telling patients from controls is easier than ranking patients, and inflates r."""
        patients = self.sample.where(lambda u: u.group and not u.is_control)
        if not patients or not any(u.is_control for u in self.sample.utterances):
            return {}
        compared = compare(patients, columns)
        return {key: compared[key] for key in ("speakers", "systems", "raters")}


def _margin(compared: dict[str, Any], system: str, probe: str) -> dict[str, Any]:
    """Speaker r, less the probe's. A probe below chance is no bar, so chance must be beaten too."""
    own = compared["systems"][system]["speaker"]["pearson"]
    gap = compared["differences"][system][probe]["speaker"]["pearson"]
    return gap | {"beats": (own["low"] or 0) > 0 and (gap["low"] is None or gap["low"] > 0)}


def correlation_p(rs: np.ndarray, speakers: int) -> np.ndarray:
    """One-sided, by Student's t. A resampled p has a floor, which many probes would multiply."""
    if speakers < 4:
        return np.ones(len(rs))
    t = rs * np.sqrt((speakers - 2) / (1 - rs**2).clip(1e-12))
    return special.stdtr(speakers - 2, -t)


def holm(ps: np.ndarray) -> np.ndarray:
    """Each p, corrected for how many there are (Holm 1979)."""
    order = np.argsort(ps, kind="stable")
    corrected = np.maximum.accumulate(ps[order] * np.arange(len(ps), 0, -1)).clip(max=1)
    return corrected[np.argsort(order)]
