"""`earmark cut`, its TextGrids, and the way from sittings to a report and to scores."""

import pytest
from helpers import quick_config, read_rows, recipe, write_sheet, write_wav
from packing import Study

import earmark
from earmark.align.cutting.cutter import Cutter
from earmark.config import Config
from earmark.corpus.ctm import Token
from earmark.corpus.textgrids import read_textgrid, write_textgrid
from earmark.errors import UserError
from earmark.experiment.cutting import Options, cut
from earmark.experiment.prepare import prepare
from earmark.experiment.reporting import report
from earmark.store import provenance

TINY = "openai/whisper-tiny"
EAF = """<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><HEADER/><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="100"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="500"/>
<TIME_SLOT TIME_SLOT_ID="c" TIME_VALUE="2250"/></TIME_ORDER>
<TIER TIER_ID="A" PARTICIPANT="Therapist"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="1"
TIME_SLOT_REF1="a" TIME_SLOT_REF2="b"><ANNOTATION_VALUE>good day</ANNOTATION_VALUE>
</ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="turns"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="2" TIME_SLOT_REF1="b"
TIME_SLOT_REF2="c"><ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="B"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="3" ANNOTATION_REF="2">
<ANNOTATION_VALUE>good day</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""
EXPORTS = {
    "eaf": EAF,
    "txt": "SLP\t\t0.1\t0.5\t0.4\tgood day\nB\tAnn\t0.5\t2.25\t1.75\tgood day\n",
    "tsv": "B\t\t00:00:00.500\t500\t00:00:02.250\t2250\tGood day\nB\t\t3000\t3400\tum\n",
    "tab": "Begin Time - msec\tEnd Time - msec\tclinician\tB\n100\t500\tgood day\t\n"
    "500\t2250\t\tgood day\n",
}


def cut_to_rows(folder, *inputs, **options):
    options = Options(TINY, jobs=1, **options)
    lines, problems = cut(folder / "prompts.txt", inputs, folder / "out", Config(), options)
    problems.raise_if_any()
    return read_rows(folder / "out/corpus.csv"), "\n".join(lines)


def times(rows):
    return [(row["text"], float(row["start"]), float(row["end"])) for row in rows]


def test_a_corrected_textgrid_is_taken_back_and_never_overwritten(
    tmp_path, cast, whisper, monkeypatch
):
    (tmp_path / "prompts.txt").write_text("\n".join(cast.prompts))
    write_wav(tmp_path / "é 1.wav", cast.sitting((0, 0), (0, 1), (0, 3))[0])
    row = {"audio": "é 1.wav", "speaker": "007", "utt": "v", "note": "=1+1", "score": "-2"}
    sheet = write_sheet(tmp_path / "sittings.csv", [row])
    rows, said = cut_to_rows(tmp_path, sheet)
    assert list(rows[0]) == ["audio", "speaker", "text", "start", "end", "utt", "note", "score"]
    assert [(r["speaker"], r["utt"], r["note"], r["score"]) for r in rows] == [
        ("007", f"v-0{n}", " =1+1", "-2") for n in (1, 2, 3)
    ]
    assert f'did not find "{cast.prompts[2]}"' in said
    takes = read_textgrid(grid := tmp_path / "out/é 1.TextGrid")[0].tokens
    assert [(t.label, t.start, t.end) for t in takes] == times(rows)

    monkeypatch.setattr(Cutter, "_listen", None)  # nothing is heard twice
    assert cut_to_rows(tmp_path, sheet)[0] == rows
    with monkeypatch.context() as edit:  # unless the cutter has changed, even within a version
        edit.setattr(provenance, "code", lambda *packages: "edited")
        edit.setattr(Cutter, "cut_entries", lambda _, due, *rest: [UserError("due")] * len(due))
        with pytest.raises(UserError, match="due"):
            cut_to_rows(tmp_path, sheet)
    write_textgrid(grid, 9, {"takes": [Token(0.5, 2.125, cast.prompts[2].lower())]})
    corrected = grid.read_bytes()
    (tmp_path / "prompts.txt").write_text("\n".join(cast.prompts[::-1]))
    for _ in range(2):
        assert times(cut_to_rows(tmp_path, sheet)[0]) == [(cast.prompts[2], 0.5, 2.125)]
    write_wav(tmp_path / "é 1.wav", cast.sitting((1, 0))[0])
    with pytest.raises(UserError, match="corrected for another recording"):
        cut_to_rows(tmp_path, sheet)
    assert grid.read_bytes() == corrected


@pytest.fixture
def marked(tmp_path, cast):
    (tmp_path / "prompts.txt").write_text("Good day!\nGood night\n")
    return write_wav(tmp_path / "audio/ann.wav", cast.sitting((0, 0))[0])


@pytest.mark.parametrize("suffix", EXPORTS)
def test_elans_files_give_the_segments(tmp_path, marked, suffix):
    (path := tmp_path / f"ann.{suffix}").write_text(EXPORTS[suffix])
    rows, said = cut_to_rows(tmp_path, marked, segments=(path,))
    assert times(rows) == [("Good day!", 0.5, 2.25)]
    assert rows[0]["speaker"] == "ann"
    assert 'did not find "Good night"' in said


def test_a_textgrid_beside_the_audio_gives_them_and_two_speakers_tiers_need_a_choice(
    tmp_path, marked
):
    words = [Token(1, 1.5, "good"), Token(1.6, 2, "night")]
    write_textgrid(
        marked.with_suffix(".TextGrid"), 3, {"A": [Token(0, 1, "good night")], "B": words}
    )
    with pytest.raises(UserError, match='"A" and "B" each have prompts'):
        cut_to_rows(tmp_path, marked.parent)
    assert times(cut_to_rows(tmp_path, marked.parent, tier="B")[0]) == [("Good night", 1, 2)]


def test_a_users_own_sheet_is_not_overwritten(tmp_path, marked):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/corpus.csv").write_text("mine")
    with pytest.raises(UserError, match="not written by earmark"):
        cut_to_rows(tmp_path, marked)
    assert (tmp_path / "out/corpus.csv").read_text() == "mine"


def test_from_sittings_to_a_report_and_a_model_that_cuts(tmp_path, cast, whisper, monkeypatch):
    (prompts := tmp_path / "prompts.txt").write_text("\n".join(cast.prompts))
    rows = []
    for n, name in enumerate(cast.speakers[1:], start=1):
        own = next(row for row in cast.rows if row["speaker"] == name)
        turns = [(who, number) for number in range(4) for who in ["man"] * (n == 3) + [n]]
        audio = write_wav(tmp_path / f"{name}.wav", cast.sitting(*turns)[0])
        rows.append({"audio": audio, "speaker": name, "score": own["score_1"], "simulated": "yes"})
    both, (_, own_take) = cast.sitting(("man", 1), (0, 1))
    single = {"audio": write_wav(tmp_path / "single.wav", cast.sitting((0, 0))[0]), "speaker": "x"}
    sheet = write_sheet(
        tmp_path / "sittings.csv", [*rows, rows[0] | single | {"text": cast.prompts[0]}]
    )
    config = quick_config(tmp_path, f"encoder: {{model: {TINY}}}\naugment: {{enabled: false}}\n")
    options = "--corpus", sheet, "--prompts", prompts, "--config", config, "--stop-stage", 0
    said = recipe("hypernasality", "--dir", tmp_path / "run", *options).stdout
    assert "20 takes from 5 sittings" in said
    assert "21 simulated utterances, 6 speakers" in said
    data = tmp_path / "run/data"
    assert len(list(data.glob("cuts/*.TextGrid"))) == 5
    with monkeypatch.context() as patch:
        patch.setattr(Cutter, "_listen", None)  # nothing is heard twice
        prepare(
            Config(folds=2, encoder={"model": TINY}), "auto", sheet, data / "clean", str(prompts)
        )

    study = Study(
        tmp_path / "study",
        data / "cuts/corpus.csv",
        systems=["blstm_mean"],
        blstm_mean={"cells": 16},
    )
    report(study.config, study.data, study.exp)
    assert (study.exp / "report.html").is_file()
    model = earmark.load_model(study.pack("blstm_mean"))
    monkeypatch.setattr("earmark.predict.model.open_whisper", lambda config: whisper())
    whole = model.score(rows[2]["audio"], single["audio"])
    assert [speaker.items for speaker in whole.speakers] == [4, 1]
    alone = both[round(own_take[0] * 16000) - 1600 :]
    with_clinician, without = model.score(
        (both, 16000), (alone, 16000), text=cast.prompts[1]
    ).recordings
    assert with_clinician.score == pytest.approx(without.score, abs=0.05)
