"""A prompt that was not said is doubted and set aside, and the worst speakers keep theirs."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from tiny_models import buzz, save_whisper

from earmark.config import Config
from earmark.corpus.datadir import read_corpus, read_stored_ratings
from earmark.corpus.utterance import Utterance
from earmark.experiment.held_out import HeldOut
from earmark.experiment.prepare import prepare
from earmark.experiment.wrong_prompts import OTHER_WORDS, list_other_words
from earmark.features.kinds import make_extractor
from earmark.features.pretrained import whisper
from earmark.features.pretrained.summary import Summary
from earmark.simulate.corpus import simulate
from earmark.systems.base import PROMPT_LIMIT, Fitting
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source
from earmark.systems.other_words import RECOGNISER, is_judged, learn_limit
from earmark.systems.scorer import Scorer

PROMPT = "we saw it"
CONFIG = Config(
    scale={"low": 0, "high": 10, "higher_is_better": True},
    systems=["encoder", "gop", "fusion"],
    gop={"model": "openai/whisper-small"},
)


class Recognised(Source):
    """A recogniser's features, as if it heard (quality, whether the prompt was said)."""

    def __init__(self, heard):
        super().__init__(CONFIG)
        self.heard = heard

    def matrices(self, kind, utterances):
        for u in utterances:
            quality, said = self.heard[u.id]
            words = np.full(len(u.text.split()), quality - 10 if said else -12.0)
            gain = np.nan if not u.text else 4.0 if said else -1.0
            quality += 0.3 * np.sin(1000 * quality)  # the sound is rougher, so that prompts count
            yield Summary(np.array([quality]), words[:1], words, gain).to_matrix()


def speech(*rows):
    """From (quality, whether the prompt was said, prompt)."""
    utterances = [Utterance(*[f"u{n}"] * 4, 16000, text=row[2]) for n, row in enumerate(rows)]
    heard = {f"u{n}": row[:2] for n, row in enumerate(rows)}
    return Dataset(utterances, Recognised(heard), {id: row[0] for id, row in heard.items()})


@pytest.fixture(scope="module")
def states():
    train = speech(*((quality, True, PROMPT) for quality in np.linspace(1, 9.5, 40)))
    systems = [make_system(name, CONFIG) for name in ("encoder", "gop")]
    for system in systems:
        system.fit(train, Fitting(0, None))
    stack = {"weights": np.array([0.5, 0.5]), "offset": np.zeros(1)}
    return {system.name: system.state for system in systems} | {"fusion": stack}


def score(name, states, *rows, **options):
    data = speech(*rows)
    return Scorer(name, CONFIG, states.get, **options).score(data.utterances, data.source)


@pytest.mark.parametrize("name", ["encoder", "fusion"])
def test_a_prompt_that_was_not_said_is_set_aside_and_the_sound_is_scored(name, states):
    found = score(name, states, (8, True, PROMPT), (8, False, PROMPT), (1, True, PROMPT))
    assert (found.other_words, found.fallbacks, found.withheld) == ({"u1"}, {"u1"}, set())
    assert found.scores[1] == pytest.approx(score("encoder", states, (8, True, "")).scores[0])
    assert found.scores[1] == pytest.approx(found.scores[0], abs=0.5)
    trusting = score(name, states, (8, False, PROMPT), trust_prompts=True)
    assert not trusting.other_words
    assert trusting.scores[0] < 6
    assert PROMPT_LIMIT in states["encoder"]


def test_a_system_that_needs_the_prompt_withholds_its_score_but_a_corpus_keeps_it(states):
    rows = (8, True, PROMPT), (8, False, PROMPT)
    found, held_out = score("gop", states, *rows), HeldOut()
    assert found.withheld == {"u1"}
    held_out.add(speech(*rows).utterances, found)
    assert (list(held_out.scores), held_out.other_words) == (["u0", "u1"], ["u1"])


def test_a_model_without_a_limit_checks_nothing(states):
    older = {"encoder": {k: v for k, v in states["encoder"].items() if k != PROMPT_LIMIT}}
    assert not score("encoder", older, (8, False, PROMPT)).other_words


def test_pseudo_words_and_single_words_keep_their_prompts(states):
    assert not score("gop", states, (8, False, "blick snarp glorf"), (8, False, "cat")).other_words
    assert not is_judged("crafu damu plivo", "fr")
    assert is_judged("le chat de la voisine dort", "fr")


