from itertools import combinations

import numpy as np
import pytest
from scipy.stats import linregress
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from earmark.config import Scale
from earmark.corpus.utterance import Utterance
from earmark.evaluate import agreement
from earmark.evaluate.comparison import Column
from earmark.evaluate.sample import Level, Sample

RANDOM = np.random.default_rng(0)
RATINGS = RANDOM.uniform(0, 4, 30)
SCORES = (RATINGS + RANDOM.normal(0.2, 0.7, 30)).clip(0, 4).round(1)  # with ties
DRAWN = RANDOM.multinomial(30, np.full(30, 1 / 30))
LEVEL = Level(RATINGS, np.arange(30), np.vstack([np.ones(30), DRAWN]))
ROWS = [np.arange(30), np.arange(30).repeat(DRAWN)]  # the sample, and its resample written out


def once(ratings):
    return Level(np.array(ratings, float), np.arange(len(ratings)), np.ones((1, len(ratings))))


def test_icc_equals_the_worked_example_of_shrout_and_fleiss():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert agreement.icc(once([0] * 6), np.array(table, float).T) == pytest.approx(0.29, abs=0.005)


def test_a_resampled_icc_is_that_of_the_speakers_drawn():
    table = np.stack([SCORES, RATINGS])
    expected = [agreement.icc(once(RATINGS[rows]), table[:, rows])[0] for rows in ROWS]
    assert agreement.icc(LEVEL, table) == pytest.approx(expected)


def test_kappa_equals_scikit_learns():
    a, b = (np.floor(each + 0.5).astype(int) for each in (SCORES, RATINGS))
    expected = [cohen_kappa_score(a[r], b[r], labels=range(5), weights="quadratic") for r in ROWS]
    assert agreement.weighted_kappa(LEVEL, SCORES) == pytest.approx(expected)


def test_auc_equals_scikit_learns_with_ties():
    patients, scores = RATINGS > 1.5, SCORES.round()
    expected = [roc_auc_score(patients[rows], scores[rows]) for rows in ROWS]
    assert agreement.auc(LEVEL, scores, patients, ~patients) == pytest.approx(expected)


def test_slope_and_limits_equal_the_textbook_formulas():
    slopes = [linregress(SCORES[rows], RATINGS[rows]).slope for rows in ROWS]
    assert agreement.calibration_slope(LEVEL, SCORES) == pytest.approx(slopes)
    errors = [(SCORES - RATINGS)[rows] for rows in ROWS]
    upper = [each.mean() + 1.96 * each.std(ddof=1) for each in errors]
    assert agreement.bland_altman(LEVEL, SCORES)["upper_limit"] == pytest.approx(upper)


def sample_of(speakers, items):
    speech = [
        Utterance(f"s{s}-{i}", f"s{s}", "", "", 1, group="x" if s < 2 else "control")
        for s in range(speakers)
        for i in range(items)
    ]
    return Sample(speech, {u.id: int(u.speaker[1:]) for u in speech}, 200, 0)


def test_the_error_in_one_sitting_is_that_of_all_split_halves():
    gaps = [
        items[list(half)].mean() - np.delete(items, half).mean()
        for items in SCORES.reshape(5, 6)
        for half in combinations(range(6), 3)
    ]
    error = agreement.split_half_error(sample_of(5, 6), SCORES)[0]
    assert error == pytest.approx(np.sqrt(np.mean(np.square(gaps))) / 2)


def test_auc_is_1_when_controls_score_higher_on_a_scale_where_that_is_better():
    sample, scale = sample_of(5, 1), Scale(higher_is_better=True)
    given = sample.values(sample.targets)[None]
    found = agreement.agreement(sample, {"perfect": Column(sample.targets)}, given, scale)
    assert found.systems["perfect"]["auc"].value == 1
    assert not {"kappa", "sem"} & found.systems["perfect"].keys()
