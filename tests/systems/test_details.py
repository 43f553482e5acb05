from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save
from tiny_models import buzz, save_whisper

from earmark.config import Config
from earmark.corpus.pcm import to_pcm
from earmark.corpus.utterance import Utterance
from earmark.features.kinds import make_extractor
from earmark.features.pretrained.summary import Sound, Summary, pack, unpack
from earmark.features.pretrained.waveform import speech_and_runs
from earmark.features.spectral import Fbanks
from earmark.phonetics.lexicon import words_of
from earmark.systems.base import Fitting
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source
from earmark.systems.details import Detailer, detail_kinds, fit_details

# A language of tones: each letter is a phone with a pitch of its own.
HERTZ = {"a": 300, "b": 700, "c": 1200, "d": 1900, "e": 2800, "f": 4000}
WORDS = ["abc", "dfe", "cad", "ebf", "fa", "bd"]
SCALE = {"low": 0, "high": 10, "higher_is_better": True, "phones": [0, 2]}
CONFIG = Config(
    language="und",
    scale=SCALE,
    hmm={"iterations": 4, "gaussians": 1},
    front_end={"mute_sounds": False},
)


class Take:
    """Three words, with a long pause after the first. Some phones are said as others."""

    def __init__(self, number):
        rng = np.random.default_rng(number)
        self.words = rng.choice(WORDS, 3, replace=False).tolist()
        parts, self.times, self.wrong = [np.zeros(rng.integers(4000, 9000))], [], {}
        for w, word in enumerate(self.words, 1):
            start = sum(map(len, parts))
            for p, letter in enumerate(word, 1):
                self.wrong[w, p] = wrong = rng.random() < 0.04 * (number % 6)
                said = rng.choice(sorted(HERTZ.keys() - set(word))) if wrong else letter
                hertz = HERTZ[said] * rng.uniform(0.98, 1.02)
                parts.append(3000 * np.sin(np.arange(rng.integers(1500, 2500)) * hertz / 2546))
            self.times.append((start / 16000, sum(map(len, parts)) / 16000))
            parts.append(np.zeros(16000 if w == 1 else 3200))
        samples = np.concatenate(parts)
        self.pcm = to_pcm(samples + rng.normal(0, 5, len(samples)))


TAKES = [Take(number) for number in range(60)]


class Spectra(Source):
    """Filterbanks stand in for a pretrained model's frames."""

    def matrices(self, kind, utterances):
        for utterance in utterances:
            samples, runs = speech_and_runs(self.recorded(utterance), CONFIG.front_end)
            sound = Sound(detailed=True)
            sound.add([Fbanks(CONFIG).extract(to_pcm(np.pad(samples, 200) * 8000))[::2]])
            yield replace(sound.summary(), runs=runs.ravel() / 16000).to_matrix()


def corpus(numbers, parts=True):
    speech, ratings, part_ratings = [], {}, {}
    for n in numbers:
        take, who = TAKES[n], f"s{n % 12}"
        speech.append(Utterance(str(n), who, str(n), who, len(take.pcm), text=" ".join(take.words)))
        ratings[str(n)] = 10 - 10 * np.mean(list(take.wrong.values()))
        part_ratings[str(n)] = {place: 2.0 - 2 * wrong for place, wrong in take.wrong.items()}
    source = Spectra(CONFIG, lambda u: TAKES[int(u.id)].pcm[: u.num_samples])
    return Dataset(speech, source, ratings, part_ratings=part_ratings if parts else {})


def fit(train):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("earmark.systems.joint_network._MEMBERS", 1)
        return load(save(fit_details(train, CONFIG, Fitting(0, None))))


def score(state, data):
    detailer, rows = Detailer(state, CONFIG), map(Summary.from_matrix, data.all_features("encoder"))
    return [detailer.score(u, row, 7.0)[1] for u, row in zip(data.utterances, rows, strict=True)]


def auc(details, wrong=None):
    """The chance that a wrong phone scores below a right one."""
    scores = np.array([phone.score for words in details for word in words for phone in word.phones])
    wrong = (
        np.array([x for take in TAKES[40:] for x in take.wrong.values()])
        if wrong is None
        else wrong
    )
    return np.mean(np.sign(scores[~wrong] - scores[wrong][:, None]) + 1) / 2


def assert_timed(details):
    times = [[(word.start, word.end) for word in words] for words in details]
    errors = np.abs(np.subtract(times, [take.times for take in TAKES[40:]]))
    right = [not any(take.wrong.values()) for take in TAKES[40:]]
    assert np.mean(errors[right] < 0.05) > 0.9


UNHEARD = corpus(range(40, 60)).blind()


@pytest.fixture(scope="module")
def calibrated():
    return fit(corpus(range(40), parts=False))


