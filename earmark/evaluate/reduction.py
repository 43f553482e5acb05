"""Shorter tests: a speaker's score from some items, against their rating on all of them."""

from collections import Counter
from collections.abc import Mapping
from itertools import permutations

import numpy as np

from earmark.corpus.utterance import Utterance
from earmark.evaluate.metrics import estimate, rmse, spearman
from earmark.evaluate.results import CurvePoint, Estimate, Figures, ShortTest, Subset
from earmark.evaluate.sample import Sample
from earmark.jobs.seeds import derive_seed

TOLERANCE = 0.02  # of Spearman's rho
SHORT_SHARE = 16 / 52  # the paper's short list
DRAWS = 200

# Table 3 of Quintas et al. A word with two clusters is in the first two subsets as well.
SUBSETS = {
    "cluster first": ("initial", "both"),
    "cluster in the middle": ("medial", "both"),
    "no cluster": ("none",),
    "both clusters": ("both",),
}


class Items:
    """One system's held-out scores, as a [sittings, items] grid in which NaN pads short rows."""

    def __init__(self, sample: Sample, scores: Mapping[str, float]) -> None:
        self.sample, self.level = sample, sample.levels["speaker"]
        self.scores = sample.values(scores)
        self.order = np.argsort(sample.sittings, kind="stable")
        self.present = np.arange(sample.sizes.max()) < sample.sizes[:, None]

        random = np.random.default_rng(derive_seed(sample.seed, "items"))
        grid = self._grid(self.scores)
        keys = (np.where(self.present, random.random(grid.shape), 2) for _ in range(DRAWS))
        shuffled = np.array([np.take_along_axis(grid, key.argsort(), axis=1) for key in keys])
        taken = np.minimum(np.arange(grid.shape[1]) + 1, sample.sizes[:, None])
        self.running_means = np.nancumsum(shuffled, axis=2) / taken  # [draws, sittings, items]

    def subset(self, chosen: np.ndarray) -> Subset | None:
        """Agreement from the chosen utterances, and from as many drawn at random."""
        sizes = np.bincount(self.sample.sittings, chosen).astype(int)
        has_any = sizes > 0
        level = self.level.where(has_any)
        if level.num_speakers < 3:
            return None
        means = self.sample.at("speaker", np.where(chosen, self.scores, np.nan))[has_any]
        random = self.running_means[:, has_any.nonzero()[0], sizes[has_any] - 1]
        return Subset(
            items=float(sizes[has_any].mean()),
            speakers=level.num_speakers,
            spearman=estimate(spearman(level, means), level.num_speakers, sides=1),
            rmse=estimate(rmse(level, means), level.num_speakers),
            random=_over_draws(random, level.ratings),
        )

    def by_cluster(self, classes: Mapping[str, str]) -> dict[str, Subset | None]:
        found = np.array([classes.get(u.id, "") for u in self.sample.utterances])
        rows = {name: self.subset(np.isin(found, kinds)) for name, kinds in SUBSETS.items()}
        return {"all words": self.subset(np.ones(len(found), bool))} | rows

    def needed(self) -> tuple[list[CurvePoint], int | None]:
        """The curve over random subsets, and the size from which it stays near the full test."""
        most, ratings = self.running_means.shape[2], self.level.ratings
        sizes = np.unique([*range(1, min(most, 60) + 1), *np.geomspace(1, most, 40).round()])
        curve = [
            CurvePoint(items=size, **_over_draws(self.running_means[..., size - 1], ratings))
            for size in sizes.astype(int).tolist()
        ]
        rhos = [point.spearman.value for point in curve]
        short = [
            i for i, rho in enumerate(rhos) if rho is None or rho < (rhos[-1] or 0) - TOLERANCE
        ]
        enough = short[-1] + 1 if short else 0
        # A system that does not follow the ratings has no accuracy to keep.
        whole = estimate(
            spearman(self.level, self.running_means[0, :, -1]), self.level.num_speakers
        )
        return curve, curve[enough].items if whole.above_zero else None

    def chosen_on_training(
        self,
        corpus: list[Utterance],
        training: Mapping[int, Mapping[str, float]],
        kinds: Mapping[str, str],
    ) -> ShortTest | None:
        """Each fold chooses from its own model's scores for its own training speakers."""
        targets = self.sample.targets
        if not kinds or not {u.fold for u in self.sample.utterances} <= training.keys():
            return None
        chosen = np.zeros(len(self.scores), bool)
        folds = np.array([u.fold for u in self.sample.utterances])
        votes: Counter[str] = Counter()
        for fold, scores in training.items():
            rated = [u for u in corpus if u.id in scores and u.id in targets]
            picker = _Picker(Sample(rated, targets, 0, self.sample.seed), kinds)
            priority = picker.best_priority(picker.sample.values(scores))
            picked = _Picker(self.sample, kinds, picker.size).pick(priority)
            chosen |= picked & (folds == fold)
            votes.update(sorted(set(picker.kinds[picker.pick(priority)].tolist())))
        if not (subset := self.subset(chosen)):
            return None
        return ShortTest(**dict(subset), folds=len(training), chosen=dict(votes.most_common()))

    def _grid(self, values: np.ndarray) -> np.ndarray:
        grid = np.full(self.present.shape, np.nan)
        grid[self.present] = values[self.order]
        return grid


