"""A prompt that was not said, from a rated corpus to `earmark score`."""

from helpers import read_rows, write_sheet
from packing import Study

import earmark
from earmark.simulate.corpus import simulate


def test_a_corpus_lists_and_keeps_a_wrong_prompt_and_scoring_refuses_it(tmp_path):
    sheet = simulate("hypernasality", tmp_path / "corpus", speakers=8, items=10)
    rows = read_rows(sheet)
    rows[0]["text"] = rows[1]["text"]
    write_sheet(sheet, rows)
    study = Study(tmp_path, sheet, systems=["gop"], hmm={"iterations": 6, "gaussians": 2})
    (listed,) = read_rows(study.exp / "other_words.tsv", "\t")
    assert (listed["speaker"], listed["text"]) == (rows[0]["speaker"], rows[0]["text"])
    assert len(read_rows(study.exp / "gop/predictions.tsv", "\t")) == len(rows)

    study.pack("gop")
    model, trusting = (earmark.load_model(study.exp / "model", each) for each in (False, True))
    refused = model.score(study.wavs[1], text=rows[2]["text"])
    assert not refused.recordings
    assert "other-words" in refused.errors[0]
    assert not model.score(study.wavs[1], text=rows[1]["text"]).errors
    assert not trusting.score(study.wavs[1], text=rows[2]["text"]).errors
