"""The one loader, as `earmark score` and a corpus reader of one's own meet it."""

import os
import sys
import tempfile

import lhotse
import numpy as np
import pytest
from helpers import RATE, peak_hertz, run, tone, write_sheet, write_wav

from earmark.corpus.decoding import cut_clips
from earmark.corpus.loading import read_any, reader_for
from earmark.errors import Problems, UserError
from earmark.predict.inputs import Inputs


def listed(*inputs, **options):
    found = Inputs(**options)
    found.read(inputs)
    return found


def heard(found):
    """Each item's id, pitch and length in seconds."""
    assert not found.problems.messages
    clips = [next(cut_clips([item.entry]))[0] for item in found.items]
    return [
        (item.id, round(peak_hertz(pcm)), len(pcm) / RATE)
        for item, pcm in zip(found.items, clips, strict=True)
    ]


@pytest.fixture
def kaldi(tmp_path):
    write_wav(tmp_path / "long.wav", np.r_[tone(300), tone(400)])
    write_wav(tmp_path / "other.wav", tone(500))
    tables = {
        "wav.scp": "r1 long.wav\nr2 touch ran; cat other.wav |\n",
        "segments": "a r1 0 1\nb r1 1 2\nc r2 0 1\n",
        "utt2spk": "a Ada\nb Ada\nc Bo\n",
        "text": "a one\nb two words\n",
    }
    for name, content in tables.items():
        (tmp_path / name).write_text(content)
    return tmp_path


def test_scoring_reads_a_kaldi_directory_but_runs_no_pipe_unless_asked(kaldi):
    found = listed(kaldi, text="else")
    assert [(i.id, i.speaker, i.text) for i in found.items] == [
        ("a", "Ada", "one"),
        ("b", "Ada", "two words"),
    ]
    (message,) = found.problems.messages
    assert "wav.scp:2" in message and "--run-pipes" in message
    assert not (kaldi / "ran").exists()
    assert heard(listed(kaldi, run_pipes=True)) == [("a", 300, 1), ("b", 400, 1), ("c", 500, 1)]


def test_without_utt2spk_each_utterance_is_its_own_speaker(kaldi):
    (kaldi / "utt2spk").unlink()
    assert [i.speaker for i in listed(kaldi, run_pipes=True).items] == ["a", "b", "c"]


def test_linked_folders_are_followed_once_and_never_upwards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("visit/own/1.wav", "elsewhere/2.wav", "stranger/3.wav"):
        write_wav(tmp_path / name, tone(300))
    links = {"linked": "elsewhere", "linked_again": "elsewhere", "alias": "visit/own", "up": ""}
    for name, target in (links | {"0.wav": "visit/own/1.wav"}).items():
        (tmp_path / "visit" / name).symlink_to(tmp_path / target)
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "visit")
    found = listed("visit", "visit/own/1.wav")
    assert [item.id for item in found.items] == ["visit/linked/2.wav", "visit/own/1.wav"]
    assert "0.wav" in found.notes[0] and not found.problems.messages


@pytest.mark.parametrize("name", ["take.wav", "list.csv", "take", "cuts.jsonl"])
def test_a_fifo_is_named_and_never_opened(tmp_path, name):
    os.mkfifo(tmp_path / name)
    (message,) = listed(tmp_path / name).problems.messages
    assert name in message and "FIFO" in message
    with pytest.raises(UserError, match="FIFO"):
        read_any(tmp_path / name, Problems())


def test_a_sheet_needs_no_speakers_but_a_blank_one_is_not_guessed(tmp_path):
    rows = [{"audio": write_wav(tmp_path / f"{n}.wav", tone(300)).name} for n in range(2)]
    assert len({i.speaker for i in listed(write_sheet(tmp_path / "a.csv", rows)).items}) == 2
    found = listed(write_sheet(tmp_path / "b.csv", [rows[0] | {"speaker": "?"}, rows[1]]))
    assert [item.speaker for item in found.items] == ["?"]
    assert "b.csv:3: speaker is empty" in found.problems.messages[0]


def test_a_folder_of_audio_is_no_corpus_and_a_stray_json_no_manifest(tmp_path):
    write_wav(tmp_path / "a.wav", tone(300))
    (tmp_path / "shortcuts.json").write_text("{}")
    assert len(listed(tmp_path).items) == 1
    with pytest.raises(UserError, match="who speaks"):
        read_any(tmp_path, Problems())


