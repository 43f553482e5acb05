"""Ratings as clinics keep them."""

import pytest
from helpers import plain_rows, prepared, write_sheet

from earmark.config import Config
from earmark.errors import UserError
from earmark.ratings.table import Rating, Ratings
from earmark.store.stamps import Freshness

TWO = [{"name": "severity", "high": 100}, {"name": "vocal strain", "high": 100}]
LABELS = ["normal", "mild", "moderate", "severe"]
LAYOUTS = {
    "wide": ["speaker,Severity_A,severity B,Vocal Strain", "s0,10,20,1", "s1,30,,2", "s2,50,70,3"],
    "rater first": [
        "speaker,rater1_severity,rater2_severity,score_vocal_strain",
        *["s0,10,20,1", "s1,30,NA,2", "s2,50,70,3"],
    ],
    "a row a rater": [
        "speaker,rater,severity,vocal_strain",
        *["s0,a,10,1", "s0,b,20,", "s1,a,30,2", "s2,a,50,3", "s2,b,70,3"],
    ],
    "a row a scale": [
        "speaker,scale,score_a,score_b",
        *["s0,Severity,10,20", "s1,Severity,30,", "s2,Severity,50,70"],
        *[f"s{n},CAPE-V vocal strain,{n + 1}," for n in range(3)],
    ],
    "long, with passes": [
        "audio,listener,scale,rating",
        *["0.wav,a,severity,5", "0.wav,A,severity,15", "0.wav,b,severity,20", "1,a,severity,30"],
        *["wav\\2.wav,b,severity,60", *[f"{n}.wav,a,vocal_strain,{n + 1}" for n in range(3)]],
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_targets(study, layout):
    rated = study.read(study.corpus(), study.sheet("r.csv", *LAYOUTS[layout]), scale=TWO)
    assert rated.means == {"severity": [15, 30, 60, None], "vocal strain": [1, 2, 3, None]}
    assert "In the corpus but not in r.csv (1): s3." in rated.lines
    assert not any(u.metadata for u in rated.utterances)


def test_the_corpus_sheet_may_be_long_itself(study):
    rows = [f"{n}.wav,s{n},{rater},{n + k},{n}0" for n in range(3) for k, rater in enumerate("ab")]
    rated = study.read(study.sheet("c.csv", "audio,speaker,rater,score,age", *rows))
    assert (rated.first, rated.raters) == ([0.5, 1.5, 2.5], ["a", "b"])
    assert rated.utterances[1].metadata == {"age": "10"}


def test_workbooks_shaped_like_pvqds(study):
    header = ["File", "Characteristics", "Average", "Standard deviation"]
    header += ["Rater1Time1", "Rater1time2", "Rater 2 Time 1", "Rater4Time1"]
    cape = [
        [
            id,
            f"CAPE-V {name}",
            0,
            0,
            value,
            value + 2,
            value + 3,
            value + 5 if id == "s1 " else None,
        ]
        for id, value in [("S0", 10), ("s1 ", 40), ("s2", 70), ("st3", 90)]
        for name in ("Severity", "Roughness", "Pitch")
    ]
    grbas = [[f"s{n}", "GRBAS Roughness", 1, 0, 1, 1, 1] for n in range(3)]
    ratings = study.book("r.xlsx", CAPE_V=[header, *cape], GRBAS=[header, *grbas])
    people = [["s0", 20, "N"], ["s1", 60, "MTD"], ["s2", 70], [], ["Mean", 50], [None, "20-70"]]
    demographics = study.book("d.xlsx", Sheet1=[["Participant ID ", "Age", "Diagnosis "], *people])
    settings = {
        "scale": [{"name": name, "high": 100} for name in ("severity", "roughness")],
        "columns": {"File": "speaker", "Participant ID": "speaker", "Characteristics": "scale"}
        | {"group": "Diagnosis"},  # the other way round
        "controls": "N",
    }
    rated = study.read(study.corpus(), ratings, demographics, **settings)
    assert rated.means == {"severity": [12, 43, 72, None], "roughness": [12, 43, 72, None]}
    assert rated.raters == ["1", "2", "4"]
    assert [u.group for u in rated.utterances] == ["control", "MTD", "", ""]
    assert rated.utterances[0].metadata == {"age": "20"}
    for said in ("left out (1): st3", "left out (1): Mean", "d.xlsx:7", "CAPE-V Pitch", "1 of 4"):
        assert said in rated.said
    settings["scale"].pop(0)
    assert study.read(study.corpus(), ratings, worksheet="cape-v", **settings).first[0] == 12
    with pytest.raises(UserError, match=r"GRBAS Roughness could each be .*`worksheet`"):
        study.read(study.corpus(), ratings, demographics, **settings)


@pytest.mark.parametrize(
    ("header", "grades"),
    [
        (
            "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,sex,"
            "demographics_complete,rater,grade,voice_complete",
            ["1", "2", "3", "4"],
        ),
        (
            "Record ID,Event Name,Repeat Instrument,Repeat Instance,Sex,Complete?,Rater,Grade,"
            "Complete?",
            ["Normal", "2 - Mild", "Moderate (3)", "SEVERE"],
        ),
    ],
)
def test_a_redcap_export(study, header, grades):
    corpus = study.corpus(speaker=[1, 1, 2], visit=["pre_arm_1", "post_arm_1", "pre_arm_1"])
    export = study.sheet(
        "redcap.csv",
        header,
        *["1,enrolment_arm_1,,,f,2,,,", "2,enrolment_arm_1,,,m,2,,,"],
        *[f"1,pre_arm_1,voice,1,,,ann,{grades[3]},2", f"1,pre_arm_1,voice,2,,,ben,{grades[2]},2"],
        *[f"1,post_arm_1,voice,1,,,ann,{grades[1]},2", f"2,pre_arm_1,voice,1,,,ben,{grades[0]},2"],
    )
    columns = dict(zip(header.split(",")[:2], ["speaker", "visit"], strict=True))
    scale = {"name": "grade", "low": 1, "labels": LABELS}
    rated = study.read(corpus, export, columns=columns, scale=scale)
    assert rated.first == [3.5, 2, 1]
    assert [u.metadata for u in rated.utterances] == [{"sex": "f"}] * 2 + [{"sex": "m"}]
    assert "not in" not in rated.said


def qualtrics(study, ids, questions, *responses):
    ids, questions = ["StartDate", "Status", "IPAddress", *ids], ["Start", "Type", "IP", *questions]
    imports = [f'"{{""ImportId"":""{id}""}}"' for id in ids]
    responses = [["2024-01-01", status, "x", *cells] for status, *cells in responses]
    rows = ("\t".join(map(str, row)) for row in (ids, questions, imports, *responses))
    return study.sheet("survey.tsv", *rows, encoding="utf-16")


def test_a_qualtrics_export_with_a_response_for_each_rating(study):
    answers = [(0, "a", f"s{n}", n) for n in range(3)] + [(0, "b", "s0", 1), (0, "b", "s1", -99)]
    questions = ["Your initials", "Sample", '"How severe\nis it?"']
    export = qualtrics(study, ["Q1", "Q2", "Q3"], questions, *answers, (1, "me", "s0", 4))
    columns = {"Q1": "rater", "Sample": "speaker", "How severe is it?": "score"}
    rated = study.read(study.corpus(), export, columns=columns, missing=-99)
    assert rated.first == [0.5, 1, 2, None]
    assert not any(u.metadata for u in rated.utterances)
    assert "Left out 1 response" in rated.said and "IPAddress" in rated.said


def test_a_qualtrics_export_with_a_column_for_each_recording(study):
    questions = [
        f"Rate the {what} - s{n}" for what in ("severity", "vocal strain") for n in range(3)
    ]
    ids = [f"Q{q}_{n}" for q in (1, 2) for n in (1, 2, 3)]
    answers = [("IP Address", 10, 30, 50, 1, 2, 3, 9), ("IP Address", 20, "", 70, 1, 2, 3, 9)]
    export = qualtrics(study, [*ids, "Q1_4"], [*questions, "Rate the severity - s9"], *answers)
    rated = study.read(study.corpus(), export, scale=TWO)
    assert rated.means == {"severity": [15, 30, 60, None], "vocal strain": [1, 2, 3, None]}
    assert rated.raters == ["1", "2"] and "s9" in rated.said


def test_words_and_phones_are_stored_but_are_no_targets(study):
    corpus = study.corpus(utt=["u", "v"], text=["two words", "one"])
    rows = ["utt,word,phone,score", "u,,,1", "u,2,,3", "u,2,1,4", "v,,,2"]
    rated = study.read(corpus, study.sheet("r.csv", *rows))
    assert rated.first == [1, 2]
    assert rated.ratings.rows[1:3] == [
        Rating("u 2", "word", "score", "score", 3),
        Rating("u 2 1", "phone", "score", "score", 4),
    ]
    for row, cause in [("u,0,,1", "from 1"), ("v,2,,1", "the prompt has 1")]:
        with pytest.raises(UserError, match=f"r.csv:6: .*{cause}"):
            study.read(corpus, study.sheet("r.csv", *rows, row))


def test_a_file_for_each_rater(study):
    sheets = [study.sheet(f"{who}.csv", "speaker,score", f"s0,{n}") for n, who in enumerate("ab")]
    rated = study.read(study.corpus(), *sheets, sheets[0])
    assert (rated.first[0], rated.raters) == (0.5, ["a", "b"])

    book = study.book("r.xlsx", **{t: [["speaker", "score"], ["s0", len(t)]] for t in ("ab", "c")})
    with pytest.raises(UserError, match="the worksheets ab and c rate the same speech"):
        study.read(study.corpus(), book)
    assert study.read(study.corpus(), book, raters=["ab", "c"]).first[0] == 1.5


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["id,score", "s0,1"], "no header row .*columns:"),
        (["speaker,score", "0,1", "1,2"], "none of its ids, such as 0 and 1, .*s0"),
        (["speaker,nasal", "s0,1"], "no rating of score, only .*nasal"),
        (["speaker,score", ",1", "s1,2"], ":2: has ratings, but no utt or speaker"),
        (["speaker,score", "s3,1"], ":2: s3 could be .*Add a visit"),
        (["speaker,visit,score", "s0,a,1", "s0,b,2"], ":3: rates s0 at b.*visit column"),
        (["speaker,when,score", "s0,a,1", "s0,b,2", "s1,a,1", "s1,b,3"], "another when"),
        (["utt,speaker,score", "0,s1,1"], "by s1 here, and by s0"),
        (["speaker,age,score", "s0,8,1"], 'age is "8" here, and "7" at .*corpus.csv:2'),
        (["speaker,score", "s0,mild"], ':2: score is "mild".*`labels`'),
        (["speaker,score", "s0,-1"], ":2: score is -1, outside.*`missing`"),
    ],
)
def test_a_sheet_that_does_not_join_plainly_is_refused(study, rows, cause):
    speakers, visits = ["s0", "s1", "s3", "s3"], ["", "", "a", "b"]
    corpus = study.corpus(speaker=speakers, visit=visits, age=[7] * 4)
    with pytest.raises(UserError, match=cause):
        study.read(corpus, study.sheet("r.csv", *rows))


