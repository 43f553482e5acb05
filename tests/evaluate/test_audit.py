from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import RATE, pcm, prepared, read_rows, voice, write_sheet, write_wav
from scipy.signal import lfilter
from scipy.stats import pearsonr
from tables import evidence_of, made_up, results_of

from earmark.corpus.datadir import read_stored_ratings
from earmark.evaluate.audit import holm, remarks
from earmark.evaluate.background import measure_background
from earmark.experiment.scoring import with_backgrounds
from earmark.ratings.table import Ratings
from earmark.simulate.corpus import simulate


def heard(sheet, **settings):
    """In place of stage 4: one system that knows the ratings, and one that guesses."""
    speech, random = prepared(sheet, folds=3, **settings), np.random.default_rng(0)
    ratings = read_stored_ratings(sheet.parent / "clean", "score")
    systems = {
        "knows": ratings.targets("score", speech),
        "guesses": {u.id: random.random() for u in speech},
    }
    language = settings.get("language", "en")
    return with_backgrounds(evidence_of(speech, ratings, systems, language=language))


def audited(evidence, **fields):
    """Each of `fields` gives an utterance's new value from its row, itself and its rating."""
    targets = evidence.targets["score"]
    speech = [
        replace(u, **{name: make(row, u, targets[u.id]) for name, make in fields.items()})
        for row, u in enumerate(evidence.speech)
    ]
    return results_of(replace(evidence, speech=speech)).audit


def flagged(audit):
    return {probe.title for probe in audit.probes.values() if probe.predicts}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return simulate("hypernasality", tmp_path_factory.mktemp("audit"), items=2)


@pytest.fixture(scope="module")
def evidence(sheet):
    return heard(sheet)


def test_quiet_on_simulated_hypernasality(evidence):
    audit = audited(evidence)
    assert audit.findings == []
    assert audit.patients.speakers == 28
    assert "Even so, guesses does not clearly beat them all." in remarks(audit)[0]


def test_quiet_on_simulated_intelligibility(tmp_path):
    sheet = simulate("intelligibility", tmp_path / "corpus", speakers=24, items=6)
    assert audited(heard(sheet, language="fr", scale={"high": 5})).findings == []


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
    audit = audited(heard(write_sheet(tmp_path / "noisy.csv", noisy)))

    by_level = {"signal-to-noise ratio"} if follows == "level" else set()
    assert flagged(audit) == {"non-speech sound"} | by_level
    assert "guesses does not clearly beat it" in audit.findings[0]
    assert "knows" not in audit.findings[0]
    assert audit.patients is None


