"""Yardsticks and probes, which hear no speech. A system that does not beat them shows nothing."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from earmark.config import Scale
from earmark.corpus.utterance import NEVER_TESTED, RATE, Utterance, by_sitting
from earmark.evaluate.metrics import FEWEST_SPEAKERS, pearson
from earmark.evaluate.results import Unit
from earmark.evaluate.sample import Sample
from earmark.jobs.seeds import derive_seed
from earmark.phonetics.prompts import words_of
from earmark.ratings.folds import stratified_folds
from earmark.ratings.table import Targets, speaker_scores

DEALT_FOLDS = 5
_SPEAKERS_A_MEASURE = 4  # with fewer, a least-squares fit says little
_SHUFFLES = 4999
_WORTH_CHECKING = 0.05  # a larger p is no finding anyway
_PROMPT_AXES = 64
_NUMBER_SHARE = 0.9  # of the test's level, for a number that may also be a code


@dataclass(frozen=True)
class Measures:
    """What one probe knows of each utterance. NaN is a missing value."""

    rows: dict[str, int]  # by utterance id
    values: np.ndarray  # [utterances, measures]
    ridge: bool = True  # or else plain least squares
    same_units: bool = False  # so that a measure that varies more counts for more
    ends_in_number: bool = False  # the measures before it are that number's codes

    @staticmethod
    def of(
        speech: Sequence[Utterance], measure: Callable[[Utterance], ArrayLike], **kind: bool
    ) -> "Measures":
        values = np.array([measure(u) for u in speech], float)
        rows = {u.id: row for row, u in enumerate(speech)}
        return Measures(rows, values if values.ndim == 2 else values[:, None], **kind)

    def centred(self, values: np.ndarray, fitted: np.ndarray | slice = slice(None)) -> np.ndarray:
        """In deviations of the `fitted` rows. A missing value counts as their mean."""
        known = values[fitted]
        centre = np.nansum(known, axis=0) / np.isfinite(known).sum(axis=0).clip(1)
        centred = np.where(np.isnan(values), 0, values - centre)
        deviation = centred[fitted].std(axis=0)
        if self.same_units:
            deviation = np.sqrt(np.mean(deviation**2))
        return centred / np.where(deviation > 1e-9, deviation, np.inf)


def log_length(utterance: Utterance) -> float:
    return math.log(max(utterance.num_samples, 1) / RATE)


def prompt_measures(speech: list[Utterance], language: str) -> Measures | None:
    """What each sitting read, as prompts, words and runs of letters. None if all read the same.

    Lists can then be told apart even where no two speakers share a prompt, or a word.
    """
    terms = {text: _terms(words_of(text, language)) for text in {u.text for u in speech}}
    sittings = by_sitting(speech)
    said = [Counter(t for u in group for t in terms[u.text]) for group in sittings.values()]
    readers = Counter(term for each in said for term in each)
    index = {term: n for n, term in enumerate(t for t, number in readers.items() if number > 1)}
    cells = [
        (row, index[term], math.sqrt(number / total))
        for row, each in enumerate(said)
        for total in [each.total()]
        for term, number in each.items()
        if term in index
    ]
    if not cells:
        return None
    rows, columns, shares = zip(*cells, strict=True)
    profiles = sparse.csr_array((shares, (rows, columns)), (len(said), len(index)))
    likeness = (profiles @ profiles.T).toarray()
    likeness += likeness.mean() - likeness.mean(axis=0) - likeness.mean(axis=1, keepdims=True)
    sizes, axes = (each[..., -_PROMPT_AXES:] for each in np.linalg.eigh(likeness))
    if not (kept := sizes > 1e-9).any():
        return None
    places = dict(zip(sittings, axes[:, kept] * np.sqrt(sizes[kept]), strict=True))
    return Measures.of(speech, lambda u: places[u.sitting], same_units=True)


def _terms(words: list[str]) -> list[str]:
    padded = [f" {word} " for word in words]
    runs = [w[at : at + size] for w in padded for size in (2, 3) for at in range(len(w) - size + 1)]
    return [f"[{' '.join(words)}]", *padded, *runs]


class Folds:
    """Fits probes on one scale, under the systems' folds or else under folds dealt for them."""

    def __init__(self, speech: list[Utterance], targets: Targets, scale: Scale, seed: int) -> None:
        self.speech, self.scale = speech, scale
        self.targets = np.array([targets.get(u.id, np.nan) for u in speech])
        self.speakers = np.unique([u.speaker for u in speech], return_inverse=True)[1]
        self.folds = np.array([u.fold for u in speech])
        if (self.folds == NEVER_TESTED).all():
            # Dealt by place, so that speech under other names gives the same figures.
            place = {u.speaker: str(n) for u, n in zip(speech, self.speakers, strict=True)}
            scores = {place[name]: mean for name, mean in speaker_scores(speech, targets).items()}
            dealt = stratified_folds(place.values(), scores, DEALT_FOLDS, seed)
            self.folds = np.array([dealt[place[u.speaker]] for u in speech])

    def held_out(self, measures: Measures) -> dict[str, float]:
        """With no measures, this is the training mean."""
        scores, dims = np.zeros(len(self.speech)), measures.values.shape[1]
        for train, test, speakers in self._splits:
            inputs, targets = measures.centred(measures.values, train), self.targets[train]
            # A room or an age belongs to a speaker, so the evidence is counted in speakers.
            penalty = len(targets) * (dims / speakers if measures.ridge else 1e-12) * np.eye(dims)
            known = inputs[train]
            weights = np.linalg.solve(known.T @ known + penalty, known.T @ targets)
            scores[test] = inputs[test] @ weights + targets.mean()
        clipped = scores.clip(self.scale.low, self.scale.high).tolist()
        return {u.id: score for u, score in zip(self.speech, clipped, strict=True)}

    @cached_property
    def _splits(self) -> list[tuple[np.ndarray, np.ndarray, int]]:
        rated, fixed, splits = ~np.isnan(self.targets), self.folds == NEVER_TESTED, []
        for fold in np.unique(self.folds[~fixed]):
            train = rated & (fixed if fixed.any() else self.folds != fold)
            train = train if train.any() else rated  # one rated speaker: the yardstick is perfect
            splits.append((train, self.folds == fold, len(np.unique(self.speakers[train]))))
        return splits