def test_two_versions_of_a_rating_are_not_averaged(study):
    corpus, newer = (
        study.corpus(score=[1, 2]),
        study.sheet("r.csv", "speaker,score", "s0,1", "s1,3"),
    )
    with pytest.raises(UserError, match=r"r.csv:3: gives score 3, but .*corpus.csv:3 gives 2"):
        study.read(corpus, newer)
    assert study.read(corpus, newer, ignore_columns="corpus.csv:score").first == [1, 3]


@pytest.mark.parametrize(
    ("scale", "cause"),
    [
        ([{"name": "a b"}, {"name": "A_b"}], "two scales have one name"),
        ({"labels": ["mild", "Mild"]}, "different words"),
        ({"labels": LABELS, "high": 4, "ordinal": True}, "Set high: 3"),
    ],
)
def test_unsound_scales(scale, cause):
    with pytest.raises(ValueError, match=cause):
        Config(scale=scale)


def test_stage_0_stores_the_table_and_goes_stale_with_it(tmp_path, capsys):
    corpus = write_sheet(tmp_path / "s.csv", plain_rows(tmp_path))
    alone = prepared(corpus, tmp_path / "alone")
    rows = [{"speaker": s, "first": n / 2, "second": n % 2} for n, s in enumerate("abcd")]
    settings = {"scale": [{"name": "first"}, {"name": "second"}], "ignore_columns": "score"}
    settings |= {"ratings": write_sheet(tmp_path / "r.csv", rows), "folds": 2}
    assert [u.fold for u in prepared(corpus, **settings)] == [u.fold for u in alone]
    printed = capsys.readouterr().out
    assert all(w in printed for w in ("Scale second", "Controls:", "Channels:", "columns: score"))
    stored = Ratings.read(tmp_path / "clean/ratings.tsv")
    assert stored.rows[5] == Rating("b", "sitting", "second", "score", 1)

    def require(**changes):
        Freshness(Config(**settings | changes).settings()).require(tmp_path / "clean/stamp.json", 0)

    require()
    for change in ({"columns": {"a": "b"}}, {"missing": 9}, {"scale": {"name": "first"}}):
        with pytest.raises(UserError, match="--stage 0"):
            require(**change)
    write_sheet(tmp_path / "r.csv", rows[1:])
    with pytest.raises(UserError, match=r"r.csv changed"):
        require()

    again = prepared(tmp_path / "clean", tmp_path / "again", scale=settings["scale"])
    assert len(again) == 4 and Ratings.read(tmp_path / "again/ratings.tsv") == stored