def test_metadata_that_follow_the_rating_are_named_and_ids_are_skipped(evidence):
    def metadata(row, u, rating):
        return {
            "site": "Lyon" if rating > 1.5 else "Oslo",
            "room": "2" if rating > 1.5 else "13"[row // 2 % 2],  # codes that no line could fit
            "months": "" if row < 6 else f"{60 + 10 * rating + row / 20:.1f}".replace(".", ","),
            "patient_id": str(round(100 * rating)),
            "take": str(row),
            "notes": f"about {u.speaker}",
            "study": "same",
        }

    audit = audited(evidence, metadata=metadata)
    assert flagged(audit) == {"column “site”", "column “room”", "column “months”"}
    assert audit.skipped_columns == ["notes", "patient_id", "study", "take"]


def test_columns_that_restate_the_ratings_are_not_probed(evidence):
    given = evidence.ratings.by_rater("score", evidence.speech)
    targets = evidence.targets["score"]

    def metadata(row, u, rating):
        own = [targets[each.id] for each in evidence.speech if each.speaker == u.speaker]
        return {
            "mean_score": f"{rating:.1f}",
            "moyenne": f"{rating:.2f}".replace(".", ","),
            "overall": f"{np.mean(own):.3f}",
            "lowest": f"{min(given[u.id].values()):g}",
            "worst": f"{max(given[u.id].values()):g}",
            "score_percent": f"{25 * rating:.0f}",
            "rating_band": ["normal", "mild", "moderate", "severe", "severe"][int(rating)],
            "age": f"{20 + 10 * rating:.1f}",  # a confound, however close
        }

    audit = audited(evidence, metadata=metadata)
    assert flagged(audit) == {"column “age”"}
    assert len(audit.restating_columns) == 7
    assert "since they restate the ratings: “lowest”, “mean_score”" in " ".join(remarks(audit))


@pytest.mark.parametrize("folds", [5, 40])
@pytest.mark.parametrize("lists", ["fixed", "drawn", "no word twice"])
def test_the_prompt_is_a_probe(lists, folds):
    random = np.random.default_rng(0)
    ratings = np.r_[random.uniform(0, 1.5, 20), random.uniform(1.5, 4, 20)]

    def word(letters):
        return "".join(random.choice([*letters], 7))

    alphabet = "abdefgiklmnoprstu"
    pools = [[" ".join(word(alphabet) for _ in range(4)) for _ in range(30)] for _ in range(2)]

    def text(row, u, rating):
        if lists == "no word twice":
            return word(alphabet[:12] if rating > 1.5 else alphabet[5:])
        return pools[rating > 1.5][row % 4 if lists == "fixed" else random.integers(30)]

    assert flagged(audited(made_up(ratings, items=4, folds=folds), text=text)) == {
        "choice of prompts"
    }


def test_prompts_that_all_read_are_no_probe():
    audit = audited(made_up(np.arange(12) / 3), text=lambda row, u, rating: "abc"[row % 3])
    assert "prompt" not in audit.probes


@pytest.mark.parametrize("folds", [5, 30])
def test_a_probes_r_and_p_are_those_of_a_direct_test(folds):
    random = np.random.default_rng(1)
    ratings = random.uniform(0, 4, 30)
    evidence = made_up(ratings, items=1, folds=folds)
    ages = (50 - 5 * ratings + random.normal(0, 10, 30)).round(1)
    audit = audited(evidence, metadata=lambda row, u, rating: {"age": str(ages[row])})
    r, p = pearsonr(ages, ratings)
    probe = audit.probes["column1_age"]
    assert (probe.r.value, probe.p) == pytest.approx((-r, p * len(audit.probes)))


def test_one_severe_speaker_who_read_another_prompt_is_no_finding():
    evidence = made_up(np.r_[4, np.linspace(0, 0.5, 24)], items=1)
    audit = audited(evidence, text=lambda row, u, rating: "blue spot" if row else "blue jam")
    assert audit.probes["prompt"].r.value > 0.9 and audit.findings == []


def test_a_system_that_is_the_confound_does_not_beat_it():
    evidence = made_up(np.arange(30) / 8, items=1, folds=30)
    random, targets = np.random.default_rng(2), evidence.targets["score"]
    lengths = {id: rating + random.normal(0, 2) for id, rating in targets.items()}
    speech = [replace(u, num_samples=round(RATE * 1.2 ** lengths[u.id])) for u in evidence.speech]
    lead = audited(evidence_of(speech, evidence.ratings, {"a": lengths})).margins["a"]["length"]
    assert lead.value == pytest.approx(0, abs=1e-3) and not lead.beats


def test_twenty_columns_of_noise_raise_no_alarm(evidence):
    random = np.random.default_rng(0)
    speakers = sorted({u.speaker for u in evidence.speech})
    cells = {s: {f"x{n}": f"{random.random():.3f}" for n in range(20)} for s in speakers}
    audit = audited(evidence, metadata=lambda row, u, rating: cells[u.speaker])
    assert len(audit.probes) >= 24
    assert audit.findings == []


def test_ratings_shuffled_among_speakers_seldom_raise_an_alarm(evidence):
    random, alarms = np.random.default_rng(0), 0
    ids = np.array([u.id for u in evidence.speech]).reshape(-1, 2)
    for _ in range(20):
        moved = dict(zip(ids.ravel(), random.permutation(ids).ravel(), strict=True))
        rows = [row._replace(id=moved[row.id]) for row in evidence.ratings.rows]
        alarms += bool(audited(replace(evidence, ratings=Ratings(rows), resamples=0)).findings)
    assert alarms <= 2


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
