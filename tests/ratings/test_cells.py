"""Cells and files as spreadsheets and other tools leave them."""

import re
import time
from zipfile import ZipFile

import openpyxl
import pytest
from helpers import prepared

from earmark.corpus.ctm import read_ctm
from earmark.errors import Problems, UserError


def edited(study, rows, edit):
    book = openpyxl.load_workbook(path := study.book("c.xlsx", S=rows))
    edit(book["S"])
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("prompts", "kept"),
    [
        (["NA", "Sissy sees the sky", "Buy baby a bib"], False),
        (["NaN", "pastu", "kimo"], False),
        (["NA", "pastu", "kimo"], False),
        (["n/a", "pa", "ta"], False),
        (["None", "We eat eggs", "We were away"], False),
        (["NA", "NA", "NA"], False),
        (["NA", "PA", "TA"], True),
        (["na", "pastu", "kimo"], True),
        (["none", "some", "many"], True),
    ],
)
def test_na_is_a_prompt_only_among_its_like(study, prompts, kept):
    assert study.read(study.corpus(text=prompts)).utterances[0].text == prompts[0] * kept
    assert study.read(study.corpus(text=prompts), trust=prompts[0]).utterances[0].text


@pytest.mark.parametrize(
    "times",
    [
        {"start_time": 61.5, "end_time": 63},
        {"Begin Time - hh:mm:ss.ms": "00:01:01.500", "End Time - hh:mm:ss.ms": "00:01:03.000"},
        {"Begin Time - ss.msec": 61.5, "End Time - ss.msec": 63, "Duration - ss.msec": 1.5},
        {"Begin Time - msec": 61500, "End Time - msec": 63000},
        {"tmin": 61.5, "tmax": 63},
        {"StartTime": "1:01.5", "Stop (s)": 63},
        {"onset_ms": 61500, "duration_ms": 1500},
        {"start": 61.5, "duration": 1.5},
        {"offset": 61.5, "duration": 1.5},
    ],
    ids=lambda times: next(iter(times)),
)
def test_times_under_other_headers(study, times):
    [entry] = study.read(study.corpus(**{name: [cell] for name, cell in times.items()})).entries
    assert (entry.start, entry.end) == (61.5, 63)


def test_what_is_not_a_time_in_seconds_is_not_read_as_one(study):
    [entry] = study.read(study.corpus(onset=[12], duration_years=[3], start_date=[2020])).entries
    assert (entry.start, entry.end, len(entry.metadata)) == (0, None, 3)
    with pytest.raises(UserError, match="start_sample does not count seconds"):
        study.read(study.corpus(start_sample=[16000], end_sample=[32000]))
    with pytest.raises(UserError, match='start is "1,200 ms"'):
        study.read(study.corpus(start_ms=['"1,200"']))


@pytest.mark.parametrize("cell", ["=LEFT(A2,2)", "#N/A", "#REF!"])
@pytest.mark.parametrize("column", ["speaker", "text", "visit"])
def test_a_formula_without_a_value_is_not_a_name(study, column, cell):
    row = {"audio": "a.wav", "speaker": "a", "age": "=1+1"} | {column: cell}
    with pytest.raises(UserError, match=f'c.xlsx:2: {column} is "{re.escape(cell)}", from a form'):
        study.read(study.book("c.xlsx", S=[list(row), list(row.values())]))


def test_cells_are_read_as_shown_but_never_rounded(study):
    def edit(sheet):
        formats = {"B2": "0.0", "B3": "0.00", "B4": '"P"000', "C2": "0%", "C3": "0.0%", "D2": "0.0"}
        for cell, number_format in formats.items():
            sheet[cell].number_format = number_format
        sheet.merge_cells("B4:B5")

    rows = [
        ["a.wav", 1.1, 0.85, 0.125],
        ["b.wav", 1.1, 0.07],
        ["c.wav", 7, 30],
        ["d.wav", None, 40],
    ]
    path = edited(study, [["audio", "speaker", "score", "start"], *rows], edit)
    rated = study.read(path, scale={"high": 100})
    assert [u.speaker_name for u in rated.utterances] == ["1.1", "1.10", "P007", "P007"]
    assert (rated.first, rated.entries[0].start) == ([85, 7, 30, 40], 0.125)
    with pytest.raises(UserError, match='score is "85%"'):
        study.read(path, scale={"high": 50})


def test_a_vast_empty_extent_and_an_empty_fill(study):
    def edit(sheet):
        sheet["XFD1048576"].number_format = "0.0"

    path = edited(study, [["audio", "speaker", "score"], ["a.wav", "a", 1]], edit)
    with ZipFile(path) as book, ZipFile(odd := path.with_stem("odd"), "w") as copy:
        for name in book.namelist():
            copy.writestr(name, re.sub(b"<fill>.*?</fill>", b"<fill/>", book.read(name)))
    start = time.process_time()
    assert study.read(path).first == study.read(odd).first == [1]
    assert time.process_time() - start < 2


def test_another_kind_of_workbook_is_refused_with_the_cure(study):
    (path := study.folder / "c.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(UserError, match="Save it as XLSX or CSV"):
        study.read(path)


@pytest.mark.parametrize(("usual", "odd"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_row_in_another_encoding_is_named(study, usual, odd):
    lines = [("audio,speaker", usual), ("a,Zoé", usual), ("b,Noël", odd), ("c,Anaïs", usual)]
    (path := study.folder / "c.csv").write_bytes(b"\n".join(t.encode(e) for t, e in lines))
    with pytest.raises(UserError, match=r"c.csv:3: this line is (not )?UTF-8, unlike line 2"):
        study.read(path)


def test_many_problems_of_one_kind_take_one_line(study):
    corpus = study.corpus(audio=[f"take {n}" for n in range(60)], score=["x", 9, *[1, 2] * 29])
    with pytest.raises(UserError) as refusal:
        prepared(corpus)
    lines = str(refusal.value).split("\n")
    assert len(lines) == 4 and lines[-1] == "62 problems in all."
    assert re.search(r"corpus.csv:2: .*take 0 .*\(60 problems of this kind, as at .*:3", lines[2])


def test_an_elan_file_given_as_a_ctm_takes_a_few_lines(study):
    slots = (f'<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{n}"/>' for n in range(2000))
    with pytest.raises(UserError) as refusal:
        read_ctm(study.sheet("a.ctm", "<ANNOTATION_DOCUMENT>", *slots))
    assert str(refusal.value).count("\n") < 3


def test_problems_of_different_kinds_stay_apart():
    problems = Problems()
    for name in "abcdefgh":
        problems.add(f"s.csv:{name}", f"{name} has no speaker. Add it to utt2spk.")
        problems.add(f"s.csv:{name}", f"/my data/{name}.wav is empty. Record it again.")
        problems.add(
            f"s.csv:{name}", f"{name}.wav holds nothing but digital zeros. Record it again."
        )
    with pytest.raises(UserError) as refusal:
        problems.raise_if_any()
    assert (
        str(refusal.value).count("(8 problems of this kind") == 3 and len(problems.messages) == 24
    )
