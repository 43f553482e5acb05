import numpy as np
import pytest
from scipy import stats

from earmark.corpus.utterance import Utterance
from earmark.evaluate.comparison import Column, Judged, rater_agreement
from earmark.evaluate.metrics import METRICS, estimate, partial_pearson, pearson
from earmark.evaluate.reduction import Items
from earmark.evaluate.sample import Sample


def sample_of(ratings, resamples=400, **fields):
    """`ratings` is [speakers, items]."""
    utterances = [
        Utterance(
            *[f"{s:03}-{i:02}", f"{s:03}"] * 2,
            num_samples=16000 + 100 * ((s * 7 + i) % 11),
            **{name: make(s, i) for name, make in fields.items()},
        )
        for s, i in np.ndindex(ratings.shape)
    ]
    targets = {u.id: rating for u, rating in zip(utterances, ratings.ravel(), strict=True)}
    return Sample(utterances, targets, resamples, seed=0)


def by_id(sample, values):
    return dict(zip((u.id for u in sample.utterances), np.ravel(values).tolist(), strict=True))


@pytest.mark.parametrize("row", [0, 1, 2])
def test_each_resample_equals_scipy_on_the_repeated_speakers(row):
    random = np.random.default_rng(0)
    level = sample_of(random.integers(0, 5, (12, 4))).levels["utterance"]
    predictions = (level.ratings + random.normal(size=48)).round(1)
    drawn = np.repeat(np.arange(48), level.counts[row, level.speakers].astype(int))
    a, b = predictions[drawn], level.ratings[drawn]
    expected = [stats.pearsonr(a, b)[0], stats.spearmanr(a, b)[0], abs(a - b).mean()]
    found = [metric(level, predictions)[row] for metric in METRICS.values()]
    assert found == pytest.approx([*expected, np.sqrt(((a - b) ** 2).mean())])


def test_partial_correlation_is_that_of_the_residuals():
    confound, a, b = np.random.default_rng(1).normal(size=(3, 30))
    level = sample_of((confound + a)[:, None]).levels["utterance"]
    predictions = 2 * confound + a + b
    left = [
        v - np.polyval(np.polyfit(confound, v, 1), confound) for v in (predictions, level.ratings)
    ]
    assert partial_pearson(level, predictions, confound)[0] == pytest.approx(
        stats.pearsonr(*left)[0]
    )


def test_intervals_and_p_values_hold_although_utterances_come_in_clusters():
    random, covered, false_alarms = np.random.default_rng(2), [], []
    for _ in range(300):
        ratings, predictions = random.normal(size=(2, 20, 1)) + random.normal(0, 0.3, (2, 20, 5))
        level = sample_of(ratings).levels["utterance"]
        found = estimate(pearson(level, predictions.ravel()), 20, sides=1)
        covered.append(found.low <= 0 <= found.high)
        false_alarms.append(found.p < 0.05)
    assert 0.92 <= np.mean(covered) <= 0.98 and np.mean(false_alarms) <= 0.08


def test_differences_are_paired_and_a_constant_has_no_correlation():
    random = np.random.default_rng(3)
    ratings = random.normal(size=(30, 3))
    sample, error = sample_of(ratings), random.normal(size=(30, 3))
    values = {"a": ratings + error, "b": ratings + 1.05 * error, "c": 0 * ratings + 0.1}
    judged = Judged(sample, {name: Column(by_id(sample, v)) for name, v in values.items()})
    a, b = (judged.systems[name]["speaker"]["rmse"] for name in "ab")
    assert a.high > b.low  # far too close to tell apart unpaired
    differences = judged.differences("ab")
    assert differences["a"]["b"]["speaker"]["rmse"].value == pytest.approx(a.value - b.value)
    assert differences["a"]["b"]["speaker"]["rmse"].below_zero
    assert differences["b"]["a"]["speaker"]["rmse"].above_zero
    assert judged.systems["c"]["speaker"]["pearson"].value is None


def test_visits_are_scored_apart_and_resampled_together():
    sample = sample_of(np.arange(16).reshape(4, 4), visit=lambda s, i: str(i // 2))
    level = sample.levels["speaker"]
    assert level.ratings.tolist() == [0.5 + 2 * n for n in range(8)] and level.num_speakers == 4


def test_rater_agreement_skips_missing_ratings():
    ratings = np.random.default_rng(4).normal(size=(20, 1, 1)) + np.random.default_rng(5).normal(
        size=(20, 1, 3)
    )
    ratings[0, 0, 2] = np.nan
    a, b, c = ratings[:, 0].T
    pairs = [(a, b), (a[1:], c[1:]), (b[1:], c[1:])]
    found = rater_agreement(sample_of(a[:, None]), ratings[:, 0].T).speaker["pairwise"].value
    assert found == pytest.approx(np.mean([stats.pearsonr(*pair)[0] for pair in pairs]))


@pytest.fixture
def test_of_twelve():
    """Twelve shared prompts, of which only the first four say much about the speaker."""
    random = np.random.default_rng(6)
    ratings = random.normal(size=(40, 1)).repeat(12, axis=1)
    scores = ratings + random.normal(size=(40, 12)) * np.r_[[0.2] * 4, [2] * 8]
    sample = sample_of(ratings, text=lambda s, i: "abcdefghijkl"[i], fold=lambda s, i: 1 + s % 2)
    return sample, scores


def test_the_curve_rises_to_the_full_test(test_of_twelve):
    sample, scores = test_of_twelve
    curve, fewest = Items(sample, by_id(sample, scores)).needed()
    rhos = [point.spearman.value for point in curve]
    assert rhos[-1] == pytest.approx(
        stats.spearmanr(scores.mean(1), sample.levels["speaker"].ratings)[0]
    )
    assert rhos[fewest - 1] >= rhos[-1] - 0.02 > rhos[fewest - 2]


def test_a_subset_is_judged_against_the_full_rating():
    ratings, scores = np.random.default_rng(7).normal(size=(2, 15, 6))
    sample = sample_of(ratings)
    classes = by_id(sample, np.tile(["initial", "both", "medial", "none", "none", "none"], (15, 1)))
    row = Items(sample, by_id(sample, scores)).by_cluster(classes)["cluster first"]
    error = np.sqrt(((scores[:, :2].mean(1) - ratings.mean(1)) ** 2).mean())
    assert (row.items, row.rmse.value) == (2, pytest.approx(error))


def test_a_short_test_is_chosen_without_the_test_speakers(test_of_twelve):
    sample, scores = test_of_twelve
    known, kinds = by_id(sample, scores), {u.id: u.text for u in sample.utterances}
    training = {k: {u.id: known[u.id] for u in sample.utterances if u.fold != k} for k in (1, 2)}
    found = Items(sample, known).chosen_on_training(sample.utterances, training, kinds)
    assert found.chosen == dict.fromkeys("abcd", 2)
    assert found.spearman.value > found.random["spearman"].high

    reversed_ = Items(sample, by_id(sample, scores[:, ::-1]))
    assert reversed_.chosen_on_training(sample.utterances, training, kinds).chosen == found.chosen
