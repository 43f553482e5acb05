"""The probe: synthetic speech in a packed model, whose scores show that it hears as it did."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.models.backend import without_kernels
from earmark.predict.arrays import PROBE
from earmark.predict.manifest import Manifest
from earmark.predict.takes import BatchSource
from earmark.systems.dataset import Dataset
from earmark.systems.scorer import Scorer

TOLERANCE = 0.01  # of the scale


def probe_scores(
    scorers: Mapping[str, Scorer], source: BatchSource, pcm: np.ndarray, text: str
) -> dict[str, float]:
    """By the scale's name. They are not cut to the scale, whose ends would hide any change."""
    data = Dataset([Utterance(PROBE, PROBE, PROBE, PROBE, len(pcm), text=text)], source)
    scores = {}
    with source.holding({PROBE: pcm}), without_kernels():
        for name, scorer in scorers.items():
            heard: dict[str, dict[str, float]] = {}
            for system in scorer.parts:
                scores[name] = system.predict(replace(data, member_scores=heard)).scores.item()
                heard[system.name] = {PROBE: scores[name]}
    return scores


def in_float32(config: Config) -> BatchSource:
    """Each kind of processor rounds 8-bit products in its own way, and float32 is alike on all."""
    encoder = config.encoder.model_copy(update={"precision": "float32"})
    return BatchSource(config.model_copy(update={"encoder": encoder}))


def check_probe(
    manifest: Manifest,
    config: Config,
    score: Callable[[BatchSource], Mapping[str, float]],
    source: BatchSource,
    folder: Path,
) -> None:
    """If the quick check fails, a slow one tells a changed model from another processor."""
    probe = manifest.probe
    assert probe
    change = _change(manifest, probe.scores, score(source))
    if change and probe.float32_scores:
        change = _change(manifest, probe.float32_scores, score(in_float32(config)))
    if change:
        raise UserError(
            f"{folder} would not score as it did when it was packed: its probe signal {change}."
            f" {_cause(probe.versions)} pack it again here, from --stage 3."
        )


def _change(manifest: Manifest, before: Mapping[str, float], now: Mapping[str, float]) -> str:
    for each in manifest.scales:
        name, span = each.scale.name, each.scale.high - each.scale.low
        then = before.get(name, np.nan)
        if not each.calibrated:  # its units may be far smaller than the scale's
            span = min(span, max(abs(then), 1))
        if not abs(now[name] - then) <= TOLERANCE * span:
            return f"gets {now[name]:.3f} for {name}, and got {then:.3f}"
    return ""


def _cause(then: Mapping[str, str]) -> str:
    from earmark.store.provenance import versions

    now = versions()
    changed = [
        f"{name} {version} (here {now.get(name, 'absent')})"
        for name, version in then.items()
        if version != now.get(name)
    ]
    if changed:
        return f"It was packed with {', '.join(changed)}. Install those versions, or"
    return (
        "The versions are the same, so the front end's code or settings, or the pretrained model's"
        " files, have changed. Restore them, or"
    )
