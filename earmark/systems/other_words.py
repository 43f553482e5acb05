"""Whether a prompt was said. docs/other-words.md gives the method, and how well it does.

An utterance's evidence is how much better its speech fits the prompt than chance would. It is NaN
where nothing can be told, and NaN lies below no limit.
"""

from dataclasses import dataclass, replace

import numpy as np

from earmark.align.graph import STATES
from earmark.align.hmm import Aligned
from earmark.align.search import best_paths
from earmark.config import Config
from earmark.phonetics.lexicon import Lexicon, words_of
from earmark.phonetics.pseudowords import cluster_class

FEWEST_WORDS = 3
_FEWEST_WORST = 20  # utterances
_OF_WORST = 0.03  # the share of their right prompts that may be doubted
_DECISIVE = 3  # times the highest limit
_SHUFFLES = 4
_PLAINLY_FITS = 0.28  # of the cost of the prompt's states at random; a wrong prompt costs more


@dataclass(frozen=True)
class Limits:
    """Where a model's limit may lie, for one kind of evidence."""

    lowest: float  # half of all wrong prompts would pass
    highest: float  # few pass


RECOGNISER, HMMS = Limits(-0.5, 0.5), Limits(0.05, 0.15)


def is_judged(text: str, language: str) -> bool:
    """To be taken for other words is what lowers the rating of a single word or a pseudo-word."""
    words = words_of(text, language)
    if len(words) < FEWEST_WORDS:
        return False
    if language == "fr":
        return not all(map(cluster_class, words))
    return language != "en" or 2 * len(Lexicon(language).unknown(words)) < len(words)


def learn_limit(
    evidence: np.ndarray, targets: np.ndarray, config: Config, limits: Limits
) -> float | None:
    """As high as the worst-rated training speech allows. None if the check would be of no use."""
    known = np.isfinite(evidence) & np.isfinite(targets)
    merit = targets[known] if config.scale.higher_is_better else -targets[known]
    ranked = evidence[known][np.argsort(merit, kind="stable")]
    better, worst = ranked[len(ranked) // 2 :], ranked[: max(len(ranked) // 10, _FEWEST_WORST)]
    if not len(better) or (usual := np.median(better)) <= limits.highest:
        return None
    # Where good speech is plainly recognised, the rest of it shows how many prompts are wrong.
    wrong = np.mean(better < limits.highest) if usual > _DECISIVE * limits.highest else 0.0
    limit = min(limits.highest, np.quantile(worst, _OF_WORST + wrong, method="higher"))
    return float(limit) if limit > limits.lowest else None


def lead_over_shuffles(aligned: Aligned) -> float:
    """The share of its cost that the prompt's path saves over those of its phones in other orders.

    A frame costs what its state's log likelihood falls short of the best state's.
    """
    graph, frames = aligned.graph, np.arange(len(aligned.nodes))
    costs = aligned.scores.max(axis=1, keepdims=True) - aligned.scores
    own = costs[frames, aligned.pdfs]
    spoken = np.array([unit.word is not None for unit in graph.units])
    phones = graph.pdfs[1:].reshape(-1, STATES)[spoken]
    at_random = costs @ (np.bincount(phones.ravel(), minlength=costs.shape[1]) / phones.size)
    at_random = np.where(spoken[(aligned.nodes - 1) // STATES], at_random, own)
    if own.sum() <= _PLAINLY_FITS * at_random.sum():  # most speech needs no further search
        return 1.0

    rng, shuffles = np.random.default_rng(0), []
    for _ in range(_SHUFFLES):
        pdfs = graph.pdfs.copy()
        pdfs[1:].reshape(-1, STATES)[spoken] = rng.permutation(phones)
        shuffles.append(replace(graph, pdfs=pdfs))
    paths = zip(shuffles, best_paths(shuffles, [aligned.scores] * _SHUFFLES), strict=True)
    others = [costs[frames, each.pdfs[path]].sum() for each, path in paths if path is not None]
    return float(1 - own.sum() / np.mean(others)) if any(others) else np.nan
