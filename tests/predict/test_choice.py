"""Studies that test_pack.py's cannot stand for: a fixed split, no ratings, and `encoder`."""

import json

import pytest
from helpers import read_rows, write_sheet
from packing import Study
from safetensors.numpy import load_file
from tiny_models import save_whisper

import earmark
from earmark.corpus.pcm import read_pcm, write_pcm
from earmark.evaluate.results import read_results
from earmark.experiment.card import describe_choice
from earmark.experiment.choice import Chooser
from earmark.experiment.steadiness import Trial
from earmark.predict import formats
from earmark.predict.manifest import Steadiness
from earmark.simulate.corpus import simulate
from earmark.systems.dataset import Source


def variant(tiny_sheet, folder, change):
    rows = [row | {"audio": tiny_sheet.parent / row["audio"]} for row in read_rows(tiny_sheet)]
    return write_sheet(folder / "corpus.csv", list(map(change, rows)))


def without_ratings(row):
    return {column: cell for column, cell in row.items() if not column.startswith("score")}


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return {"model": save_whisper(tmp_path_factory.mktemp("whisper"))}


def test_the_test_speakers_of_a_fixed_split_have_no_part_in_the_choice(
    tiny_sheet, tmp_path, whisper
):
    def split(row):
        return row | {"split": "train" if row["speaker"] < "s007" else "test"}

    sheet, systems = variant(tiny_sheet, tmp_path, split), ("encoder", "gop", "fusion")
    study = Study(tmp_path, sheet, systems=systems, encoder=whisper, gop=whisper)
    card = (study.pack() / "README.md").read_text()
    assert "folds within the training speakers" in card and "optimistic" not in card

    chooser = Chooser(study.config, study.data, study.exp)
    results, trial = read_results(study.exp)["score"], Trial(chooser)
    choice = chooser.choose(results, study.config.scale, trial)
    assert tuple(choice.errors) == systems
    results.systems[max(systems, key=choice.errors.get)]["speaker"]["rmse"].value = 0.001
    assert chooser.choose(results, study.config.scale, trial) == choice

    for utterance in chooser.tested:
        with utterance.audio.open("r+b") as file:
            write_pcm(file, read_pcm(utterance.audio)[::-1].copy())
    again = chooser.choose(results, study.config.scale, Trial(chooser))
    assert choice.moves and (again.system, again.moves) == (choice.system, choice.moves)
    assert again.rooms != choice.rooms


def test_an_unsteady_system_is_passed_over_unless_it_is_named(tmp_path):
    sheet = simulate("intelligibility", tmp_path / "corpus", speakers=6, items=10)
    scale, systems = {"name": "PPD", "high": 5}, ("wagner_fischer", "blstm_attention")
    study = Study(tmp_path, sheet, systems=systems, language="fr", scale=scale)
    chooser, results = Chooser(study.config, study.data, study.exp), read_results(study.exp)["PPD"]
    results.systems["wagner_fischer"]["speaker"]["rmse"].value = 0.001
    choice = chooser.choose(results, study.config.scale, Trial(chooser))
    assert (choice.system, list(choice.passed_over)) == ("blstm_attention", ["wagner_fischer"])
    assert "wagner_fischer was passed over" in " ".join(describe_choice(choice, study.config))

    model = earmark.load_model(study.pack("wagner_fischer"))
    notes = model.score(study.wavs[0], text=study.rows[0]["text"]).notes
    assert any("This model is unsteady" in note for note in notes)
    assert "This model is unsteady" in (model.folder / "README.md").read_text()


def test_a_system_that_a_room_moves_loses_to_one_nearly_as_accurate(tiny_sheet, tmp_path, whisper):
    class Rooms:
        def measure(self, scale, name):
            return Steadiness(recordings=1, largest_move=0)

        def in_rooms(self, scale, name, training=False):
            return {"noise": 1.0 if name == "acoustic" else 0.1, "telephone": 9.0}

    study = Study(tmp_path, tiny_sheet, systems=("acoustic", "gop"), gop=whisper)
    results = read_results(study.exp)["score"]
    for name, error in {"acoustic": 0.5, "gop": 0.6}.items():
        results.systems[name]["speaker"]["rmse"].value = error
    chooser = Chooser(study.config, study.data, study.exp)
    choice = chooser.choose(results, study.config.scale, Rooms())
    assert choice.system == "gop"
    assert "noise 0.10, telephone 9.00" in " ".join(describe_choice(choice, study.config))


def test_several_scales_share_one_model(tiny_sheet, tmp_path, whisper, monkeypatch):
    def two_scales(row):
        return without_ratings(row) | {
            "nose": row["score_1"],
            "ease": 100 - 25 * int(row["score_1"]),
        }

    scales = [{"name": "nose"}, {"name": "ease", "high": 100, "higher_is_better": True}]
    sheet = variant(tiny_sheet, tmp_path, two_scales)
    study = Study(tmp_path, sheet, systems=("encoder",), encoder=whisper, scale=scales)
    model = earmark.load_model(study.pack())
    assert model.systems == {"nose": "encoder", "ease": "encoder"}
    keys = load_file(model.folder / "encoder.safetensors").keys()
    assert "prompted.link#2" in keys and "prompted.weights#2" not in keys

    heard, matrices = [], Source.matrices
    monkeypatch.setattr(
        Source,
        "matrices",
        lambda *given: heard.extend(given[2] * (given[1] == "encoder")) or matrices(*given),
    )
    scores = model.score(*study.wavs[:2], speaker="Ada")
    assert len(heard) == 2
    output = json.loads(formats.as_json(scores))
    assert [r["scale"] for r in output["recordings"]] == ["nose", "ease"] * 2
    nose, ease = output["speakers"]
    assert ease["score"] == pytest.approx(100 - 25 * nose["score"], abs=0.01)
    assert ease["high"] - ease["low"] == pytest.approx(25 * (nose["high"] - nose["low"]), abs=0.01)
    assert formats.as_tsv(scores).split("\n")[0].endswith("\tsimulated\tscale")
    assert "ease: from 0 to 100, where higher is better" in formats.as_table(scores)
    assert "## Intervals: ease" in (model.folder / "README.md").read_text()


def test_encoder_scores_as_it_did_in_stage_4(tiny_sheet, tmp_path, whisper):
    def one_without_prompt(row):
        return row | {"text": ""} if row["audio"].stem == "s001-01" else row

    sheet = variant(tiny_sheet, tmp_path, one_without_prompt)
    study = Study(tmp_path, sheet, systems=("encoder",), encoder=whisper)
    assert study.assert_scores_as_in_stage_4("encoder", tmp_path) == 1


def test_gop_without_ratings_says_that_higher_is_better(tiny_sheet, tmp_path):
    study = Study(tmp_path, variant(tiny_sheet, tmp_path, without_ratings), systems=("gop",))
    assert not study.config.scale.higher_is_better
    model = earmark.load_model(study.pack())
    right, wrong = (model.score(study.wavs[0], text=study.rows[item]["text"]) for item in (0, 2))
    assert right.recordings[0].score > wrong.recordings[0].score
    assert json.loads(formats.as_json(right))["scale"]["higher_is_better"]
    for text in (formats.as_table(right), (model.folder / "README.md").read_text()):
        assert "higher is better" in text and "lower is better" not in text
