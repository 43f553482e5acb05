"""Studies that test_pack.py's cannot stand for: a fixed split, no ratings, and `encoder`."""

import json

import pytest
from helpers import read_rows, write_sheet
from packing import Study
from tiny_models import save_whisper

import earmark
from earmark.predict import formats


def variant(tiny_sheet, folder, change):
    rows = [row | {"audio": tiny_sheet.parent / row["audio"]} for row in read_rows(tiny_sheet)]
    return write_sheet(folder / "corpus.csv", list(map(change, rows)))


def without_ratings(row):
    return {column: cell for column, cell in row.items() if not column.startswith("score")}


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return {"model": save_whisper(tmp_path_factory.mktemp("whisper"))}


def test_the_test_speakers_of_a_fixed_split_have_no_part_in_the_choice(
    tiny_sheet, tmp_path, whisper, capsys
):
    def said(test_rating):
        def split(row):
            if row["speaker"] < "s007":
                return without_ratings(row) | {"split": "train", "score": row["score_1"]}
            return without_ratings(row) | {"split": "test", "score": test_rating(row)}

        (root := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        systems = ("encoder", "gop", "fusion")
        sheet = variant(tiny_sheet, root, split)
        study = Study(root, sheet, systems=systems, encoder=whisper, gop=whisper)
        capsys.readouterr()
        card = (study.pack() / "README.md").read_text()
        assert "had no part in the choice" in card and "optimistic" not in card
        return next(line for line in capsys.readouterr().out.split("\n") if "Refitting" in line)

    choice = said(lambda row: row["score_1"])
    assert "within the training speakers" in choice and "fusion" in choice
    assert said(lambda row: 4 - int(row["score_1"])) == choice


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
