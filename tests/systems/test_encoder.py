"""`encoder`, and `gop` with a pretrained model."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save
from tiny_models import buzz, dataset, save_wav2vec2, save_whisper

from earmark.augment.rooms import in_room
from earmark.config import Augment, Config
from earmark.errors import UserError
from earmark.features.pretrained.summary import Summary
from earmark.systems.base import Fitting
from earmark.systems.catalog import feature_kinds, make_system
from earmark.systems.dataset import Source

PROMPT = "we saw"


def rows(ratings, seed=0):
    """The rating sets how bright the sound is."""
    return [(f"name{n}", buzz(0.5, y**2 / 3, seed + n), PROMPT, y) for n, y in enumerate(ratings)]


@pytest.fixture(scope="module", params=[save_whisper, save_wav2vec2])
def config(request, tmp_path_factory):
    model = {"model": request.param(tmp_path_factory.mktemp("model"))}
    # Copies in other rooms would teach it to ignore brightness, as a microphone's doing.
    return Config(encoder=model, gop=model, scale={"low": -100, "high": 100}, augment={"rooms": 0})


def fitted(name, config, training):
    """As it is after being saved and loaded."""
    system, loaded = make_system(name, config), make_system(name, config)
    system.fit(dataset(config, training), Fitting(0, None))
    loaded.state = load(save(system.state))
    return loaded


@pytest.fixture(scope="module")
def encoder(config):
    return fitted("encoder", config, rows(np.linspace(0.5, 3.5, 36)))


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


def test_a_sample_of_the_utterances_is_trained_on_with_their_copies():
    class FiveCopies(Source):
        def lengths(self, kind, utterance):
            return [1] * 6

        def matrix(self, kind, utterance, version):
            read.add((utterance.id, version))
            return Summary(np.array([utterance.num_samples, version])).to_matrix()

        def matrices(self, kind, utterances):
            return (self.matrix(kind, u, 0) for u in utterances)

    read = set()
    config = Config(encoder={"copies": True, "max_examples": 100}, augment={"rooms": 0})
    train = replace(dataset(config, rows(np.linspace(1, 3, 130))), source=FiveCopies(config))
    make_system("encoder", config).fit(train, Fitting(0, None))
    assert sum(version > 0 for _, version in read) == 100 * 5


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


def test_the_state_holds_no_recordings_vector(encoder, config):
    training = dataset(config, rows(np.linspace(0.5, 3.5, 36)))
    sounds = np.array([Summary.from_matrix(m).sound for m in training.all_features("encoder")])
    assert not [name for name, array in encoder.state.items() if 36 in array.shape[:1]]
    assert not (encoder.state["unprompted.mean"][: sounds.shape[1]] == sounds).all(axis=1).any()


def test_copies_in_other_rooms_steady_the_scores(encoder, config):
    with_copies = config.model_copy(update={"augment": Augment(rooms=2)})
    taught = fitted("encoder", with_copies, rows(np.linspace(0.5, 3.5, 36)))
    plain = rows(np.linspace(0.6, 3.4, 8), seed=100)
    moved = [(who, in_room(pcm, 9), text, y) for who, pcm, text, y in plain]

    def move(system):
        before, after = (system.score(dataset(config, each)).scores for each in (plain, moved))
        return np.abs(after - before).mean()

    assert move(taught) < 0.7 * move(encoder)


def test_sustained_vowels_get_a_head_of_their_own_and_are_no_fallback(config):
    said = rows(np.linspace(0.5, 3.5, 10))
    held = [(who, pcm, "/a/", 4 - y) for who, pcm, _, y in said]
    system = fitted("encoder", config, said + held)
    predictions = system.score(dataset(config, [said[-1], held[-1]]))
    assert predictions.scores[0] > 2 > predictions.scores[1]
    assert not predictions.fallbacks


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