@pytest.fixture(scope="module")
def rated():
    return fit(corpus(range(40)))


def test_words_are_timed_in_the_recording_as_it_was_given(calibrated):
    assert_timed(score(calibrated, UNHEARD))


def test_utterance_ratings_alone_find_the_wrong_phones(calibrated):
    assert detail_kinds(calibrated) == {"word": "calibrated", "phone": "calibrated"}
    details = score(calibrated, UNHEARD)
    assert auc(details) > 0.8
    assert np.mean([word.score for words in details for word in words]) == pytest.approx(7, abs=0.3)


def test_phone_ratings_are_learnt_on_their_own_scale_and_alike_each_time(rated):
    assert detail_kinds(rated) == {"word": "calibrated", "phone": "rated"}
    details = score(rated, UNHEARD)
    assert auc(details) > 0.9
    assert all(0 <= p.score <= 2 for words in details for word in words for p in word.phones)
    assert save(fit(corpus(range(40)))) == save(rated)


def test_random_ratings_are_predicted_at_chance():
    rng, train = np.random.default_rng(0), corpus(range(40))
    noise = {id: {k: 2 * rng.random() for k in own} for id, own in train.part_ratings.items()}
    details = score(fit(replace(train, part_ratings=noise)), UNHEARD)
    count = sum(len(take.wrong) for take in TAKES[40:])
    assert auc(details, rng.random(count) < 0.5) == pytest.approx(0.5, abs=0.12)


def test_every_word_is_scored_whatever_was_said(rated):
    first = UNHEARD.utterances[0]
    odd = [
        replace(first, text="xyz ab"),  # phones that training never met
        replace(first, text="abc dfe", phones=(("a",), ("d", "e"))),
        replace(first, text="abc " * 50, num_samples=12000),
        replace(first, text=""),
    ]
    unknown, given, crowded, wordless = score(rated, replace(UNHEARD, utterances=odd))
    assert [[p.phone for p in word.phones] for word in unknown] == [["x", "y", "z"], ["a", "b"]]
    assert [[p.phone for p in word.phones] for word in given] == [["a"], ["d", "e"]]
    assert [(word.start, word.end) for word in crowded] == [(None, None)] * 50
    assert np.isfinite([p.score for word in unknown + crowded for p in word.phones]).all()
    assert wordless == []


def test_a_transcript_gives_the_words_of_speech_without_a_prompt(calibrated):
    utterance = UNHEARD.utterances[0]
    summary = Summary.from_matrix(UNHEARD.features("encoder", utterance))
    detailer, heard = Detailer(calibrated, CONFIG), replace(summary, transcript=utterance.text)
    assert detailer.score(replace(utterance, text=""), heard, 7) == detailer.score(
        utterance, summary, 7
    )


def test_a_system_of_hmms_scores_and_times_phones_without_any_ratings():
    system = make_system("wagner_fischer", CONFIG)
    system.fit(replace(corpus(range(0, 40, 3), parts=False), ratings={}), Fitting(0, None))
    found = system.score(UNHEARD)
    assert found.detail_kinds == {"word": "raw", "phone": "raw"}
    assert_timed(found.details)
    assert auc(found.details) > 0.75


def test_a_row_gives_back_its_summary_with_states_to_a_thirtieth_of_their_range():
    states = np.random.default_rng(0).uniform(-3, 3, (11, 7)).astype(np.float32)
    summary = Summary(states[0], frames=pack([states[:4], states[4:]]), transcript="déjà vu")
    again = Summary.from_matrix(summary.to_matrix())
    assert again.transcript == "déjà vu" and np.isnan([again.gain, again.language]).all()
    assert np.abs(unpack(again.frames) - states).max() <= 6 / 30


def test_whisper_transcribes_only_speech_without_a_prompt(tmp_path, monkeypatch):
    """The tiny model's own transcript is a guess, so it is told what it hears."""
    extractor = make_extractor("encoder", Config(encoder={"model": save_whisper(tmp_path)}))
    whisper, speech = extractor.listener, buzz(30)
    assert not len(Summary.from_matrix(extractor.extract(buzz(0.3))).words)

    tokens = whisper.speller.tokeniser.encode(" We saw. [music]", add_special_tokens=False).ids
    monkeypatch.setattr(whisper.network, "extend", lambda windows, *rest: [tokens] * len(windows))
    monkeypatch.setattr("earmark.features.pretrained.whisper._HEARD_AT_ALL", -np.inf)
    heard, read = (Summary.from_matrix(extractor.extract(speech, text)) for text in ("", "a sheep"))
    assert words_of(heard.transcript, "en") == ["we", "saw"] * 2  # once in each window
    assert len(heard.words) == len(unpack(heard.word_states)) == 4 and np.isnan(heard.gain)
    assert not read.transcript and read.language < 0
