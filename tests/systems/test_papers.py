"""The papers' systems, fitted in this process on simulated speech."""

from dataclasses import replace
from functools import cache

import kaldiio
import numpy as np
import pytest
from helpers import prepared
from scipy.stats import pearsonr

from earmark.config import Config
from earmark.corpus.datadir import read_stored_ratings
from earmark.corpus.pcm import read_pcm
from earmark.errors import UserError
from earmark.ratings.folds import stratified_folds
from earmark.simulate.corpus import simulate
from earmark.systems.base import Fitting
from earmark.systems.catalog import CATALOG, make_system
from earmark.systems.dataset import Dataset, Source

BLSTMS = [f"blstm_{name}" for name in ("framewise", "final", "mean", "attention", "hierarchical")]
SYSTEMS = ["ffdnn", *BLSTMS, "bigru_attention", "wagner_fischer", "xvector"]
SMALL = {name: {"cells": 16} for name in [*BLSTMS, "bigru_attention"]} | {
    "ffdnn": {"width": 32},
    "xvector": {"width": 16, "head_epochs": 3},
    "hmm": {"iterations": 3, "gaussians": 1},
}
CONFIG = Config(train={"epochs": 1}, **SMALL)


@pytest.fixture(scope="module")
def data(tmp_path_factory, tiny_sheet):
    speech = prepared(tiny_sheet, clean := tmp_path_factory.mktemp("papers") / "clean")
    targets = read_stored_ratings(clean, "score").targets("score", speech)
    return Dataset(speech, Source(CONFIG), targets)


@pytest.fixture(scope="module")
def fitted(data, tmp_path_factory):
    @cache
    def fit(name):
        system = make_system(name, CONFIG)
        system.fit(data.where(lambda u: u.fold == 1), Fitting(0, tmp_path_factory.mktemp(name)))
        return system

    return fit


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_short_clip_scores_the_same_alone_and_beside_a_long_one(data, fitted, name):
    first = data.utterances[0]
    speech = read_pcm(first.audio)
    clips = {"short": speech[8000:12800], "long": np.resize(speech, 160000)}
    utterances = [replace(first, id=id, speaker=id, num_samples=len(x)) for id, x in clips.items()]
    both = Dataset(utterances, Source(CONFIG, lambda u: clips[u.id]))

    reloaded = make_system(name, CONFIG)
    reloaded.state = fitted(name).state
    together = fitted(name).predict(both).scores
    alone = reloaded.predict(both.where(lambda u: u.id == "short")).scores
    assert alone[0] == pytest.approx(together[0], abs=1e-5) and together[0] != together[1]


@pytest.mark.parametrize("name", ["blstm_hierarchical", "xvector"])
def test_a_speaker_system_gives_each_speaker_one_score(data, fitted, name):
    scores = fitted(name).predict(data).scores.reshape(9, 4)
    assert CATALOG[name].unit == "speaker"
    assert not np.ptp(scores, axis=1).any() and len(set(scores[:, 0])) == 9


def test_ratings_dealt_at_random_to_speakers_score_at_chance(tmp_path):
    corpus = prepared(simulate("hypernasality", tmp_path, speakers=30, items=4))
    speakers = sorted({u.speaker for u in corpus})
    dealt = dict(zip(speakers, np.random.default_rng(0).uniform(0, 4, 30).tolist(), strict=True))
    folds = stratified_folds(speakers, dealt, 3, seed=0)
    corpus = [replace(u, fold=folds[u.speaker]) for u in corpus]
    config = Config(train={"epochs": 15, "batch_size": 8, "learning_rate": 0.005}, **SMALL)
    data = Dataset(corpus, Source(config), {u.id: dealt[u.speaker] for u in corpus})
    held_out, seen = np.zeros(120), np.zeros(120)
    for fold in (1, 2, 3):
        (tmp_path / str(fold)).mkdir()
        system = make_system("blstm_attention", config)
        system.fit(data.where(lambda u, k=fold: u.fold != k), Fitting(0, tmp_path / str(fold)))
        tested, scores = np.array([u.fold == fold for u in corpus]), system.score(data).scores
        held_out[tested], seen[~tested] = scores[tested], scores[~tested]

    assert np.corrcoef(seen, data.targets)[0, 1] > 0.7  # so a leak would have shown
    by_speaker = (each.reshape(30, 4).mean(axis=1) for each in (held_out, data.targets))
    assert pearsonr(*by_speaker, alternative="greater").pvalue > 0.05


def test_wagner_fischer_hears_a_wrong_prompt_and_counts_an_impossible_one(data, fitted):
    right = data.where(lambda u: u.fold == 1 and u.is_control).utterances[0]
    texts = {"right": right.text, "wrong": data.utterances[1].text, "impossible": "banana " * 99}
    trial = replace(data, utterances=[replace(right, id=id, text=t) for id, t in texts.items()])
    found = fitted("wagner_fischer").predict(trial)
    assert found.raw[0] + 0.5 < found.raw[1] < found.raw[2] == 5
    assert found.fallbacks == {"impossible"}


def test_a_users_own_xvectors_are_used(data, tmp_path):
    noise = np.random.default_rng(0)
    vectors = {
        u.speaker: noise.normal(data.ratings[u.id], 0.1, 8).astype("f4") for u in data.utterances
    }
    kaldiio.save_ark(str(tmp_path / "x.ark"), vectors, scp=str(tmp_path / "spk_xvector.scp"))
    system = make_system("xvector", Config(xvector={"embeddings": tmp_path / "spk_xvector.scp"}))
    system.fit(data, Fitting(0, tmp_path))
    assert np.corrcoef(system.score(data).scores, data.targets)[0, 1] > 0.9 and not system.remark

    stranger = replace(data.utterances[0], speaker="x", speaker_name="x")
    with pytest.raises(UserError, match="no x-vector for x"):
        system.score(replace(data, utterances=[stranger]))
