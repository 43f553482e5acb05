import codecs
import unicodedata

import openpyxl
import pytest
from helpers import plain_rows, prepared, read_rows, voice, write_sheet, write_wav
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.corpus.data_tools import validate
from earmark.corpus.entries import parse_number, read_entries
from earmark.corpus.rows import Row, tidy
from earmark.corpus.sheets import read_sheet, write_tsv
from earmark.errors import Problems, UserError
from earmark.ratings.table import RATINGS, Ratings

CLEAN = """audio,speaker,score_1,score_2,text
0.wav,Zoé,0.5,1,l’œuf à côté
1.wav,007,1.5,,deux
2.wav,7,2,3,trois
3.wav,NA,4,3.5,quatre
"""
FRENCH = CLEAN.replace(",", ";").replace(".5", ",5")
SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "semicolons": FRENCH.encode(),
    "sep line": f"sep=;\n{FRENCH}".encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": FRENCH.encode("cp1252"),
    "headers": CLEAN.replace("audio,speaker,score_1", " Audio , SPEAKER,Score 1").encode(),
    "empty rows": CLEAN.replace("\n2", "\n\n,,,,\n2").encode(),
    "title": f"Study one, 2024\n\n{CLEAN}".encode(),
    "decomposed": unicodedata.normalize("NFD", CLEAN).encode(),
    "missing as NA": CLEAN.replace(",,", ",NA,").encode(),
}
EXPECTED = {"Zoé": 0.75, "007": 1.5, "7": 2.5, "NA": 3.75}


def scores(corpus):
    targets = Ratings.read(corpus[0].audio.parents[1] / RATINGS).targets("score", corpus)
    return {u.speaker_name: targets[u.id] for u in corpus}


@pytest.mark.parametrize("form", SAVED)
def test_a_sheet_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    plain_rows(tmp_path)
    (tmp_path / "sheet.txt").write_bytes(SAVED[form])
    corpus = prepared(tmp_path / "sheet.txt")
    assert scores(corpus) == EXPECTED
    assert corpus[-1].text == "l’œuf à côté"


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    plain_rows(tmp_path)
    book = openpyxl.Workbook()
    sheet = book.create_sheet("ratings")
    for line in ["A title", *CLEAN.splitlines()]:
        sheet.append([n if (n := parse_number(cell)) else cell or None for cell in line.split(",")])
    sheet["B4"].number_format = "000"
    book.save(tmp_path / "s.xlsx")
    assert scores(prepared(tmp_path / "s.xlsx")) == EXPECTED

    sheet["C3"] = "=1+1"
    book.save(tmp_path / "s.xlsx")
    with pytest.raises(UserError, match=r's.xlsx:3: score_1 is "=1\+1"'):
        prepared(tmp_path / "s.xlsx")


def test_awkward_paths(tmp_path):
    folder = tmp_path / "JOB, déjà vu"
    rows = plain_rows(folder)
    write_wav(folder / unicodedata.normalize("NFD", "été/Zoé 1.wav"), voice(9))
    rows[0]["audio"] = "été\\Zoé 1.wav"
    assert len(prepared(write_sheet(folder / "s.csv", rows))) == 4
    assert "is valid" in validate(folder / "clean")


@pytest.mark.parametrize("own_ids", [False, True])
def test_any_names_give_sorted_kaldi_tables(tmp_path, own_ids):
    names = ["1", "13", "1-a", "Jean Luc", "Jean_Luc", "../x", "=1+1", "李"]
    rows = plain_rows(tmp_path, names)
    for number, row in enumerate(rows if own_ids else []):
        row["utt"] = f"take {9 - number}"
    corpus = prepared(write_sheet(tmp_path / "s.csv", rows))
    assert sorted(u.speaker_name for u in corpus) == sorted(names)
    assert "8 utterances, 8 speakers" in validate(tmp_path / "clean")


