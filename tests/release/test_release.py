"""What 0.1.0 stored for its users keeps its scores. make.sh made the archive, at commit 2dbc4f3."""

import json
from pathlib import Path

import pytest
from helpers import read_rows, recipe, run

import earmark

MODELS = {
    "blstm_attention": "hypernasality",
    "encoder": "hypernasality",
    "bigru_attention": "intelligibility",
    "wagner_fischer": "intelligibility",
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    run("tar", "-xf", Path(__file__).with_name("0.1.0.tar.xz"), "-C", folder)
    return folder


@pytest.mark.parametrize("system", MODELS)
def test_a_packed_model_keeps_its_speakers_scores(stored, system):
    then = json.loads((stored / f"models/{system}.json").read_bytes())
    model = earmark.load_model(stored / "models" / system)
    now = model.score(stored / "speech" / MODELS[system] / "corpus.csv")
    tolerance = (then["scale"]["high"] - then["scale"]["low"]) / 100
    assert not now.errors
    assert [s.id for s in now.speakers] == [s["id"] for s in then["speakers"]]
    for speaker, before in zip(now.speakers, then["speakers"], strict=True):
        for field in ("score", "low", "high"):
            assert getattr(speaker, field) == pytest.approx(before[field], abs=tolerance)


def test_a_finished_experiment_is_scored_and_reported_again_without_its_corpus(stored):
    exp, systems = stored / "study/exp", ("blstm_attention", "gop", "fusion")

    def outcome():
        figures = json.loads((exp / "results.json").read_bytes())["systems"]
        return (
            [read_rows(exp / name / "predictions.tsv", "\t") for name in systems],
            [round(figures[name]["speaker"]["rmse"]["value"], 5) for name in systems],
        )

    then = outcome()
    options = "--dir", stored / "study", "--config", stored / "small.yaml"
    recipe("hypernasality", *options, "--stage", 5, "--stop-stage", 6)
    assert outcome() == then
    assert "blstm_attention" in (exp / "report.html").read_text()
