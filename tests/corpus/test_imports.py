"""Kaldi directories and lhotse manifests, in and out."""

import gzip

import lhotse
import numpy as np
import pytest
from helpers import (
    RATE,
    ROOT,
    peak_hertz,
    plain_rows,
    prepared,
    run,
    tone,
    voice,
    write_sheet,
    write_wav,
)

from earmark.corpus import data_tools
from earmark.corpus.datadir import read_corpus, read_stored_ratings
from earmark.corpus.decoding import cut_clips
from earmark.corpus.entries import read_entries
from earmark.corpus.loading import read_any
from earmark.corpus.pcm import read_pcm
from earmark.errors import Problems, UserError


@pytest.fixture
def kaldi(tmp_path):
    """data/train, with paths relative to the recipe, a pipe, segments and speaker scores."""
    write_wav(tmp_path / "audio/long.wav", np.r_[tone(300), tone(400), tone(500)])
    write_wav(tmp_path / "audio/other.flac", tone(600, rate=44100), 44100)
    tables = {
        "wav.scp": "r1 audio/long.wav\nr2\tcat audio/other.flac |\n",
        "segments": "p01-a r1 0 1\np02-a r1 1 2\np03-a r1 2 -1\np04-a r2 0 1.02\n",
        "utt2spk": "p01-a p01\np02-a p02\np03-a p03\np04-a p04\n",
        "spk2score": "p01 0\np02 1\np03 2\np04 3\n",
        "spk2age": "p01 7\n",
    }
    (folder := tmp_path / "data/train").mkdir(parents=True)
    for name, content in tables.items():
        (folder / name).write_text(content)
    return folder


def edit(folder, before, after):
    for path in folder.iterdir():
        path.write_text(path.read_text().replace(before, after))


def scores(corpus):
    return read_stored_ratings(corpus[0].audio.parents[1], "score").targets("score", corpus)


def test_a_kaldi_directory_keeps_its_ids_segments_and_scores(kaldi):
    corpus = prepared(kaldi)
    found = [
        (u.id, scores(corpus)[u.id], u.duration, peak_hertz(read_pcm(u.audio))) for u in corpus
    ]
    assert found == [(f"p0{n + 1}-a", n, 1, 300 + 100 * n) for n in range(4)]
    assert corpus[0].metadata == {"age": "7"}


@pytest.mark.parametrize("command", ["exit 3", "head -c 9000 audio/long.wav; exit 3"])
def test_a_failing_pipe_is_named_with_its_status(kaldi, command):
    edit(kaldi, "cat audio/other.flac", command)
    with pytest.raises(UserError, match=f"wav.scp:2: r2: `{command}` failed with status 3"):
        prepared(kaldi)


@pytest.mark.parametrize("copy", ["sp0.9-p01", "p01_sp1.1", "rev1-p01", "p01-noise"])
def test_a_speaker_beside_their_own_copy_is_refused(kaldi, copy):
    edit(kaldi, "p02", copy)
    with pytest.raises(UserError, match="augmented copies"):
        prepared(kaldi)


def test_one_stretch_under_two_speakers_is_refused(kaldi):
    edit(kaldi, "r1 1 2", "r1 0.01 1")
    with pytest.raises(UserError, match="leak across folds"):
        prepared(kaldi)


def test_a_score_for_nobody_is_not_dropped_quietly(kaldi):
    edit(kaldi, "p04 3", "p4 3")
    with pytest.raises(UserError, match="spk2score:4: p4 is not in utt2spk"):
        prepared(kaldi)


@pytest.mark.parametrize("as_cuts", [False, True])
def test_lhotse_manifests_are_imported(tmp_path, as_cuts):
    sides = [np.concatenate([tone(f, rate=8000) for f in range(300, 700, 100)]) for _ in "lr"]
    path = write_wav(tmp_path / "a.wav", np.column_stack([0.5 + 0 * sides[0], sides[1]]), 8000)
    recordings = lhotse.RecordingSet.from_recordings([lhotse.Recording.from_file(path)])
    supervisions = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(f"u{n}", "a", n, 1, 1, speaker=f"s{n}", custom={"score": n})
        for n in range(4)
    )
    (folder := tmp_path / "manifests").mkdir()
    if as_cuts:
        cuts = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions()
        cuts.to_file(folder / "cuts.jsonl.gz")
    else:
        recordings.to_file(folder / "recordings.jsonl.gz")
        supervisions.to_file(folder / "supervisions.jsonl")
    corpus = prepared(folder)
    found = [(u.id, scores(corpus)[u.id], peak_hertz(read_pcm(u.audio))) for u in corpus]
    assert found == [(f"u{n}", n, 300 + 100 * n) for n in range(4)]


@pytest.mark.parametrize("files", [[[0, 1, 2, 3]], [[0, 2], [1, 3]], [[0], [1], [2], [3]]])
def test_only_a_supervisions_own_channels_are_used(tmp_path, files):
    swell = np.sin(2 * np.pi * 2 * np.arange(RATE) / RATE) ** 2
    channels = np.array([0 * swell, 0.2 * swell * tone(400), swell * tone(900), 0 * swell])
    sources = [
        lhotse.AudioSource("file", held, write_wav(tmp_path / f"{n}.wav", channels[held].T).name)
        for n, held in enumerate(files)
    ]
    lhotse.RecordingSet([lhotse.Recording("r", sources, RATE, RATE, 1)]).to_file(
        tmp_path / "recordings.jsonl"
    )
    lhotse.SupervisionSet([lhotse.SupervisionSegment("u", "r", 0, 1, [0, 1], speaker="s")]).to_file(
        tmp_path / "supervisions.jsonl"
    )
    listing = read_any(tmp_path, Problems())
    (entry,) = read_entries(listing.rows, Problems())
    assert peak_hertz(next(cut_clips([entry]))[0]) == 400
    assert {tmp_path / f"{n}.wav" for n in range(min(len(files), 2))} <= {
        *listing.files,
        entry.audio,
    }


