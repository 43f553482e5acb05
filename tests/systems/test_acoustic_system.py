"""`acoustic`, on voices whose rating is how much noise they hold."""

import numpy as np
import pytest
import soxr
from helpers import RATE, pcm, voice

from earmark.config import Config
from earmark.corpus.utterance import Utterance
from earmark.features.acoustic import measure, named
from earmark.systems.base import Fitting
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source

RATINGS = np.random.default_rng(0).uniform(0, 4, 40)


class Measured(Source):
    def __init__(self, rows):
        super().__init__(Config())
        self.rows = rows

    def matrices(self, kind, utterances):
        return (self.rows[int(u.id)][None] for u in utterances)


def dataset(rows, ratings=()):
    utterances = [Utterance(str(n), f"s{n}", "", "", RATE) for n in range(len(rows))]
    return Dataset(utterances, Measured(rows), {str(n): r for n, r in enumerate(ratings)})


def fitted(rows, ratings, **settings):
    system = make_system("acoustic", Config(**settings))
    system.fit(dataset(rows, ratings), Fitting(0, None))
    return lambda new: system.score(dataset(new)).scores, system.state


def hoarse(seed, rating):
    noise = np.random.default_rng(seed).normal(size=RATE) * 0.05 * 2.0**rating
    return voice(seed) * (1 + noise) / 2


@pytest.fixture(scope="module")
def rows():
    return [measure(pcm(hoarse(seed, rating))) for seed, rating in enumerate(RATINGS)]


def test_new_speakers_are_scored_well_and_shuffled_ratings_teach_nothing(rows):
    score, _ = fitted(rows[:30], RATINGS[:30])
    assert np.abs(score(rows[30:]) - RATINGS[30:]).mean() < 0.3
    score, _ = fitted(rows[:30], np.random.default_rng(1).permutation(RATINGS[:30]))
    assert np.abs(score(rows[30:]) - RATINGS[30:]).mean() > 0.7


def test_a_narrow_band_is_scored_from_the_measures_that_it_has(rows):
    sounds = [hoarse(seed, RATINGS[seed]) for seed in range(30, 40)]
    narrow = [measure(pcm(soxr.resample(soxr.resample(s, RATE, 8000), 8000, RATE))) for s in sounds]
    assert all(named(row)["cpps"] is None for row in narrow)
    score, _ = fitted(rows[:30], RATINGS[:30])
    assert np.abs(score(narrow) - RATINGS[30:]).mean() < 0.5


def test_only_a_scale_of_timing_hears_a_long_pause():
    def paused(seed, seconds):
        sound = voice(seed % 2)
        return measure(pcm(np.concatenate([sound, np.zeros(int(seconds * RATE)), sound])))

    rows = [paused(n, 0.5 + n / 4) for n in range(12)]
    for timing, gap in ((True, pytest.approx(2.5, abs=0.7)), (False, pytest.approx(0, abs=0.3))):
        score, _ = fitted(rows, np.arange(12) / 3, scale={"timing": timing})
        assert np.diff(score([paused(0, 0.8), paused(0, 2.8)]))[0] == gap


@pytest.mark.parametrize("speakers", [1, 2, 3])
def test_a_tiny_corpus_and_unmeasurable_speech_still_give_scores(rows, speakers):
    silent = measure(np.zeros(RATE, np.int16))
    score, _ = fitted([*rows[:speakers], silent], RATINGS[: speakers + 1])
    assert np.isfinite(score([*rows[-3:], silent])).all()
    assert not len(score([]))
    assert fitted([silent], [1.5])[0](rows[:2]) == pytest.approx(1.5)


def test_the_state_does_not_grow_with_the_recordings(rows):
    few, many = (fitted(rows[:n], RATINGS[:n])[1] for n in (10, 40))
    assert {k: v.shape for k, v in few.items()} == {k: v.shape for k, v in many.items()}
