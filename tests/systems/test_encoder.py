"""`encoder`, and `gop` with a pretrained model."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save
from sklearn.kernel_ridge import KernelRidge as Oracle
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from tiny_models import buzz, dataset, save_wav2vec2, save_whisper

from earmark.config import Config
from earmark.errors import UserError
from earmark.features.pretrained.summary import Summary
from earmark.systems.base import Fitting
from earmark.systems.catalog import feature_kinds, make_system
from earmark.systems.dataset import Source
from earmark.systems.kernel_ridge import GAMMA, PENALTIES, KernelRidge, predict_kernel_ridge

PROMPT = "we saw"


def rows(ratings, seed=0):
    """The rating sets how bright the sound is."""
    return [(f"name{n}", buzz(0.5, y**2 / 3, seed + n), PROMPT, y) for n, y in enumerate(ratings)]


@pytest.fixture(scope="module", params=[save_whisper, save_wav2vec2])
def config(request, tmp_path_factory):
    model = {"model": request.param(tmp_path_factory.mktemp("model"))}
    return Config(encoder=model, gop=model, scale={"low": -100, "high": 100})


def fitted(name, config, training):
    """As it is after being saved and loaded."""
    system, loaded = make_system(name, config), make_system(name, config)
    system.fit(dataset(config, training), Fitting(0, None))
    loaded.state = load(save(system.state))
    return loaded


@pytest.fixture(scope="module")
def encoder(config):
    return fitted("encoder", config, rows(np.linspace(0.5, 3.5, 24)))


@pytest.fixture(scope="module")
def gop(config):
    return fitted("gop", config, rows(np.linspace(0.5, 3.5, 6)))


def test_the_encoder_learns_what_the_ratings_follow(encoder, config):
    unheard = dataset(config, rows(np.linspace(0.6, 3.4, 10), seed=100))
    assert np.corrcoef(encoder.score(unheard).scores, unheard.targets)[0, 1] > 0.8
    assert b"name1" not in save(encoder.state)


@pytest.mark.parametrize("name", ["encoder", "gop"])
def test_a_score_depends_on_its_own_speech_alone(name, config, request):
    system, clip = request.getfixturevalue(name), buzz(0.3)

    def scores(*clips):
        return system.score(dataset(config, [("a", pcm, PROMPT, None) for pcm in clips])).scores

    alone = scores(clip)[0]
    assert scores(buzz(10), clip)[1] == pytest.approx(alone, abs=1e-9)
    assert scores(clip * 2, np.pad(clip, (16001, 8000))) == pytest.approx(alone, abs=1e-3)


def test_speech_without_its_prompt_is_scored_by_sound_and_counted(encoder, gop, config):
    data = dataset(config, [("a", buzz(0.5), PROMPT, None), ("a", buzz(0.5), "", None)])
    predictions = encoder.score(data)
    assert predictions.fallbacks == {"u1"}
    assert np.isfinite(predictions.scores).all()
    with pytest.raises(UserError, match="u1 has no prompt"):
        gop.score(data)


def test_a_corpus_without_text_needs_no_fallback(config):
    untexted = [(who, pcm, "", y) for who, pcm, _, y in rows([1, 2, 3, 1.5])]
    system = fitted("encoder", config, untexted)
    assert system.remark == "without prompts"
    assert not system.score(dataset(config, untexted)).fallbacks


def test_copies_fill_the_room_that_the_originals_leave():
    class FiveCopies(Source):
        def lengths(self, kind, utterance):
            return [1] * 6

        def matrix(self, kind, utterance, version):
            read.add((utterance.id, version))
            return Summary(np.array([utterance.num_samples, version])).to_matrix()

    read = set()
    config = Config(encoder={"copies": True, "max_examples": 100})
    train = replace(dataset(config, rows(np.linspace(1, 3, 30))), source=FiveCopies(config))
    make_system("encoder", config).fit(train, Fitting(0, None))
    assert (sum(version == 0 for _, version in read), len(read)) == (30, 100)


def test_gop_is_the_mean_of_its_words_and_runs_without_ratings(gop, config):
    unrated = [("a", buzz(1), "We saw it.", None)]
    uncalibrated = fitted("gop", config, unrated)
    assert gop.is_calibrated
    assert not uncalibrated.is_calibrated
    for system in (gop, uncalibrated):
        predictions = system.score(dataset(config, unrated))
        words, scores = zip(*predictions.words[0], strict=True)
        assert words == ("we", "saw", "it")
        assert np.clip(np.mean(scores), -100, 100) == pytest.approx(predictions.scores[0])


@pytest.mark.parametrize(
    ("model", "kinds"),
    [(None, []), ("openai/whisper-small", ["encoder"]), ("facebook/wav2vec2-base-960h", ["gop"])],
)
def test_gop_shares_the_encoders_pass_when_it_shares_its_model(model, kinds):
    assert feature_kinds(Config(systems=["gop"], gop={"model": model})) == kinds


def ridge(inputs, **options):
    return KernelRidge(lambda: inputs, [inputs.shape[1]], [1], **options)


def test_the_head_learns_from_examples_beyond_its_landmarks_without_keeping_them():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(9500, 8)).astype(np.float32)
    truth = np.sin(inputs[:, 0]) + inputs[:, 1]
    noisy = truth + rng.normal(0, 2, len(truth))

    def error(examples):
        state = ridge(inputs[:examples], landmarks=200).fit(
            noisy[:examples], np.arange(examples) // 20
        )
        assert len(state["examples"]) == 200
        return np.std(predict_kernel_ridge(state, inputs[9000:]) - truth[9000:])

    assert error(9000) < error(200) / 2


@pytest.mark.parametrize("noise", [0.05, 0.5, 2])
def test_the_penalty_is_the_best_when_each_speaker_is_really_left_out(noise):
    rng, speakers = np.random.default_rng(1), np.arange(15).repeat(6)
    inputs = rng.normal(size=(90, 3)).astype(np.float32)
    targets = np.sin(inputs[:, 0]) + rng.normal(0, noise, 15)[speakers]
    standard, centred = (
        (inputs - inputs.mean(axis=0)) / inputs.std(axis=0),
        targets - targets.mean(),
    )

    def error(penalty):
        oracle = Oracle(alpha=penalty, kernel="rbf", gamma=GAMMA / 3)
        left_out = cross_val_predict(
            oracle, standard, centred, groups=speakers, cv=LeaveOneGroupOut()
        )
        return np.sum((left_out - centred) ** 2)

    assert ridge(inputs).fit(targets, speakers)["penalty"] == min(PENALTIES, key=error)


def test_the_kernel_head_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(700, 4)).astype(np.float32)
    targets = np.sin(inputs[:, 0]) + inputs[:, 1] + rng.normal(0, 0.1, 700)
    state = ridge(inputs).fit(targets, np.arange(700) % 70)
    standard = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    oracle = Oracle(alpha=state["penalty"][0], kernel="rbf", gamma=GAMMA / 4)
    expected = oracle.fit(standard, targets - targets.mean()).predict(standard) + targets.mean()
    assert predict_kernel_ridge(state, inputs) == pytest.approx(expected, abs=0.03)


def test_ratings_that_only_a_voice_predicts_get_a_heavy_penalty():
    rng, speakers = np.random.default_rng(0), np.arange(40).repeat(10)
    inputs = rng.normal(size=(40, 30))[speakers] + rng.normal(0, 0.3, (400, 30))
    state = ridge(inputs).fit(rng.normal(size=40)[speakers], speakers)
    assert state["penalty"] >= 3


@pytest.mark.parametrize("timing", [False, True])
def test_a_long_pause_moves_only_a_scale_of_timing(config, timing):
    def paused(seconds, seed):
        sound = buzz(0.5, seed=seed)
        return np.r_[sound, np.zeros(round(16000 * seconds), sound.dtype), sound]

    config = config.on(config.scale.model_copy(update={"timing": timing}))
    training = [(f"name{n}", paused(s, n), PROMPT, s) for n, s in enumerate([1, 2, 3] * 5)]
    unheard = dataset(config, [(f"new{s}", paused(s, 99), PROMPT, s) for s in (1, 3)])
    short, long = fitted("encoder", config, training).score(unheard).scores
    assert long - short > 0.2 if timing else long == pytest.approx(short, abs=0.01)
