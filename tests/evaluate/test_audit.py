from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import RATE, pcm, prepared, read_rows, voice, write_sheet, write_wav
from scipy.signal import lfilter

from earmark.config import Config
from earmark.evaluate.audit import Audit, holm
from earmark.evaluate.background import measure_background
from earmark.evaluate.findings import remarks
from earmark.experiment.finished import Experiment
from earmark.experiment.held_out import HeldOut
from earmark.simulate.corpus import simulate


class Given(Experiment):
    """In place of stage 4: one system that knows the ratings, and one that guesses."""

    def __init__(self, corpus, folder):
        self.config, self.corpus, self.exp = Config(score={"resamples": 200}), corpus, folder
        random = np.random.default_rng(0)
        self.folds = {
            ("blstm_attention", ""): {1: HeldOut({u.id: u.score for u in corpus})},
            ("ffdnn", ""): {1: HeldOut({u.id: random.random() for u in corpus})},
        }


def audited(corpus, folder):
    experiment = Given(corpus, folder)
    return Audit(experiment, experiment.sample).results()


def flagged(audit):
    return {probe["title"] for probe in audit["probes"].values() if probe["predicts"]}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return simulate("hypernasality", tmp_path_factory.mktemp("audit"), items=2)


@pytest.fixture(scope="module")
def corpus(sheet):
    return prepared(sheet, folds=3)


def test_quiet_on_simulated_hypernasality(corpus, tmp_path):
    audit = audited(corpus, tmp_path)
    assert audit["findings"] == []
    assert audit["patients"]["speakers"] == 28
    assert "Even so, ffdnn does not clearly beat them all." in remarks(audit)


def test_quiet_on_simulated_intelligibility(tmp_path):
    sheet = simulate("intelligibility", tmp_path / "corpus", speakers=24, items=6)
    corpus = prepared(sheet, folds=3, language="fr", scale={"high": 5})
    assert audited(corpus, tmp_path)["findings"] == []


@pytest.mark.parametrize("follows", ["level", "colour"])
def test_catches_ratings_that_only_the_background_follows(sheet, tmp_path, follows):
    rows, random = read_rows(sheet), np.random.default_rng(0)
    speakers = sorted({row["speaker"] for row in rows})
    score_of = dict(zip(speakers, random.uniform(0, 4, len(speakers)).round(2), strict=True))
    noisy = []
    for row in rows:
        speech, score = soundfile.read(sheet.parent / row["audio"])[0], score_of[row["speaker"]]
        pole, snr_db = (0, 24 - 2 * score) if follows == "level" else (0.15 * score, 18)
        noise = lfilter([1], [1, -pole], random.normal(size=len(speech)))
        mixed = speech / speech.std() + noise / noise.std() * 10 ** (-snr_db / 20)
        audio = write_wav(tmp_path / row["audio"], 0.02 * mixed)
        noisy.append({"audio": audio, "speaker": row["speaker"], "score": score})
    audit = audited(prepared(write_sheet(tmp_path / "noisy.csv", noisy), folds=3), tmp_path)

    by_level = {"signal-to-noise ratio"} if follows == "level" else set()
    assert flagged(audit) == {"non-speech sound"} | by_level
    assert "ffdnn does not clearly beat it" in audit["findings"][0]
    assert "blstm_attention" not in audit["findings"][0]
    assert audit["patients"] == {}


def test_metadata_that_follow_the_rating_are_named_and_ids_are_skipped(corpus, tmp_path):
    def metadata(row, u):
        return {
            "site": "Lyon" if u.score > 1.5 else "Oslo",
            "room": "2" if u.score > 1.5 else "13"[row // 2 % 2],  # codes that no line could fit
            "months": "" if row < 6 else f"{60 + 10 * u.score + row / 20:.1f}".replace(".", ","),
            "patient_id": str(round(100 * u.score)),
            "take": str(row),
            "notes": f"about {u.speaker}",
            "study": "same",
        }

    audit = audited([replace(u, metadata=metadata(n, u)) for n, u in enumerate(corpus)], tmp_path)
    assert flagged(audit) == {"column “site”", "column “room”", "column “months”"}
    assert audit["skipped_columns"] == ["notes", "patient_id", "study", "take"]


def test_twenty_columns_of_noise_raise_no_alarm(corpus, tmp_path):
    random = np.random.default_rng(0)
    cells = {u.speaker: {f"x{n}": f"{random.random():.3f}" for n in range(20)} for u in corpus}
    audit = audited([replace(u, metadata=cells[u.speaker]) for u in corpus], tmp_path)
    assert len(audit["probes"]) == 24
    assert audit["findings"] == []


def test_ratings_shuffled_among_speakers_seldom_raise_an_alarm(corpus, tmp_path):
    ratings = {u.speaker: u.ratings for u in corpus}
    random, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        donor = dict(zip(ratings, random.permutation(list(ratings)), strict=True))
        shuffled = [replace(u, ratings=ratings[donor[u.speaker]]) for u in corpus]
        alarms += bool(flagged(audited(shuffled, tmp_path)))
    assert alarms <= 4


def test_holm_equals_a_worked_example():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_the_background_is_the_same_whatever_is_said():
    noise = np.random.default_rng(0).normal(0, 0.001, 2 * RATE)
    a, b = (measure_background(pcm(noise + np.pad(voice(n, 0.25), 14000))) for n in (1, 2))
    assert a == pytest.approx(b, abs=0.01)
    assert a[0] == pytest.approx(np.log((0.001 * 32767) ** 2), abs=0.1)


def test_speech_without_a_pause_has_no_background():
    assert np.isnan(measure_background(pcm(voice()))).all()
    assert np.isnan(measure_background(pcm(voice(seconds=0.025)))).all()
