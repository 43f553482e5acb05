"""The errors that the folds' models made on held-out speakers, for each number of items."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from earmark.config import Scale
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import Fit
from earmark.experiment.held_out import HeldOut
from earmark.jobs.seeds import derive_seed
from earmark.predict.intervals import FEWEST_SPEAKERS, Errors, Intervals, Margin, Spread, margins
from earmark.ratings.sites import site_of
from earmark.ratings.table import speaker_scores
from earmark.systems.catalog import hears_whole_sittings
from earmark.systems.dataset import ArkSource
from earmark.systems.scorer import Scorer

_DRAWS, _FEWEST_DRAWS, _MOST_DRAWS = 8000, 20, 200  # of subsets: in all, and from each sitting

Sittings = list[list[Utterance]]


@dataclass(frozen=True)
class _Heard:
    """Each list has an array for each sitting."""

    alone: list[np.ndarray]  # its items' scores
    by_items: dict[int, list[np.ndarray]]  # the scores of subsets of so many items, ascending


def calibrate(experiment: Experiment, scale: Scale, name: str) -> Intervals:
    """From errors on sites that were left out, where the corpus has enough sites."""
    targets = experiment.targets[scale.name]
    rated = [u for u in experiment.tested if u.id in targets]
    if not rated:
        unknown = Margin(items=1, half_width=None, coverage=None, worst_third_coverage=None)
        return Intervals(speakers=0, recording=unknown, by_items=(unknown,))

    sittings, by_speaker = list(by_sitting(rated).values()), speaker_scores(rated, targets)
    hear = _afresh if hears_whole_sittings(name, experiment.config) else _from_means
    fits = experiment.site_fits(name, scale)
    fits = fits or [experiment.fit(name, fold, scale) for fold in experiment.tested_folds]
    heard = hear(experiment, fits, sittings)
    sites, by_site = None, fits[0].by_site or experiment.config.folds == "site"
    if by_site:
        fold_of = {u.speaker: fit.fold for fit in fits for u in experiment.split(fit)[1]}
        sites = np.array([fold_of[speaker] for speaker in by_speaker])

    numbers = {speaker: number for number, speaker in enumerate(by_speaker)}
    speakers = np.array([numbers[group[0].speaker] for group in sittings])
    ratings = [np.array([targets[u.id] for u in group]) for group in sittings]
    whole_ratings = np.array([each.mean() for each in ratings])

    def errors(scores: list[np.ndarray], own_ratings: bool = False) -> Errors:
        sizes, flat = list(map(len, scores)), np.concatenate(scores)
        wanted = np.concatenate(ratings) if own_ratings else whole_ratings.repeat(sizes)
        return Errors(speakers.repeat(sizes), flat, abs(flat - wanted))

    badness = np.array(list(by_speaker.values())) * (-1 if scale.higher_is_better else 1)
    worst_third = badness >= np.quantile(badness, 2 / 3)
    by_items = {items: errors(scores) for items, scores in heard.by_items.items()}
    judging = worst_third, sites, (scale.low, scale.high)
    return Intervals(
        speakers=len(by_speaker),
        sites=len(set(map(site_of, rated)) - {""}) if by_site else 0,
        recording=margins({1: errors(heard.alone, own_ratings=True)}, *judging)[0],
        by_items=tuple(margins(by_items, *judging)),
        spread=_spread(heard.alone, speakers),
    )


def fold_scorer(experiment: Experiment, scale: Scale, name: str, fold: int) -> Scorer:
    return _scorer(experiment, experiment.fit(name, fold, scale))


def _scorer(experiment: Experiment, fit: Fit) -> Scorer:
    config = experiment.config.on(experiment.scale_of(fit))
    return Scorer(fit.system, config, lambda part: experiment.state(replace(fit, system=part)))


def _spread(alone: list[np.ndarray], speakers: np.ndarray) -> Spread | None:
    several = np.array([len(scores) > 1 for scores in alone])
    if len(set(speakers[several])) < FEWEST_SPEAKERS:
        return None
    return Spread(
        within_speakers=np.sqrt(np.mean([each.var(ddof=1) for each in alone if len(each) > 1])),
        between_speakers=np.std([each.mean() for each in alone]),
    )


def _from_means(experiment: Experiment, fits: list[Fit], sittings: Sittings) -> _Heard:
    """A sitting's score is the mean of its items', so any subset's is known already."""
    held_out = HeldOut.pool(HeldOut.read(fit.directory(experiment.exp)) for fit in fits).scores
    most = max(map(len, sittings))
    sizes = np.unique([*range(1, min(most, 20) + 1), *np.geomspace(1, most, 40).round()])
    sizes, draws = sizes.astype(int), np.clip(_DRAWS // len(sittings), _FEWEST_DRAWS, _MOST_DRAWS)
    alone = [np.array([held_out[u.id] for u in group]) for group in sittings]
    means = np.empty((len(sizes), len(sittings), draws))
    for number, (group, scores) in enumerate(zip(sittings, alone, strict=True)):
        orders = _random(experiment, group).permuted(np.tile(scores, (draws, 1)), axis=1)
        taken = np.minimum(sizes, len(group))
        means[:, number] = (orders.cumsum(axis=1)[:, taken - 1] / taken).T
    return _Heard(alone, dict(zip(sizes.tolist(), map(list, means), strict=True)))


def _afresh(experiment: Experiment, fits: list[Fit], sittings: Sittings) -> _Heard:
    """Each fold's model hears its test speakers again, in disjoint subsets of each size."""
    source, most = ArkSource(experiment.config, experiment.data), max(map(len, sittings))
    sizes = sorted({min(2**power, most) for power in range(most.bit_length() + 1)})
    found: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # by size, then by sitting
    for fit in fits:
        scorer, tested = _scorer(experiment, fit), {u.speaker for u in experiment.split(fit)[1]}
        for number, group in enumerate(sittings):
            if group[0].speaker not in tested:
                continue
            found[1][number] = scorer.score_alone(group, source).scores.astype(float)
            random = _random(experiment, group)
            for items in sizes[1:]:
                size = min(items, len(group))
                order = random.permutation(len(group))[: len(group) // size * size]
                subsets = [[group[i] for i in subset] for subset in order.reshape(-1, size)]
                found[items][number] = scorer.score_together(subsets, source)
    by_items = {items: [found[items][n] for n in range(len(sittings))] for items in sizes}
    return _Heard(by_items[1], by_items)


def _random(experiment: Experiment, group: list[Utterance]) -> np.random.Generator:
    return np.random.default_rng(derive_seed(experiment.config.seed, "subsets", group[0].id))