def limit(evidence):
    """Of speech whose ratings rise from first to last."""
    return learn_limit(evidence, np.linspace(0, 10, len(evidence)), CONFIG, RECOGNISER)


def test_the_limit_gives_way_to_the_worst_speakers():
    evidence = np.r_[np.linspace(0, 1, 100), np.full(900, 4.0)]
    assert 0 < np.mean(evidence[:100] < limit(evidence)) <= 0.03
    assert limit(evidence[::-1] + 1) == RECOGNISER.highest
    assert limit(evidence - 1) is None


def test_wrong_prompts_in_training_do_not_hide_behind_the_limit():
    evidence = np.where(np.arange(1000) % 10, 4.0, -1.0)
    assert limit(evidence) == RECOGNISER.highest
    assert limit(np.r_[-1, np.full(29, 4), np.full(10, -1), np.full(60, 4)]) == RECOGNISER.highest


def test_a_recogniser_that_cannot_follow_good_speech_judges_nothing():
    assert limit(np.random.default_rng(0).normal(0, 0.1, 500)) is None
    assert limit(np.full(50, np.nan)) is None


def test_rows_that_were_stored_without_a_gain_still_open():
    stored = Summary.from_matrix(np.array([[2, 1, 5, 6, 7, -1]], np.float32))
    assert (stored.sound.tolist(), stored.words.tolist()) == ([5, 6], [-1])
    assert np.isnan(stored.gain)
    again = Summary.from_matrix(replace(stored, gain=-1.5).to_matrix())
    assert (again.gain, again.prompt.tolist(), again.words.tolist()) == (-1.5, [7], [-1])


def test_whispers_gain_is_over_silence_and_owes_nothing_to_the_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(whisper, "_WELL_HEARD", 0)
    extractor = make_extractor("encoder", Config(encoder={"model": save_whisper(tmp_path)}))
    pairs = [(buzz(0.5), PROMPT), (buzz(0.7), ""), (buzz(0.6), "it saw")]
    gains = [Summary.from_matrix(row).gain for row in extractor.extract_all(pairs)]
    assert np.isfinite(gains).tolist() == [True, False, True]
    assert gains[2] == Summary.from_matrix(extractor.extract(*pairs[2])).gain != 0
    words = whisper.Word("we", "we", ("we",), True), whisper.Word("saw", "saw", ("saw",), True)
    (silent,) = extractor.listener.summarise([([np.zeros(16000, np.float32)], words)])
    assert silent.gain == pytest.approx(0, abs=0.01)


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    config = Config(folds=2, hmm={"iterations": 6, "gaussians": 2})
    prepare(config, "auto", simulate("hypernasality", folder / "in", speakers=8), folder / "clean")
    corpus = read_corpus(folder / "clean")
    targets = read_stored_ratings(folder / "clean", "score").targets("score", corpus)
    data = Dataset(corpus, Source(config), targets)
    return config, *(data.where(lambda u, n=n: u.fold == n) for n in (1, 2)), {}


@pytest.mark.parametrize("name", ["gop", "wagner_fischer"])
def test_hmms_refuse_a_list_that_is_off_by_one(name, halves):
    config, train, test, memo = halves
    system = make_system(name, config)
    system.fit(train, Fitting(0, None, memo=memo))
    right = test.utterances[::3]
    wrong = [replace(u, text=v.text) for u, v in zip(right, test.utterances[1::3], strict=False)]
    assert not system.score(replace(test, utterances=right)).other_words
    assert len(system.score(replace(test, utterances=wrong)).withheld) > 0.7 * len(wrong)


def test_a_corpus_lists_what_any_system_doubts(tmp_path, capsys):
    doubts = {"encoder": ["u1"], "gop": ["u1", "u2"], "ffdnn": []}
    experiment = SimpleNamespace(
        config=CONFIG,
        exp=tmp_path,
        systems=list(doubts),
        corpus=speech(*[(8, True, PROMPT)] * 3).utterances,
        pooled=lambda scale, name: HeldOut(other_words=doubts[name]),
    )
    list_other_words(experiment, tmp_path)
    rows = (tmp_path / OTHER_WORDS).read_text().splitlines()[1:]
    assert rows == [f"u1\tu1\t{PROMPT}\tencoder gop", f"u2\tu2\t{PROMPT}\tgop"]
    assert "2 utterances" in capsys.readouterr().out