def test_arrays_and_cuts_in_memory_touch_no_disk(tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", np.r_[tone(300, rate=8000), tone(400, rate=8000)], 8000)
    cut = lhotse.Recording.from_file(path).to_cut().move_to_memory()
    path.unlink()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pairs = [(tone(500, rate=44100), 44100), (8000, tone(600, rate=8000))]
    second = cut.truncate(offset=1, preserve_id=True)
    assert heard(listed(second, pairs)) == [("a", 400, 1), ("array 1", 500, 1), ("array 2", 600, 1)]
    assert not list(tmp_path.iterdir())
    assert "with its rate" in listed(tone(300)).problems.messages[0]


@pytest.fixture
def cuts(tmp_path):
    path = write_wav(tmp_path / "a.wav", np.r_[tone(300), tone(400)])
    recordings = lhotse.RecordingSet([lhotse.Recording.from_file(path)])
    supervisions = lhotse.SupervisionSet(
        [
            lhotse.SupervisionSegment("u0", "a", 0, 1.2, speaker="Ada", text="one"),
            lhotse.SupervisionSegment("u1", "a", 1, 1, speaker="Ada", text="two"),
        ]
    )
    recordings.to_file(tmp_path / "recordings_dev.jsonl.gz")
    supervisions.to_file(tmp_path / "supervisions_dev.jsonl")
    return lhotse.CutSet.from_manifests(recordings, supervisions)


def test_each_supervision_is_one_item_however_the_cuts_are_given(cuts, tmp_path):
    trimmed = cuts.trim_to_supervisions().to_eager()  # each keeps the other, which overlaps it
    trimmed.to_file(tmp_path / "cuts.jsonl.gz")
    names = ("", "cuts.jsonl.gz", "supervisions_dev.jsonl", "recordings_dev.jsonl.gz")
    for inputs in ([cuts], [trimmed], trimmed, *([tmp_path / name] for name in names)):
        found = listed(*inputs)
        assert heard(found) == [("u0", 300, 1.2), ("u1", 400, 1)]
        assert [(item.speaker, item.text) for item in found.items] == [
            ("Ada", "one"),
            ("Ada", "two"),
        ]


def test_a_changed_cut_is_scored_as_it_sounds_but_is_no_corpus(cuts):
    (whole,) = cuts
    (item,) = listed(part := whole.truncate(duration=0.5)).items
    assert (item.id, item.text, item.entry.end) == (part.id, "", 0.5)
    padded = whole.pad(duration=3, direction="left")
    assert heard(listed(padded)) == [("u0", 300, 1.2), ("u1", 400, 1)]
    read_any(whole.perturb_volume(2), problems := Problems())
    assert "augmented copy" in problems.messages[0]


def test_scoring_files_and_reading_a_prepared_corpus_import_no_lhotse(kaldi):
    program = (
        "import sys, earmark.augment.plain, earmark.corpus.datadir, earmark.corpus.data_tools\n"
        "from earmark.predict.inputs import Inputs\n"
        "Inputs().read(sys.argv[1:])\n"
        "print({'lhotse', 'torch'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", program, kaldi, kaldi / "long.wav").stdout == "set()\n"


def test_a_reader_of_ones_own_gives_rows_and_is_among_the_sources(tmp_path):
    reader = tmp_path / "reader.py"
    reader.write_text(
        "def read(corpus, problems):\n"
        "    for path in sorted(corpus.glob('*.wav')):\n"
        "        yield {'audio': path.name, 'Speaker': path.stem, 'score': 2, 'text': None}\n"
    )
    audio = write_wav(tmp_path / "Ada.wav", tone(300))
    listing = reader_for(f"{reader}:read")(tmp_path, Problems())
    assert [(row.audio, row.cells) for row in listing.rows] == [
        (audio, {"speaker": "Ada", "score": "2", "text": ""})
    ]
    assert listing.files == [reader]
    sheet = write_sheet(tmp_path / "s.csv", [{"audio": "Ada.wav", "speaker": "Ada"}])
    assert reader_for("earmark.corpus.sheets:read_sheet")(sheet, Problems()).rows[0].audio == audio
    for wrong in ("kaldi", f"{reader}:absent", "absent.py:read", "no.such:read", "os:sep"):
        with pytest.raises(UserError, match=r"format|no function"):
            reader_for(wrong)
