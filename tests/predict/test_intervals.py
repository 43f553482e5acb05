import numpy as np
import pytest

from earmark.predict.intervals import Errors, Intervals, margins


def one_each(values):
    return Errors([np.array([value], float) for value in values])


@pytest.mark.parametrize(
    ("speakers", "rank"), [(8, np.inf), (9, 9), (18, 18), (19, 18), (125, 114)]
)
def test_the_margin_is_the_conformal_order_statistic(speakers, rank):
    assert one_each(range(1, speakers + 1)).half_width() == rank


def test_a_speaker_with_many_recordings_counts_once():
    errors = [np.array([float(n)]) for n in range(1, 19)]
    assert Errors([*errors, np.zeros(1000)]).half_width() == 17


def test_leaving_a_speaker_out_equals_never_having_had_them():
    random = np.random.default_rng(0)
    errors = [random.random(random.integers(1, 30)).round(2) for _ in range(25)]
    for speaker in range(25):
        others = Errors(errors[:speaker] + errors[speaker + 1 :])
        assert Errors(errors).half_width_without(speaker) == others.half_width()


def test_intervals_cover_nine_new_speakers_in_ten_and_stop_narrowing():
    random = np.random.default_rng(0)

    def errors(speakers, items):
        return abs(random.normal(0, 0.5, (speakers, 1)) + noise(speakers, items))

    def noise(speakers, items):
        return random.normal(0, items**-0.5, (speakers, 50))

    sizes = (1, 4, 16, 256, 1024)
    bias = random.normal(0, 0.5, (300, 1))
    found = margins(
        {n: Errors(list(abs(bias + noise(300, n)))) for n in sizes}, np.arange(300) < 100
    )
    intervals = Intervals(speakers=300, recording=found[0], by_items=found)
    for items in sizes:
        margin = intervals.margin(items)
        assert 0.86 < (errors(3000, items) <= margin.half_width).mean() < 0.94
        assert 0.88 < margin.coverage < 0.92
    assert intervals.margin(15) == intervals.margin(4)
    assert intervals.enough_items == 256
