"""Speaker folds, stratified by score."""

from collections.abc import Iterable, Mapping
from math import inf

from earmark.jobs.seeds import derive_seed


def stratified_folds(
    speakers: Iterable[str], scores: Mapping[str, float], folds: int, seed: int
) -> dict[str, int]:
    """Folds from 1. Each run of `folds` speakers, in order of score, is dealt out at random."""
    ranked = sorted(set(speakers), key=lambda s: (scores.get(s, inf), derive_seed(seed, "tie", s)))
    assignment: dict[str, int] = {}
    for start in range(0, len(ranked), folds):
        dealt = sorted(range(1, folds + 1), key=lambda fold: derive_seed(seed, "deal", start, fold))
        assignment |= dict(zip(ranked[start : start + folds], dealt, strict=False))
    return assignment


def stratified_sample(scores: Mapping[str, float], size: int, seed: int) -> set[str]:
    """`size` speakers: one at random from each equal slice of the ranking."""
    ranked = sorted(scores, key=lambda speaker: (scores[speaker], speaker))
    size = min(size, len(ranked))
    slices = (ranked[i * len(ranked) // size : (i + 1) * len(ranked) // size] for i in range(size))
    return {min(each, key=lambda speaker: derive_seed(seed, speaker)) for each in slices}
