import numpy as np
import pytest

from earmark.predict.correction import correct

HALF = 16.45  # 90% of errors with a deviation of 10


def corrections(offset, deviation=10, speakers=10, half=HALF):
    draws = np.random.default_rng(0).normal(offset, deviation, (300, speakers))
    return [correct(misses, np.full(speakers, half)) for misses in draws]


def test_chance_seldom_changes_a_model():
    found = corrections(0)
    assert np.mean([each.offset != 0 for each in found]) < 0.05
    assert np.mean([each.stretch != 1 for each in found]) < 0.1


@pytest.mark.parametrize("half", [HALF, np.inf])
def test_most_of_a_true_offset_is_removed_and_never_more_than_was_seen(half):
    found = corrections(-15, half=half)
    assert -15 < np.mean([each.offset for each in found]) < -12
    assert all(abs(each.offset) < abs(each.mean_error) for each in found)


def test_one_wild_rating_moves_nobody_else():
    assert correct(np.array([90.0, *[0.0] * 9]), np.full(10, HALF)).offset == 0


def test_intervals_widen_from_ten_speakers_but_narrow_only_from_many():
    assert 2.5 < np.median([each.stretch for each in corrections(0, deviation=30)]) < 4
    assert all(each.stretch == 1 for each in corrections(0, deviation=3))
    narrowed = [each.stretch for each in corrections(0, deviation=3, speakers=30)]
    assert np.median(narrowed) == pytest.approx(0.3, abs=0.05)
