import numpy as np
import pytest

from earmark.predict.intervals import Errors, Intervals, Widening, margins


def at_one_score(by_speaker):
    return Errors.of([np.array([np.zeros(len(errors)), errors]) for errors in by_speaker])


def one_each(scores, errors):
    return Errors.of(list(np.array([scores, scores + errors]).T[..., None]))


@pytest.mark.parametrize(
    ("speakers", "rank"), [(8, np.inf), (9, 9), (18, 18), (19, 18), (125, 114)]
)
def test_the_margin_is_the_conformal_order_statistic(speakers, rank):
    assert at_one_score([[n + 1] for n in range(speakers)]).half_width(Widening()) == rank


def test_a_speaker_with_many_recordings_counts_once():
    errors = [np.array([float(n)]) for n in range(1, 19)]
    assert at_one_score([*errors, np.zeros(1000)]).half_width(Widening()) == 17


def test_coverage_judges_each_speaker_by_the_interval_that_the_others_would_give():
    random = np.random.default_rng(0)
    scores = random.uniform(0, 4, 18)
    errors, held = random.normal(0, 0.1 + scores), []
    for speaker in range(18):
        others = one_each(np.delete(scores, speaker), np.delete(errors, speaker))
        (margin,) = margins({1: others}, np.ones(17, bool))
        held.append(abs(errors[speaker]) <= margin.at(scores[speaker]))
    (margin,) = margins({1: one_each(scores, errors)}, scores > 2)
    assert margin.coverage == pytest.approx(np.mean(held))
    assert margin.worst_third_coverage == pytest.approx(np.mean(held, where=scores > 2))


@pytest.mark.parametrize("growth", [0, 0.2])
def test_intervals_hold_at_both_ends_of_the_scale_whether_or_not_errors_grow_along_it(growth):
    random, mild, severe = np.random.default_rng(0), [], []
    for _ in range(40):
        scores = random.uniform(0, 4, 100)
        errors = one_each(scores, random.normal(0, 0.3 + growth * scores))
        (margin,) = margins({1: errors}, scores > 3)
        for score, held in ((0.5, mild), (3.5, severe)):
            held.append(abs(random.normal(0, 0.3 + growth * score, 500)) <= margin.at(score))
    assert 0.85 < np.mean(mild) < 0.95
    assert 0.85 < np.mean(severe) < 0.95


def test_intervals_cover_nine_new_speakers_in_ten_and_stop_narrowing():
    random = np.random.default_rng(0)

    def errors(speakers, items):
        return abs(random.normal(0, 0.5, (speakers, 1)) + noise(speakers, items))

    def noise(speakers, items):
        return random.normal(0, items**-0.5, (speakers, 50))

    sizes = (1, 4, 16, 256, 1024)
    bias = random.normal(0, 0.5, (300, 1))
    found = margins({n: at_one_score(bias + noise(300, n)) for n in sizes}, np.arange(300) < 100)
    intervals = Intervals(speakers=300, recording=found[0], by_items=found)
    for items in sizes:
        margin = intervals.margin(items)
        assert 0.86 < (errors(3000, items) <= margin.half_width).mean() < 0.94
        assert 0.88 < margin.coverage < 0.92
    assert intervals.margin(15) == intervals.margin(4)
    assert intervals.narrowest_from == 256
