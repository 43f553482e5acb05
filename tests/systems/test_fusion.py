"""`fusion` through stages 0 to 4, on voices that are easy to tell apart."""

import numpy as np
import pytest
from tiny_models import buzz, save_whisper

from earmark.augment.stage import augment
from earmark.config import Config
from earmark.corpus.datadir import read_corpus
from earmark.corpus.pcm import write_pcm
from earmark.corpus.utterance import Utterance
from earmark.experiment.fits import Design
from earmark.experiment.held_out import HeldOut
from earmark.experiment.prepare import prepare
from earmark.experiment.queue import Queue, open_training
from earmark.experiment.training import run_job
from earmark.features import extract
from earmark.systems.base import Fitting
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source

SPEAKERS, TAKES = 36, 2


def held_out(folder, model, ratings):
    """Each speaker's fold, and mean score from `fusion`. Speaker n's brightness grows with n."""
    folder.mkdir()
    lines = ["audio,speaker,score,text"]
    for speaker, take in np.ndindex(SPEAKERS, TAKES):
        with (folder / f"{speaker}-{take}.wav").open("wb") as file:
            write_pcm(file, buzz(0.3, 0.1 * 1.1**speaker, TAKES * speaker + take))
        lines.append(f"{speaker}-{take}.wav,s{speaker:02},{ratings[speaker]},we saw")
    (folder / "corpus.csv").write_text("\n".join(lines))

    config = Config(
        systems=["encoder", "gop", "fusion"],
        folds=3,
        augment={"enabled": False},
        twins={"check": False},  # buzzes of one pitch are one sound
        encoder={"model": model},
        gop={"model": model},
    )
    data, exp = folder / "data", folder / "exp"
    prepare(config, "auto", folder / "corpus.csv", data / "clean")
    augment(config, data / "clean", exp / "ali", data / "aug")
    extract.begin(config, "encoder", 1, data / "aug", data / "encoder")
    extract.extract_shard(config, "encoder", 1, 1, data / "aug", data / "encoder")
    extract.merge(1, data / "aug", data / "encoder")
    open_training(config, data, exp)
    for phase in (1, 2, 3):
        for job in range(Queue(exp, "train").start_phase(Design(config, data, exp), phase)):
            run_job(config, "train", job + 1, data, exp)

    utterances = read_corpus(data / "clean")
    scores = [HeldOut.read(exp / "fusion" / f"fold{u.fold}").scores[u.id] for u in utterances]
    means = np.reshape(scores, (SPEAKERS, TAKES)).mean(axis=1)
    return np.array([u.fold for u in utterances[::TAKES]]), means


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_whisper(tmp_path_factory.mktemp("whisper"))


def test_ratings_that_follow_the_sound_are_predicted(tmp_path, model):
    ratings = np.linspace(0, 4, SPEAKERS)
    assert np.corrcoef(held_out(tmp_path / "run", model, ratings)[1], ratings)[0, 1] > 0.9


def test_random_ratings_score_at_chance_and_a_folds_own_ratings_never_reach_it(tmp_path, model):
    ratings = np.random.default_rng(0).permutation(np.linspace(0.1, 3.9, SPEAKERS))
    folds, scores = held_out(tmp_path / "first", model, ratings)
    assert np.corrcoef(scores, ratings)[0, 1] < 2 / np.sqrt(SPEAKERS)

    # The change is too small to reorder the speakers, so the folds stay as they were.
    _, again = held_out(tmp_path / "second", model, ratings + 0.05 * (folds == 1))
    assert np.array_equal(again[folds == 1], scores[folds == 1])
    assert not np.array_equal(again[folds != 1], scores[folds != 1])


def test_weights_recover_a_blend_and_ignore_a_member_that_points_the_wrong_way():
    config = Config(systems=["encoder", "gop", "nasality", "fusion"])
    a, b = np.random.default_rng(0).uniform(0, 4, (2, 50))
    ratings = 0.75 * a + 0.25 * b
    utterances = [Utterance(str(n), "s", "", "", 0) for n in range(len(ratings))]
    members = {"encoder": a, "gop": b, "nasality": -ratings}
    scores = {name: {str(n): y for n, y in enumerate(each)} for name, each in members.items()}
    targets = {str(n): y for n, y in enumerate(ratings)}
    data = Dataset(utterances, Source(config), targets, scores)
    system = make_system("fusion", config)
    system.fit(data, Fitting(0, None))
    assert system.state["weights"] == pytest.approx([0.75, 0.25, 0], abs=1e-6)
    assert system.score(data).scores == pytest.approx(ratings)


def test_a_rated_sittings_mean_is_not_shrunk_by_the_noise_of_its_items():
    config, rng = Config(systems=["encoder", "fusion"]), np.random.default_rng(0)
    ratings = rng.uniform(1, 3, 20).repeat(2)
    utterances = [Utterance(str(n), f"s{n // 2}", "", "", 0) for n in range(len(ratings))]
    ids, heard = [u.id for u in utterances], ratings + np.tile([-0.9, 0.9], 20)
    scores = {"encoder": dict(zip(ids, heard, strict=True))}
    data = Dataset(utterances, Source(config), dict(zip(ids, ratings, strict=True)), scores)
    system = make_system("fusion", config)
    system.fit(data, Fitting(0, None))
    assert system.score(data).scores.reshape(-1, 2).mean(axis=1) == pytest.approx(ratings[::2])