class Direct:
    """A probe's measures against the sample's ratings, with no folds to cost it power."""

    def __init__(self, sample: Sample, measures: Measures) -> None:
        self.sample, self.level = sample, sample.levels["speaker"]
        values = measures.values[[measures.rows[u.id] for u in sample.utterances]]
        self._items = measures.centred(values)
        self._sittings = np.column_stack([sample.at("speaker", each) for each in self._items.T])
        # A speaker counts once, however many visits they made.
        self._weights = 1 / np.bincount(self.level.speakers)[self.level.speakers]

        self._slopes, self.dims, self._p = self._regress(self._sittings)
        if measures.ends_in_number and self.dims > 1:
            only_number = self._sittings * (np.arange(values.shape[1]) == values.shape[1] - 1)
            slopes, dims, p = self._regress(only_number)
            as_number, as_codes = p / _NUMBER_SHARE, self._p / (1 - _NUMBER_SHARE)
            if as_number <= as_codes or self._is_wide:
                self._slopes, self.dims = slopes, dims
            self._p = min(as_number, as_codes, 1.0)

    @cached_property
    def r(self) -> np.ndarray | None:
        """On speakers. None if there are too many measures to fit."""
        line = self.line("speaker")
        return None if line is None else self.shrunk(pearson(self.level, line))

    @cached_property
    def p(self) -> float:
        if self.level.num_speakers < FEWEST_SPEAKERS:
            return 1.0
        return self._shuffled_p() if self._is_wide else self._p

    def line(self, unit: Unit) -> np.ndarray | None:
        return None if self._is_wide else self.sample.at(unit, self._items @ self._slopes)

    def shrunk(self, r: np.ndarray) -> np.ndarray:
        """Less what each measure after the first adds by chance, as in an adjusted R²."""
        if self.dims < 2:
            return r
        spare = self.level.num_speakers - 2
        return np.sign(r) * np.sqrt((1 - (1 - r**2) * spare / (spare + 1 - self.dims)).clip(0))

    @property
    def _is_wide(self) -> bool:
        return self.dims > max(self.level.num_speakers / _SPEAKERS_A_MEASURE, 1)

    def _regress(self, values: np.ndarray) -> tuple[np.ndarray, int, float]:
        """Slopes, their number, and the F-test's p. For one measure, that is Pearson's test."""
        both = np.column_stack([values, self.level.ratings])
        both = (both - np.average(both, 0, self._weights)) * np.sqrt(self._weights)[:, None]
        inputs, ratings = both[:, :-1], both[:, -1]
        slopes, _, dims, _ = np.linalg.lstsq(inputs, ratings, rcond=1e-7)
        spare = self.level.num_speakers - 1 - dims
        if abs(inputs).max() < 1e-8 or ratings @ ratings < 1e-12:
            return 0 * slopes, 0, 1.0
        left = min(np.sum((ratings - inputs @ slopes) ** 2) / (ratings @ ratings), 1)
        p = float(special.betainc(spare / 2, dims / 2, left)) if spare > 0 else 1.0
        if p < _WORTH_CHECKING:
            # Skewed ratings mislead the F-test, as when a rare category holds one severe speaker.
            # Shuffling does not assume a shape, and overrules it beyond its own sampling error.
            axes = np.linalg.svd(inputs, full_matrices=False)[0][:, :dims]
            fits = ((self._shuffles(ratings) @ axes) ** 2).sum(axis=1)
            as_good = np.sum(fits[1:] >= fits[0] * (1 - 1e-9))
            p = max(p, float(as_good - 2 * np.sqrt(as_good)) / _SHUFFLES)
        return slopes, int(dims), p

    def _shuffles(self, ratings: np.ndarray) -> np.ndarray:
        """[1 + shuffles, ratings], with their own order first."""
        random = np.random.default_rng(derive_seed(self.sample.seed, "shuffle"))
        return np.vstack([ratings, random.permuted(np.tile(ratings, (_SHUFFLES, 1)), axis=1)])

    def _shuffled_p(self) -> float:
        """Whether speakers who are alike in the measures are rated alike: a permutation test."""
        both = np.column_stack([self._sittings, self.level.ratings]) * self._weights[:, None]
        means = np.column_stack([np.bincount(self.level.speakers, each) for each in both.T])
        means -= means.mean(axis=0)
        inputs, dealt = means[:, :-1], self._shuffles(means[:, -1])
        between = ((dealt @ inputs) ** 2).sum(axis=1) - dealt**2 @ (inputs**2).sum(axis=1)
        return float(np.mean(between >= between[0] - 1e-9))
