from dataclasses import dataclass, field, replace

import numpy as np
import pytest
import torch

from earmark.errors import UserError
from earmark.models import base
from earmark.models.networks import NETWORKS, build_network
from earmark.train.examples import epoch_batches
from earmark.train.inference import embed, predict, weights_of
from earmark.train.loop import fit
from earmark.train.schedule import Schedule

DIMS = 5
SHORT = Schedule(epochs=3, batch_size=4, learning_rate=0.01)


@dataclass
class Shifted:
    """Noise whose first dimension is shifted by the target."""

    targets: np.ndarray
    matrices: int = 1
    frames: int | None = None
    seed: int = 0
    lengths: list = field(init=False)

    def __post_init__(self):
        self.lengths = [[10, 10, 10]] * len(self.targets)

    def read(self, example, version):
        random = np.random.default_rng([self.seed, example, version])
        lengths = [self.frames or random.integers(1, 20) for _ in range(self.matrices)]
        shift = self.targets[example] * np.eye(DIMS)[0]
        return [(random.normal(0, 0.3, (n, DIMS)) + shift).astype(np.float32) for n in lengths]


def small(name, count=9, **sizes):
    """A small network and examples of the kind that it takes."""
    targets = np.linspace(-1, 1, count)
    if name == "tdnn":
        sizes |= {"classes": 3, "width": 16, "embedding_dim": 8}
        targets = np.arange(count) % 3
    elif name != "shallow":
        sizes |= {"width": 32} if name == "ffdnn" else {"cells": 20}
    grouped = name in ("tdnn", "blstm_hierarchical")
    examples = Shifted(targets, 3 if grouped else 1, 1 if name == "shallow" else None)
    return build_network(name, DIMS, seed=1, **sizes), examples


def train(network, examples, checkpoint, schedule=SHORT, progress=lambda *_: None):
    fit(network, examples, schedule, seed=2, checkpoint=checkpoint, progress=progress)
    return weights_of(network)


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "tdnn"])
def test_each_network_learns_a_plain_cue(name, tmp_path):
    network, examples = small(name, 65)  # the last batch has one example
    train(network, examples, tmp_path / "state", Schedule(10, 16, 0.01))
    unseen = replace(examples, seed=1)
    predictions = predict(network, (unseen.read(i, 0) for i in range(65)))
    assert np.corrcoef(predictions, unseen.targets)[0, 1] > 0.8


def test_xvectors_of_one_speaker_lie_together(tmp_path):
    network, examples = small("tdnn", 33)
    train(network, examples, tmp_path / "state", Schedule(10, 16, 0.01))
    unseen = replace(examples, seed=1, frames=30)
    vectors = np.array([embed(network, unseen.read(i, 0)) for i in range(12)])
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2) + np.diag([np.inf] * 12)
    assert list(distances.argmin(1) % 3) == [0, 1, 2] * 4


@pytest.mark.parametrize("name", NETWORKS)
def test_an_interrupted_run_ends_with_the_bytes_of_an_unbroken_one(name, tmp_path):
    def interrupt(fraction, note):
        if fraction > 0.5:
            raise KeyboardInterrupt

    train(*small(name), tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train(*small(name), tmp_path / "broken", progress=interrupt)
    notes = []
    train(*small(name), tmp_path / "broken", progress=lambda *report: notes.append(report))
    assert (tmp_path / "broken").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert notes[0][1].startswith("epoch 2/3, loss ")
    assert notes[-1][0] == 1


@pytest.mark.parametrize("name", ["ffdnn", "blstm_attention", "blstm_hierarchical"])
def test_splitting_batches_into_pieces_changes_no_weight(name, tmp_path, monkeypatch):
    whole = train(*small(name, dropout=0.0), tmp_path / "whole")
    monkeypatch.setattr(base, "FRAME_CAP", 15)
    pieces = train(*small(name, dropout=0.0), tmp_path / "pieces")
    torch.testing.assert_close(pieces, whole, atol=1e-4, rtol=0)


def test_a_loss_that_is_not_finite_is_refused(tmp_path):
    network, examples = small("blstm_attention")
    clean = examples.read
    examples.read = lambda *which: [matrix * np.nan for matrix in clean(*which)]
    with pytest.raises(UserError, match="loss became nan in epoch 1"):
        train(network, examples, tmp_path / "state")


def test_a_foreign_or_damaged_checkpoint_is_refused(tmp_path):
    path = tmp_path / "state"
    train(*small("ffdnn"), path)
    with pytest.raises(UserError, match="another network"):
        train(*small("blstm_mean"), path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match="damaged"):
        train(*small("ffdnn"), path)


def test_an_epoch_shows_each_version_or_each_example_once():
    examples = Shifted(np.zeros(3))
    examples.lengths = [[10], [10, 9, 11], [10, 9]]
    every = np.concatenate(epoch_batches(examples, replace(SHORT, all_versions=True), 0))
    assert sorted(every.tolist()) == [[0, 0], [1, 0], [1, 1], [1, 2], [2, 0], [2, 1]]
    drawn = [np.concatenate(epoch_batches(examples, SHORT, seed)) for seed in range(30)]
    assert all(sorted(epoch[:, 0]) == [0, 1, 2] for epoch in drawn)
    assert np.unique(np.concatenate(drawn), axis=0).tolist() == sorted(every.tolist())


def test_the_rate_decays_over_fifty_epochs_and_then_holds():
    schedule = Schedule(200, 16, 0.001, final_learning_rate=0.0001)
    rates = [schedule.rate_at(epoch) for epoch in (0, 25, 50, 199)]
    assert rates == pytest.approx([0.001, 0.0005823, 0.0001, 0.0001], rel=1e-4)
