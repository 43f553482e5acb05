"""The errors that the folds' models made on held-out speakers, for each number of items."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from safetensors.numpy import load_file

from earmark.corpus.utterance import Utterance, by_sitting, speaker_scores
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import MODEL, Fit
from earmark.jobs.seeds import derive_seed
from earmark.predict.intervals import Errors, Intervals, Margin, margins
from earmark.systems.catalog import hears_whole_sittings
from earmark.systems.dataset import ArkSource
from earmark.systems.scorer import Scorer

DRAWS = 200
OWN_RATING = 0  # in place of a number of items: single recordings, against their own ratings

# A speaker, a number of items, the scores of such subsets of one sitting, and their ratings.
Measured = Iterator[tuple[str, int, np.ndarray, np.ndarray]]


def calibrate(experiment: Experiment, name: str) -> Intervals:
    rated = [u for u in experiment.tested if u.ratings]
    if not rated:
        unknown = Margin(items=1, half_width=None, coverage=None, worst_third_coverage=None)
        return Intervals(speakers=0, recording=unknown, by_items=(unknown,))

    measure = _afresh if hears_whole_sittings(name, experiment.config) else _from_means
    found: dict[int, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for speaker, items, *pair in measure(experiment, name, list(by_sitting(rated).values())):
        found[items][speaker].append(np.array(np.broadcast_arrays(*pair)))

    ratings = speaker_scores(rated)
    pooled = {
        items: Errors.of([np.hstack(found[items][speaker]) for speaker in ratings])
        for items in sorted(found)
    }
    badness = np.array(list(ratings.values()))
    badness *= -1 if experiment.config.scale.higher_is_better else 1
    worst_third = badness >= np.quantile(badness, 2 / 3)
    (recording,) = margins({1: pooled.pop(OWN_RATING)}, worst_third)
    return Intervals(
        speakers=len(ratings), recording=recording, by_items=tuple(margins(pooled, worst_third))
    )


def _from_means(experiment: Experiment, name: str, sittings: list[list[Utterance]]) -> Measured:
    """A sitting's score is the mean of its items', so any subset's is known already."""
    held_out, most = experiment.held_out[name].scores, max(map(len, sittings))
    sizes = np.unique([*range(1, min(most, 20) + 1), *np.geomspace(1, most, 40).round()])
    for group in sittings:
        scores, ratings = np.array([held_out[u.id] for u in group]), _ratings(group)
        orders = _random(experiment, group).permuted(np.tile(scores, (DRAWS, 1)), axis=1)
        means = orders.cumsum(axis=1) / np.arange(1, len(group) + 1)  # [draws, items]
        yield group[0].speaker, OWN_RATING, scores, ratings
        for items in sizes.astype(int).tolist():
            yield group[0].speaker, items, means[:, min(items, len(group)) - 1], ratings.mean()


def _afresh(experiment: Experiment, name: str, sittings: list[list[Utterance]]) -> Measured:
    """Each fold's model hears its test speakers again, in disjoint subsets of each size."""
    source, most = ArkSource(experiment.config, experiment.data), max(map(len, sittings))
    sizes = sorted({min(2**power, most) for power in range(most.bit_length() + 1)})
    for fold in sorted({group[0].fold for group in sittings}):
        scorer = _fold_scorer(experiment, name, fold)
        for group in (group for group in sittings if group[0].fold == fold):
            ratings, random = _ratings(group), _random(experiment, group)
            alone = scorer.score_alone(group, source).scores
            yield group[0].speaker, OWN_RATING, alone, ratings
            yield group[0].speaker, 1, alone, ratings.mean()
            for items in sizes[1:]:
                size = min(items, len(group))
                order = random.permutation(len(group))[: len(group) // size * size]
                subsets = [[group[i] for i in subset] for subset in order.reshape(-1, size)]
                scores = scorer.score_together(subsets, source)
                yield group[0].speaker, items, scores, ratings.mean()


def _fold_scorer(experiment: Experiment, name: str, fold: int) -> Scorer:
    return Scorer(
        name,
        experiment.config,
        lambda part: load_file(Fit(part, fold).directory(experiment.exp) / MODEL),
    )


def _ratings(group: list[Utterance]) -> np.ndarray:
    return np.array([u.score for u in group], dtype=float)


def _random(experiment: Experiment, group: list[Utterance]) -> np.random.Generator:
    return np.random.default_rng(derive_seed(experiment.config.seed, "subsets", group[0].id))
