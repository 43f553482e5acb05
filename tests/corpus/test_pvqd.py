"""The reader, on workbooks with the irregularities of the real release."""

import re
import runpy

import openpyxl
import pytest
from helpers import ROOT, recipe

from earmark.align.cutting.script import alternatives
from earmark.config import Config
from earmark.corpus.tables import write_table
from earmark.errors import Problems, UserError
from earmark.evaluate.predictions import Line, write_lines
from earmark.experiment.configure import FORMAT, _resolve
from earmark.experiment.prepare import read_rated

SUMMARIES = ["Average Formula", "Minimum Formula", "Maximum Formula", "Standard Deviation"]
RATERS = ["Rater1Time1", "Rater1time2", "Rater 2 Time 1", "Rater 2 Time 2", "Rater4Time1"]
FILES = ["BL02 ENSS.wav", "Sj1001_E_NSS.WAV", "sj2004_eNSS.wav", "PT012ENSS.flac", "._BL02.wav"]


def write_book(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def read(root, first_rating=60):
    for folder in ("Audio Files", "Ratings Spreadsheets"):
        (root / folder).mkdir()
    for name in [*FILES, "Thumbs.db"]:
        (root / "Audio Files" / name).touch()
    header, formulas = ["File", "Characteristics", *SUMMARIES, *RATERS], ["=AVERAGE(G2:K2)"] * 4
    cape_v = [
        ["BL02", "CAPE-V Roughness", *formulas, first_rating, 70, 80, 80, 95],
        ["BL02", "CAPE-V Pitch", *formulas, 1, 1, 1, 1],
        ["ST1001", "CAPE-V Roughness", *formulas, 0, 4, 6, None],
        ["ST2004 ", "CAPE-V Roughness", *formulas, 10, 10, 20, 20],
    ]
    grbas = [["BL02", "GRBAS Roughness", *formulas, 3, 3, 2, 2]]
    write_book(
        root / "Ratings Spreadsheets/Ratings_both_scales.xlsx",
        {"GRBAS": [header, *grbas], "CAPE-V": [header, *cape_v]},
    )
    people = [["Participant ID ", "Gender", "Age", "Diagnosis "], ["BL02", "female", 76, None]]
    people += [["SJ1001", "m", 21, "N"], ["ST2004", "F", 30, "N "], ["PT012", "M", 50, "Polyp"]]
    people += [[], ["Mean", None, "=AVERAGE(C2:C5)"], ["Range", None, "21-76"]]
    write_book(root / "Ratings Spreadsheets/Demographics.xlsx", {"Sheet1": people})
    config, problems = Config(scale={"name": "roughness", "high": 100}), Problems()
    rated = read_rated(config, root, problems, "pvqd")
    problems.raise_if_any()
    return rated


def test_the_release_is_read_with_its_irregularities(tmp_path, capsys):
    rated = read(tmp_path)
    targets = rated.ratings.targets("roughness", rated.utterances)
    assert {u.speaker: (targets.get(u.id), u.group, u.metadata) for u in rated.utterances} == {
        "BL02": (80, "", {"site": "BL", "age": "76", "sex": "female"}),
        "SJ1001": (4, "control", {"site": "SJ", "age": "21", "sex": "male"}),
        "SJ2004": (15, "control", {"site": "SJ", "age": "30", "sex": "female"}),
        "PT012": (None, "patient", {"site": "PT", "age": "50", "sex": "male"}),
    }
    assert {row.level for row in rated.ratings.rows} == {"sitting"}
    assert "so not rated: PT012." in capsys.readouterr().out


def test_a_rating_that_is_no_number_is_named(tmp_path):
    with pytest.raises(UserError, match=r'\[CAPE-V\]:2: rater1time1 is "sixty"'):
        read(tmp_path, "sixty")


def test_without_a_corpus_the_recipe_says_where_to_get_it(tmp_path):
    result = recipe("pvqd", "--dir", tmp_path, check=False)
    assert "doi.org/10.17632/9dz247gnyb.4" in result.stderr and "--corpus" in result.stderr


@pytest.mark.parametrize(
    ("systems", "packed"), [("acoustic encoder", "encoder"), ("acoustic", None)]
)
def test_the_recipes_choice_of_a_model_holds_only_if_it_is_trained(systems, packed):
    config = _resolve(ROOT / "egs/pvqd", {"systems": systems}, "corpus", FORMAT)
    assert config.pack.system == packed


def test_the_papers_table_pairs_speakers_and_names_unfinished_arms(tmp_path):
    papers = runpy.run_path(str(ROOT / "egs/pvqd/papers.py"))
    test = papers["Test"](tmp_path, 2)
    arms = {arm.name: arm for arm in test.arms}
    sentences = [alternatives(line)[0] for line in papers["SENTENCES"]]
    for name, errors in {"no copies": [5, 5], "all six sentences": [6, 6, 0, 0, 0, 0]}.items():
        lines = [
            Line(f"{s}-{n}", str(s), 1, 10 * s, 10 * s + error, "")
            for s in range(8)
            for n, error in enumerate(errors)
        ]
        write_lines(test.predictions(arms[name]), lines)
        said = {line.utt: sentences[int(line.utt[-1])] for line in lines}
        write_table(test.folder(arms[name]) / "data/clean/text", said)
    text = test.write_table()
    assert re.search(r"all six sentences .* no copies .* -3\.000 \[-3\.00, -3\.00\]", text)
    assert re.search(r"scored from fewer .* all six sentences .* \+4\.000", text)
    assert "have not finished: blstm_attention, blstm_mean," in text
