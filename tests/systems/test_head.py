"""The regression of `encoder`, and its test for unfamiliar speech."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from earmark.systems import head
from earmark.systems.head import PENALTIES, TIE, Examples, Head, predict_head
from earmark.systems.novelty import fit_novelty, novelty


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(inputs, targets, speakers=None, groups=None, widths=None, mixes=((1,),), scale=0):
    """`inputs` is [utterances, dims], or [utterances, versions, dims]."""
    inputs, each = inputs.astype(np.float32), np.arange(len(inputs))
    examples = Examples(
        inputs.reshape(len(each), -1, inputs.shape[-1]), widths or inputs.shape[-1:]
    )
    groups, speakers = (each if given is None else given for given in (groups, speakers))
    fitted = Head(examples, mixes, targets.reshape(len(each), -1), groups, speakers)
    return fitted.state(scale, np.empty((len(each), 0)))


def predict(state, inputs):
    return predict_head(state, inputs, inputs[:, :0])


@pytest.mark.parametrize("noise", [0.3, 1, 3])
def test_the_penalty_and_weights_are_scikit_learns_with_each_speaker_really_left_out(rng, noise):
    speakers, inputs = np.arange(15).repeat(6), rng.normal(size=(90, 20))
    targets = inputs[:, 0] + rng.normal(0, noise, 15)[speakers]
    x, y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (inputs, targets))

    def oracle(penalty):
        return Ridge(20 * penalty, fit_intercept=False)

    left_out = [
        cross_val_predict(oracle(p), x, y, groups=speakers, cv=LeaveOneGroupOut())
        for p in PENALTIES
    ]
    errors = np.sum((left_out - y) ** 2, axis=1)
    state = fit(inputs, targets, speakers)
    assert state["penalty"] == PENALTIES[errors <= TIE * errors.min()].max()
    expected = oracle(state["penalty"][0]).fit(x, y).coef_
    assert state["weights"][:, 0] == pytest.approx(expected, abs=1e-4)


def test_it_learns_from_examples_beyond_its_sample_and_does_not_grow(rng, monkeypatch):
    monkeypatch.setattr(head, "_SAMPLE", 100)
    inputs = rng.normal(size=(3500, 8))
    noisy = inputs[:, 1] + rng.normal(0, 2, len(inputs))
    few, many = (fit(inputs[:n], noisy[:n], np.arange(n) // 20) for n in (100, 3000))
    errors = [np.std(predict(each, inputs[3000:]) - inputs[3000:, 1]) for each in (few, many)]
    assert errors[1] < errors[0] / 2
    assert {k: v.shape for k, v in few.items()} == {k: v.shape for k, v in many.items()}


def test_each_scale_takes_the_view_that_predicts_it(rng):
    inputs = rng.normal(size=(200, 20))
    options = {"widths": [10, 10], "mixes": [[1, 0], [0, 1]]}
    assert [fit(inputs, inputs[:, [15, 2]], scale=n, **options)["mix"] for n in (0, 1)] == [1, 0]


def test_a_scale_learns_from_another_what_no_line_can_give(rng):
    inputs = rng.normal(size=(400, 10))
    targets = np.c_[inputs[:, 0] ** 2, inputs[:, 0]]
    alone, together = (fit(inputs[:300], each[:300]) for each in (targets[:, 0], targets))
    errors = [np.std(predict(each, inputs[300:]) - targets[300:, 0]) for each in (alone, together)]
    assert errors[1] < errors[0] / 2


def test_copies_turn_it_away_from_what_a_room_changes(rng):
    voice = rng.normal(size=300)
    inputs = voice[:, None] + rng.normal(size=(300, 2)) * [0.1, 0.4]
    in_rooms = inputs + rng.normal(size=(300, 1)) * [3, 0]
    plain, taught = fit(inputs, voice), fit(np.stack([inputs, in_rooms], axis=1), voice)
    moves = [np.std(predict(each, in_rooms) - predict(each, inputs)) for each in (plain, taught)]
    assert moves[1] < moves[0] / 10
    assert np.corrcoef(predict(taught, inputs), voice)[0, 1] > 0.9


def test_a_speakers_rating_is_matched_by_the_mean_of_their_items(rng):
    voices, speakers = rng.normal(size=100), np.arange(100).repeat(20)
    inputs = voices[speakers, None] + rng.normal(size=(2000, 1))

    def slope(groups):
        state = fit(inputs, voices[speakers], speakers, groups)
        return np.polyfit(voices, predict(state, inputs).reshape(100, 20).mean(axis=1), 1)[0]

    assert slope(None) < 0.6 < 0.9 < slope(speakers)


def test_ratings_that_only_a_voice_predicts_get_a_heavy_penalty(rng):
    speakers = np.arange(40).repeat(10)
    inputs = rng.normal(size=(40, 30))[speakers] + rng.normal(0, 0.3, (400, 30))
    assert fit(inputs, rng.normal(size=40)[speakers], speakers)["penalty"] >= 3


def test_new_directions_are_unfamiliar_and_far_along_old_ones_is_not(rng):
    directions = rng.normal(size=(4, 64))

    def speech(count, size=1):
        return size * rng.normal(size=(count, 4)) @ directions + rng.normal(0, 0.2, (count, 64))

    state = fit_novelty(speech(600), np.arange(600) // 6)
    assert np.mean(novelty(state, speech(500)) > 1) < 0.04
    assert np.mean(novelty(state, speech(500, size=2)) > 1) < 0.04
    assert (novelty(state, rng.normal(size=(50, 64))) > 1).all()