def test_a_damaged_entry_is_named_by_its_line(tmp_path):
    (tmp_path / "cuts.jsonl").write_text('{"type": "MonoCut", "id": "a"}\n{"id": "b"}\n')
    read_any(tmp_path, problems := Problems())
    assert [m.split(": ")[0][-7:] for m in problems.messages[:2]] == ["jsonl:1", "jsonl:2"]


def test_a_manifest_never_runs_a_command(tmp_path):
    prepared(write_sheet(tmp_path / "s.csv", plain_rows(tmp_path)))
    manifest = tmp_path / "clean/recordings.jsonl.gz"
    text = gzip.decompress(manifest.read_bytes()).replace(b'"file"', b'"command"')
    manifest.write_bytes(gzip.compress(text))
    (tmp_path / "clean/wav.scp").unlink()
    with pytest.raises(UserError, match="comes from a command"):
        prepared(tmp_path / "clean", tmp_path / "again")


def test_lhotse_loads_our_manifests_and_we_import_our_own_directory(tmp_path, tiny_sheet):
    corpus = prepared(tiny_sheet, tmp_path / "clean")
    recordings, supervisions = (
        lhotse.load_manifest(tmp_path / f"clean/{name}.jsonl.gz")
        for name in ("recordings", "supervisions")
    )
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert {s.id: s.custom["score"] for s in supervisions} == scores(corpus)

    again = prepared(tmp_path / "clean", tmp_path / "again")
    assert [(u.id, u.group, u.metadata, u.simulated) for u in again] == [
        (u.id, u.group, u.metadata, True) for u in corpus
    ]


def test_subsets_combine_into_the_whole(tmp_path, tiny_sheet):
    corpus = prepared(tiny_sheet, tmp_path / "clean")
    tools = ROOT / "utils"
    run(tools / "subset_data_dir.sh", "--first", "clean", 10, "a", cwd=tmp_path)
    run(tools / "subset_data_dir.sh", "--last", "clean", 26, "b", cwd=tmp_path)
    run(tools / "combine_data.sh", "both", "b", "a", cwd=tmp_path)
    assert "36 utterances" in run(tools / "validate_data_dir.sh", "both", cwd=tmp_path).stdout
    assert read_corpus(tmp_path / "both") == corpus
    assert (
        "also at" in run(tools / "combine_data.sh", "c", "a", "a", cwd=tmp_path, check=False).stderr
    )
    assert "9 utterances, 9 speakers" in data_tools.subset(
        tmp_path / "clean", tmp_path / "d", "per-spk", 1, None
    )


def test_validation_finds_disorder_and_gaps(tmp_path):
    prepared(write_sheet(tmp_path / "s.csv", plain_rows(tmp_path)))
    lines = (tmp_path / "clean/utt2dur").read_text().splitlines(keepends=True)
    (tmp_path / "clean/utt2dur").write_text("".join(lines[:0:-1]))
    with pytest.raises(UserError, match=r"(?s)utt2dur:2: c-2 is out of order.*lacks 1 line"):
        data_tools.validate(tmp_path / "clean")


def test_validation_takes_kaldis_options(kaldi):
    edit(kaldi, "p01-a p01", "p01-a p09")
    (kaldi / "spk2age").unlink()
    (kaldi / "spk2score").unlink()
    (kaldi / "spk2utt").write_text("p02 p02-a\np03 p03-a\np04  p04-a\np09 p01-a\n")
    (kaldi / "wav.scp").unlink()
    (kaldi / "cmvn.scp").write_text("".join(f"p0{n} cmvn.ark:1\n" for n in (2, 3, 4, 9)))
    options = ["--no-feats", "--no-text", "--no-wav", "--no-spk-sort"]
    assert "is valid" in run(ROOT / "utils/validate_data_dir.sh", *options, kaldi).stdout
    waivers = {option[2:] for option in options}
    for waiver in waivers:
        with pytest.raises(UserError, match=f"--{waiver}.$"):
            data_tools.validate(kaldi, waivers - {waiver})
    (kaldi / "text").write_text("".join(f"p0{n}-a bell\a\n" for n in (1, 2, 3, 4)))
    assert "is valid" in data_tools.validate(kaldi, {*waivers, "non-print"})
    with pytest.raises(UserError, match=r"text:1: has the control character"):
        data_tools.validate(kaldi, waivers)


def test_tables_keep_their_audio_and_groups_when_moved_and_joined(kaldi, tmp_path):
    (other := tmp_path / "other").mkdir()
    write_wav(other / "a.wav", tone(700))
    for name, line in {
        "wav.scp": "q-a a.wav",
        "utt2spk": "q-a q",
        "spk2group": "q control",
    }.items():
        (other / name).write_text(line + "\n")
    data_tools.combine([kaldi, other], joined := tmp_path / "far/away/from/here")
    corpus = prepared(joined)
    assert [peak_hertz(read_pcm(u.audio)) for u in corpus] == [300, 400, 500, 600, 700]
    assert [u.is_control for u in corpus] == [False] * 4 + [True]


def test_audio_that_is_already_16_bit_is_kept_exactly(tmp_path):
    corpus = prepared(write_sheet(tmp_path / "s.csv", plain_rows(tmp_path)))
    assert np.array_equal(read_pcm(corpus[0].audio), read_pcm(tmp_path / "0.wav"))
    assert corpus[0].num_samples == len(voice()) == RATE