def test_all_faults_of_a_sheet_are_listed_with_their_lines(tmp_path):
    rows = [row | {"utt": f"u{n}"} for n, row in enumerate(plain_rows(tmp_path, "abcdefgh"))]
    rows[1]["utt"] = "u0"
    rows[2]["audio"] = "rm x |"
    rows[3]["score"] = "mild"
    rows[4] |= {"start": 0.2, "end": 3}
    rows[5]["score"] = 7
    rows[6]["speaker"] = ""
    (tmp_path / "x").touch()
    with pytest.raises(UserError) as error:
        prepared(write_sheet(tmp_path / "s.csv", rows))
    lines = {line.split(":")[1]: line for line in str(error.value).split("\n")[:-1]}
    causes = [
        "already at",
        "does not exist",
        '"mild", not a number',
        "lasts 1.00",
        "outside",
        "empty",
    ]
    assert len(lines) == 6 and (tmp_path / "x").exists()
    assert all(cause in lines[str(line)] for line, cause in enumerate(causes, start=3))


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("0.5,1,", "0,5,1,", ":2: has 6 cells"),
        ("deux", '"deux', ":3: a quotation mark"),
        ("score_2", "Score_1", "two columns"),
        ("score_2", "score_mean", "one more rater"),
        ("score_2", "score", "raters' mean"),
        ("speaker", "who", "no header row"),
        (",007,", ",zoé,", "differ only in case"),
        ("1.wav", "0.wav", "leak across folds"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_cause(tmp_path, before, after, cause):
    plain_rows(tmp_path)
    (tmp_path / "s.csv").write_text(CLEAN.replace(before, after), encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        prepared(tmp_path / "s.csv")


def test_targets_come_from_what_listeners_typed(tmp_path):
    answers = [("pastu", "bastu"), ("pastu", ""), ("passetu", "n/a"), ("pastu", "pastu")]
    rows = [
        row | {"score": "", "text": "pastu", "heard_a": a, "heard_b": b}
        for row, (a, b) in zip(plain_rows(tmp_path), answers, strict=True)
    ]
    corpus = prepared(write_sheet(tmp_path / "s.csv", rows), scale={"high": 5}, language="fr")
    assert list(scores(corpus).values()) == pytest.approx([0.1, 2.5, 0, 0])


def test_a_listener_who_never_heard_a_speaker_does_not_score_five(tmp_path):
    rows = [
        {"audio": "a.wav", "speaker": speaker, "text": "pastu", "heard_a": "pastu", "heard_b": b}
        for speaker, b in [("x", "bastu"), ("y", "bastu"), ("z", "")]
        for _ in range(10)
    ]
    with pytest.raises(UserError, match=r"s.csv:22: heard_b is empty for 100% of z's words"):
        prepared(write_sheet(tmp_path / "s.csv", rows))


@pytest.mark.parametrize(
    ("other", "cell", "seconds"),
    [
        ("0.5", "1,200.5", 1200.5),
        ("0,5", "1.200,5", 1200.5),
        ("0,5", "1 200,5", 1200.5),
        ("0,5", "1,200", 1.2),
        ("0", "1.200", 1.2),
        ("0.5", "1,200", None),
        ("950", "1,200", None),
    ],
)
def test_thousands_are_read_where_clear_and_refused_where_not(tmp_path, other, cell, seconds):
    problems = Problems()
    entries = read_entries(
        [Row("s:2", tmp_path, {"speaker": "a", "start": other, "end": cell})], problems
    )
    assert [entry.end for entry in entries] == ([seconds] if seconds else [])
    assert seconds or "may mean thousands" in problems.messages[0]


def test_a_group_written_once_holds_for_the_speaker_and_na_is_no_group(tmp_path):
    rows = plain_rows(tmp_path, "aabbccd")
    for row, group in zip(rows, ["control", "", "NA", "cleft", "cleft", "", "n/a"], strict=True):
        row["group"] = group
    rows[4]["visit"], rows[5]["visit"] = "1", "2"
    groups = [u.group for u in prepared(write_sheet(tmp_path / "s.csv", rows))]
    assert groups == ["control"] * 2 + ["cleft"] * 4 + [""]

    rows[1]["group"] = "cleft"
    with pytest.raises(UserError, match=r"s.csv:3: a is in the group cleft here, and in control"):
        prepared(write_sheet(tmp_path / "s.csv", rows))


def test_merged_cells_fill_a_speakers_rows_but_a_remark_or_a_visit_does_not(tmp_path):
    rows = plain_rows(tmp_path, "aabbcc")
    rows[0] |= {"age": "7", "remark": "coughs"}
    rows[2] |= {"age": "30"}
    found = [u.metadata for u in prepared(write_sheet(tmp_path / "s.csv", rows))]
    assert [each.get("age") for each in found] == ["7", "7", "30", "30", None, None]
    assert sum("remark" in each for each in found) == 1

    rows[2]["visit"] = "before"
    with pytest.raises(UserError, match=r"s.csv:5: visit is empty, but b has one at .*s.csv:4"):
        prepared(write_sheet(tmp_path / "s.csv", rows))


def test_formulas_stay_text_in_our_tables(tmp_path):
    write_tsv(tmp_path / "t.tsv", ["name", "score"], [["=1+1", -0.5]])
    assert read_rows(tmp_path / "t.tsv", "\t") == [{"name": "'=1+1", "score": "-0.500000"}]


CELLS = st.text(st.sampled_from("ab é,;\t\"|\n=\\'"), max_size=8)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(tmp_path_factory, cells, delimiter):
    rows = [{"audio": "a.wav", "speaker": speaker, "text": text} for speaker, text in cells]
    path = write_sheet(tmp_path_factory.mktemp("sheet") / "s.csv", rows, delimiter=delimiter)
    problems = Problems()
    found = [(row.get("speaker"), row.get("text")) for row in read_sheet(path, problems).rows]
    assert found == [(tidy(speaker), tidy(text)) for speaker, text in cells]
    assert not problems.messages
