"""When a speaker has enough items, and what a model of several scales says with its scores."""

import json

import numpy as np
import pytest
from scored import recording, scale_model

from earmark.config import FrontEnd, Scale
from earmark.predict import manifest
from earmark.predict.reference import Band
from earmark.predict.results import RecordingScore
from earmark.predict.speakers import speaker_score


def enough(model, scores, flags=()):
    flags = [*flags, *[()] * len(scores)]
    recordings = [
        RecordingScore(str(n), score, 0, 4, "Ada", "", flags[n], "score", ())
        for n, score in enumerate(scores)
    ]
    return speaker_score(model, recordings, failed=False, together=None).enough_items


def test_enough_items_follows_the_speakers_own_spread():
    steady = [2.0, 2.1, 1.9, 2.0]
    assert enough(scale_model(), steady)
    assert not enough(scale_model(), steady[:1]) and not enough(scale_model(), [2.0, 2.0])
    assert not enough(scale_model(), [1.0, 3.0, 1.5, 2.5])
    assert not enough(scale_model(within=0.6), steady)  # held-out speakers say that this is luck
    assert not enough(scale_model(beats_mean=False), steady * 10)


@pytest.mark.parametrize("flag", ["noisy", "fallback", "repeated"])
def test_flagged_and_repeated_takes_are_no_evidence(flag):
    assert not enough(scale_model(), [2.0] * 8, [(), *[(flag,)] * 7])


def test_a_flagged_take_that_pulls_the_score_is_not_settled():
    assert not enough(scale_model(), [4.0, 2.0, 2.1, 1.9, 2.0], [("clipped",)])


@pytest.mark.parametrize("measured", [True, False])
def test_a_model_that_shrinks_all_scores_does_not_settle_sooner(measured):
    noise = np.random.default_rng(0).normal(0, 0.3, 60)

    def needed(shrink):
        model = scale_model(0.3 * shrink, 0.5 * shrink, measured)
        return next(n for n in range(1, 60) if enough(model, 2 + shrink * noise[:n]))

    assert needed(0.05) >= needed(1) > 3


def test_once_there_are_enough_items_more_rarely_move_the_score():
    random, model, moves = np.random.default_rng(0), scale_model(within=0.3), []
    for spread in 0.3 * random.lognormal(-0.15, 0.4, 200):
        scores = random.normal(2, spread, 200).tolist()
        stop = next(n for n in range(1, 200) if enough(model, scores[:n]))
        moves.append(abs(np.mean(scores[:stop]) - 2))
    assert np.mean(np.array(moves) < 0.2) > 0.88


def test_an_audit_warning_is_said_with_the_scale_that_it_concerns():
    scales = [
        scale_model(scale=Scale(name="severity"), confounds=("age", "site")),
        scale_model(scale=Scale(name="pitch"), beats_mean=False),
    ]
    first, second = manifest.Manifest.model_construct(simulated=False, scales=scales).cautions()
    assert first.startswith("severity: Among the speakers") and "age, site" in first
    assert second.startswith("pitch: ") and "training mean" in second


def test_format_1_keeps_the_front_end_that_it_was_made_with(tmp_path):
    usual = dict.fromkeys(manifest.Usual.model_fields, 0)
    old = {"earmark": "0.1.0", "simulated": False, "usual": usual, "bundled": {}, "checksums": {}}
    old |= {"system": "gop", "calibrated": False, "not_beaten": ["training mean"]}
    old |= {"intervals": scale_model().intervals.model_dump(), "config": {"scale": {}}}
    manifest.write_manifest(tmp_path, old)
    stored = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(stored | {"format": 1}))

    migrated = manifest.read_manifest(tmp_path)
    assert migrated.config["front_end"].keys() == FrontEnd.model_fields.keys()
    assert migrated.config["front_end"]["floor_db"] == 55
    assert migrated.scales[0].scale.higher_is_better and migrated.scales[0].beats_mean is False


def test_a_speaker_is_unfamiliar_if_half_of_their_recordings_are():
    heard = [recording(2, flags=("unfamiliar",)), recording(2), recording(2)]
    few, half = (speaker_score(scale_model(), own, False, None) for own in (heard, heard[:2]))
    assert (few.flags, few.low, few.high) == ((), 1, 3)
    assert (half.flags, half.score, half.low, half.high) == (("unfamiliar",), 2, 0, 4)


def test_nine_in_ten_new_controls_lie_in_the_controls_range():
    random = np.random.default_rng(0)
    bands = [Band.of(each) for each in random.random((300, 20))]
    assert np.mean([band.high - band.low for band in bands]) == pytest.approx(0.9, abs=0.01)
    assert Band.of(random.random(19)) is None
