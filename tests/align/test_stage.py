import codecs

import numpy as np
import pytest
from helpers import plain_rows, prepared, read_rows, tone, voice, write_sheet, write_wav

from earmark.align import jobs, stage
from earmark.augment.plan import Plan
from earmark.augment.stage import augment
from earmark.config import Config
from earmark.corpus.ctm import read_ctm
from earmark.corpus.tables import read_table
from earmark.errors import UserError
from earmark.simulate.corpus import simulate


def align(folder, **settings):
    config, data, out = Config(folds=2, **settings), folder / "clean", folder / "ali"
    stage.begin(config, 1, data, out)
    jobs.train(config, data, out)
    jobs.align_shard(config, 1, 1, data, out)
    stage.merge(1, out)
    augment(config, data, out, folder / "aug")
    return read_ctm(out / "words.ctm"), read_table(out / "utt2method")


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    """Simulated speech with one wrong prompt, one missing, one too long, and one in odd type."""
    folder = tmp_path_factory.mktemp("align")
    rows = read_rows(simulate("hypernasality", folder, speakers=16, items=20, seed=5))
    rows[0]["text"] = "My uncle owns nine lemon farms"
    rows[1]["text"] = ""
    rows[2]["text"] = "extraordinary " * 40
    rows[3]["text"] = f"“{rows[3]['text'].upper()}”!"
    rows[4]["text"] += " zzyxq"
    prepared(write_sheet(folder / "edited.csv", rows))
    return folder, *align(folder)


def test_nine_in_ten_simulated_word_boundaries_are_within_30_ms(aligned):
    folder, words, _ = aligned
    truth = read_ctm(folder / "truth/words.ctm")
    errors = [
        np.subtract(found[:2], true[:2])
        for id in sorted(truth)[5:]
        for found, true in zip(words[id], truth[id], strict=True)
    ]
    assert (np.abs(errors) <= 0.0301).mean() >= 0.9


def test_speech_that_fits_no_prompt_stays_by_a_counted_fallback(aligned):
    folder, words, methods = aligned
    ids = sorted(methods)
    assert [methods[id] for id in ids[:4]] == ["dips", "dips", "dips", "hmm"]
    assert set(map(methods.get, ids[5:])) == {"hmm"}
    assert all(len(words[id]) >= 2 for id in ids[:3])
    assert len(read_table(folder / "aug/utt2spk")) == 27 * len(ids)
    assert read_table(folder / "ali/unknown_words.txt") == {"zzyxq": "1"}


def test_a_language_with_no_lexicon_aligns_by_letters(tmp_path, tiny_sheet):
    prepared(tiny_sheet, tmp_path / "clean")
    _, methods = align(tmp_path, language="xx")
    assert list(methods.values()).count("hmm") >= 34


@pytest.fixture
def segment(tmp_path):
    """Utterance `seg` runs from 5 to 7 s of long.wav, and its one word from 5.5 to 6.5 s."""
    write_wav(tmp_path / "long.wav", np.r_[voice(seconds=5), tone(500, 3)])
    rows = [row | {"utt": row["speaker"]} for row in plain_rows(tmp_path)]
    rows[0] |= {"audio": "long.wav", "utt": "seg", "start": 5, "end": 7}
    prepared(write_sheet(tmp_path / "s.csv", rows))
    return tmp_path


def textgrid(intervals):
    lines = [f'{start}\n{end}\n"{label}"' for start, end, label in intervals]
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n8\n<exists>\n1\n'
    return head + f'"IntervalTier"\n"words"\n0\n8\n{len(lines)}\n' + "\n".join(lines) + "\n"


def long_textgrid(intervals):
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 8\n'
    head += 'tiers? <exists>\nsize = 1\nitem []:\n item [1]:\n  class = "IntervalTier"\n'
    head += f'  name = "Words"\n  xmin = 0\n  xmax = 8\n  intervals: size = {len(intervals)}\n'
    return head + "".join(
        f'  intervals [{n}]:\n   xmin = {start}\n   xmax = {end}\n   text = "{label}"\n'
        for n, (start, end, label) in enumerate(intervals, start=1)
    )


WORDS = [(0, 1, "before"), (1, 5.5, ""), (5.5, 6.5, "été"), (6.5, 8, "")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ctm", "seg 1 0.5 1 été\n".encode()),
        ("a.ctm", "seg 1 5.5 1 été 0.98\n".encode()),
        ("a.ctm", "long A 0 1 before\nlong A 5.5 1 été\n".encode()),
        ("grids/long.TextGrid", textgrid(WORDS).encode()),
        ("grids/long.TextGrid", long_textgrid(WORDS).encode()),
        ("grids/long.TextGrid", codecs.BOM_UTF16_BE + long_textgrid(WORDS).encode("utf-16-be")),
    ],
    ids=range(6),
)
def test_the_right_word_is_stretched_however_it_is_timed(segment, name, content):
    (segment / name).parent.mkdir(exist_ok=True)
    (segment / name).write_bytes(content)
    words, methods = align(segment, align={"words": segment / name.split("/")[0]})
    (id,) = (id for id in methods if methods[id] == "given")
    assert [word[:3] for word in words[id]] == [(0.5, 1.5, "été")]
    assert Plan.read(segment / "aug").originals[id].words == [8000, 24000]
    assert sorted(methods.values()) == ["dips", "dips", "dips", "given"]


def test_a_small_overshoot_is_trimmed_and_the_rest_is_reported(segment, capsys):
    ctm = "b 1 0.5 0.52 late\nb 1 0.2 0 empty\nc 1 0 0.6 one\nc 1 0.3 0.6 two\nd 1 0.5 0.9 far\n"
    (segment / "a.ctm").write_text(ctm)
    words, methods = align(segment, align={"words": segment / "a.ctm"})
    (id,) = (id for id in methods if methods[id] == "given")
    assert [word[:3] for word in words[id]] == [(0.5, 1.0, "late")]
    said = capsys.readouterr().err
    assert all(part in said for part in ('ctm:2: "empty"', ':4: "two" overlaps', ':5: "far" runs'))


@pytest.mark.parametrize(("label", "given"), [("word", 1), ("a whole sentence", 0)])
def test_a_tier_named_for_its_speaker_is_used_if_it_holds_words(segment, capsys, label, given):
    (segment / "long.TextGrid").write_text(textgrid([(5.5, 6.5, label)]).replace("words", "Ada"))
    _, methods = align(segment, align={"words": segment / "long.TextGrid"})
    assert list(methods.values()).count("given") == given
    assert given or "several words" in capsys.readouterr().err


def test_a_ctm_for_another_corpus_is_refused(segment):
    (segment / "a.ctm").write_text("stranger 1 0 1 word\n")
    with pytest.raises(UserError, match="none of its ids"):
        align(segment, align={"words": segment / "a.ctm"})