class _Picker:
    """Takes each sitting's first `size` items, in order of their kinds' priority."""

    def __init__(self, sample: Sample, kinds: Mapping[str, str], size: int = 0) -> None:
        self.sample = sample
        self.kinds = np.array([kinds.get(u.id, "") for u in sample.utterances])
        self.names, self._kind = np.unique(self.kinds, return_inverse=True)
        typical = np.median(np.bincount(sample.sittings, self.kinds != ""))
        self.size = size or max(round(SHORT_SHARE * typical), 1)
        # By place, not by id, so that speech under other names gives the same figures.
        self._ties = np.random.default_rng(derive_seed(sample.seed, "ties")).random(len(self.kinds))

    def pick(self, priority: list[str]) -> np.ndarray:
        rank = np.array([priority.index(n) if n in priority else len(priority) for n in self.names])
        order = np.lexsort((rank[self._kind] + self._ties, self.sample.sittings))
        starts = np.cumsum(self.sample.sizes) - self.sample.sizes
        picked = np.zeros(len(order), bool)
        picked[order] = np.arange(len(order)) - starts.repeat(self.sample.sizes) < self.size
        return picked & np.isin(self.kinds, priority)

    def best_priority(self, scores: np.ndarray) -> list[str]:
        """Every order of a few kinds is tried; many prompts are added one best at a time."""

        def error(priority: list[str]) -> float:
            means = self.sample.at("speaker", np.where(self.pick(priority), scores, np.nan))
            return float(np.nanmean((means - self.sample.levels["speaker"].ratings) ** 2))

        names = [name for name in self.names.tolist() if name]
        if len(names) <= 4:
            return min(map(list, permutations(names)), key=error)
        priority: list[str] = []
        while len(priority) < min(self.size, len(names)):
            priority = min(([*priority, n] for n in names if n not in priority), key=error)
        return priority


def _over_draws(means: np.ndarray, ratings: np.ndarray) -> Figures:
    """The mean over random subsets, and the range of the middle 95% of them."""
    from scipy.stats import rankdata  # slow to import

    ranks = rankdata(np.vstack([ratings, means.round(10)]), axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(ranks, axis=1)
    rhos = ranks[1:] @ ranks[0] / np.where(norms[1:] * norms[0] > 0, norms[1:] * norms[0], np.nan)
    errors = np.sqrt(((means - ratings) ** 2).mean(axis=1))
    return {"spearman": _spread(rhos), "rmse": _spread(errors)}


def _spread(values: np.ndarray) -> Estimate:
    if not len(values := values[np.isfinite(values)]):
        return Estimate(value=None, low=None, high=None)
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return Estimate(value=float(values.mean()), low=low, high=high)
