"""`nasality`, and `gop` with HMMs of its own, on simulated speech."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save

from earmark.config import Config
from earmark.corpus.datadir import read_corpus, read_stored_ratings
from earmark.errors import UserError
from earmark.experiment.prepare import prepare
from earmark.simulate.corpus import simulate
from earmark.systems.base import Fitting
from earmark.systems.catalog import make_system, spec_of
from earmark.systems.dataset import Dataset, Source

SMALL = {"folds": 2, "hmm": {"iterations": 6, "gaussians": 2}}
CONFIG = Config(**SMALL)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return simulate("hypernasality", tmp_path_factory.mktemp("corpus"), speakers=20)


@pytest.fixture(scope="module")
def halves(sheet, tmp_path_factory):
    clean = tmp_path_factory.mktemp("data") / "clean"
    prepare(CONFIG, "auto", sheet, clean)
    speech = read_corpus(clean)
    targets = read_stored_ratings(clean, "score").targets("score", speech)
    data = Dataset(speech, Source(CONFIG), targets)
    return data.where(lambda u: u.fold == 1), data.where(lambda u: u.fold == 2)


def fitted(name, train, config=CONFIG):
    system, loaded = make_system(name, config), make_system(name, config)
    system.fit(train, Fitting(0, None))
    loaded.state = load(save({k: np.ascontiguousarray(v) for k, v in system.state.items()}))
    return loaded


@pytest.fixture(scope="module")
def nasality(halves):
    return fitted("nasality", halves[0])


@pytest.fixture(scope="module")
def gop(halves):
    return fitted("gop", halves[0])


def test_nasality_rises_with_unheard_speakers_ratings_and_needs_no_prompt(nasality, halves):
    test = replace(halves[1], utterances=[replace(u, text="") for u in halves[1].utterances])
    assert np.corrcoef(nasality.score(test).raw, test.targets)[0, 1] > 0.4


def test_nasality_learns_from_another_corpus_without_ratings_or_prompts_here(sheet, halves):
    config = Config(**SMALL, nasality={"corpus": sheet, "training_minutes": 1})
    assert sheet in spec_of("nasality").sources(config)
    system = fitted("nasality", replace(halves[0], utterances=[]), config)
    assert not system.is_calibrated
    predictions = system.score(halves[1])
    assert np.array_equal(predictions.scores, predictions.raw)


def test_nasality_refuses_prompts_without_nasals(halves):
    oral = [replace(u, text="a boy saw the sheep") for u in halves[0].utterances[:20]]
    with pytest.raises(UserError, match="too few nasal sounds"):
        fitted("nasality", replace(halves[0], utterances=oral))


def test_gop_prefers_the_prompt_that_was_read(gop, halves):
    right = halves[1].utterances[:20]
    wrong = [replace(u, text="our yellow giraffe") for u in right]
    raws = [gop.score(replace(halves[1], utterances=each)).raw for each in (right, wrong)]
    assert np.mean(raws[0] > raws[1]) >= 0.9


def test_gop_keeps_and_counts_what_it_cannot_align(gop, halves):
    said = halves[1].utterances[0]
    too_long = replace(said, id="long", text="sheep " * 200)
    predictions = gop.score(replace(halves[1], utterances=[said, too_long]))
    assert predictions.fallbacks == {"long"}
    assert predictions.raw[1] < predictions.raw[0]


@pytest.mark.parametrize("name", ["gop", "nasality"])
def test_a_score_depends_on_its_own_speech_alone(name, halves, request):
    system, utterance = request.getfixturevalue(name), halves[1].utterances[0]
    pcm = halves[1].audio(utterance) // 2

    def raw(*clips):
        utterances = [replace(utterance, id=str(n), text="we") for n in range(len(clips))]
        return system.score(Dataset(utterances, Source(CONFIG, lambda u: clips[int(u.id)]))).raw

    short = pcm[len(pcm) // 2 :][:4800]
    assert raw(np.resize(pcm, 160_000), short)[1] == raw(short)[0]
    assert raw(pcm * 2, np.pad(pcm, 16000)) == pytest.approx(raw(pcm)[0], abs=0.02)