def test_a_qualtrics_workbook_has_two_header_rows(study):
    rows = [["ResponseId", "Q1", "Q2"], ["Response ID", "Sample", "Rating"], ["R_1", "s0", 3]]
    rated = study.read(study.corpus(), study.book("q.xlsx", S=rows), columns={"Q1": "speaker"})
    assert rated.first[0] == 3 and "left out" not in rated.said


def test_columns_that_only_sound_like_ratings_stay_metadata(study):
    columns = {"score": [1, 2], "word": ["pa", "ta"], "rater": "ab", "nasality_type": ["x", "y"]}
    rated = study.read(study.corpus(**columns), scale={"name": "nasality"})
    assert rated.first == [1, 2]
    assert list(rated.utterances[0].metadata) == ["word", "rater", "nasality_type"]
    corpus = study.corpus(text=["pa", "ta"], heard_1=["pa", "ta"], PPD=[0, 0])
    assert study.read(corpus, scale={"name": "PPD"}, language="fr").first == [0, 0]


def test_a_row_of_totals_is_no_utterance(study):
    rated = study.read(study.sheet("c.csv", "audio,speaker,score", "a,a,1", "b,b,3", "Mean,,2"))
    assert rated.first == [1, 3] and "c.csv:4, a row of totals" in rated.said
