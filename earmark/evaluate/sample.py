"""Rated test utterances, and their speakers drawn again and again with replacement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from earmark.corpus.utterance import Utterance
from earmark.evaluate.results import Unit
from earmark.jobs.seeds import derive_seed
from earmark.ratings.table import Targets


@dataclass(frozen=True)
class Level:
    """Sittings, utterances, words or phones. A statistic has a value for each row of `counts`."""

    ratings: np.ndarray  # [items]
    speakers: np.ndarray  # [items]: columns of `counts`
    counts: np.ndarray  # [1 + resamples, speakers]: times drawn; row 0 is the sample itself

    def mean(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return (
                self.counts @ np.bincount(self.speakers, values, self.counts.shape[1]) / self._sizes
            )

    def where(self, keep: np.ndarray) -> "Level":
        return Level(self.ratings[keep], self.speakers[keep], self.counts)

    @cached_property
    def num_speakers(self) -> int:
        return len(np.unique(self.speakers))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return self.counts @ np.bincount(self.speakers, minlength=self.counts.shape[1])


class Sample:
    """All systems are judged on the same resamples, so that their differences are paired."""

    def __init__(
        self, utterances: list[Utterance], targets: Targets, resamples: int, seed: int
    ) -> None:
        self.utterances, self.targets = utterances, targets
        self.resamples, self.seed = resamples, seed
        names, speakers = np.unique([u.speaker for u in utterances], return_inverse=True)
        keys = [" ".join(u.sitting) for u in utterances]
        _, self.firsts, self.sittings = np.unique(keys, return_index=True, return_inverse=True)
        self.sizes = np.bincount(self.sittings)  # utterances in each sitting

        counts, ratings = _counts(len(names), resamples, seed), self.values(targets)
        self.levels: dict[Unit, Level] = {
            "utterance": Level(ratings, speakers, counts),
            "speaker": Level(self.at("speaker", ratings), speakers[self.firsts], counts),
        }

    def values(self, by_id: Mapping[str, float]) -> np.ndarray:
        return np.array([by_id[u.id] for u in self.utterances], float)

    def at(self, unit: Unit, values: np.ndarray) -> np.ndarray:
        """Utterances' values, or their mean in each sitting. NaN stands for a missing value."""
        if unit == "utterance":
            return values
        present = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            totals = np.bincount(self.sittings, np.where(present, values, 0))
            # Rounded, so that equal ratings stay tied however many utterances they are a mean of.
            return (totals / np.bincount(self.sittings, present)).round(10)

    def table(self, by_rater: Mapping[str, Mapping[str, float]]) -> np.ndarray:
        return rater_table([by_rater[u.id] for u in self.utterances])

    def where(self, keep: Callable[[Utterance], object]) -> "Sample | None":
        """A subgroup, resampled within itself; None if it has fewer than three speakers."""
        kept = list(filter(keep, self.utterances))
        enough = len({u.speaker for u in kept}) >= 3
        return Sample(kept, self.targets, self.resamples, self.seed) if enough else None


def rater_table(given: Sequence[Mapping[str, float]]) -> np.ndarray:
    """[raters, items], with NaN where a rater gave nothing."""
    raters = sorted({rater for each in given for rater in each})
    return np.array([[each.get(rater, np.nan) for each in given] for rater in raters])


@lru_cache(maxsize=32)  # scales and subgroups of one size share their resamples
def _counts(speakers: int, resamples: int, seed: int) -> np.ndarray:
    random = np.random.default_rng(derive_seed(seed, "resample"))
    drawn = random.multinomial(speakers, np.full(speakers, 1 / speakers), resamples)
    return np.vstack([np.ones(speakers), drawn])
