"""Stage 3 on a Kaldi directory that earmark never prepared."""

import kaldiio
import numpy as np
import pytest
from helpers import ROOT, peak_hertz, run, tone, write_wav

from earmark.augment.plan import Plan
from earmark.corpus.data_tools import validate
from earmark.errors import UserError


@pytest.fixture
def train(tmp_path):
    write_wav(tmp_path / "audio/long.flac", np.r_[tone(300, rate=8000), tone(400, rate=8000)], 8000)
    write_wav(tmp_path / "audio/short.wav", tone(500))
    tables = {
        "wav.scp": "r1 echo >> runs; cat audio/long.flac |\nr2\taudio/short.wav\n",
        "segments": "A#1 r1 0 1\nA#1-sp0.9 r1 1 2\nB/2 r2 0.5 -1\n",
        "utt2spk": "A#1\tA\nA#1-sp0.9 A\nB/2 B\n",
    }
    (folder := tmp_path / "data/train").mkdir(parents=True)
    for name, content in tables.items():
        (folder / name).write_text(content)
    return folder


def test_ids_are_kept_and_a_recording_is_decoded_once_for_its_segments(train, tmp_path):
    plan = Plan.read(train)
    heard = {id: (peak_hertz(plan.samples(id)), plan.text(id)) for id in sorted(plan.originals)}
    assert heard == {"A#1": (300, ""), "A#1-sp0.9": (400, ""), "B/2": (500, "")}
    assert (tmp_path / "runs").read_text() == "\n"
    names = {"wav.scp", "segments", "utt2spk", "long.flac", "short.wav"}
    assert {path.name for path in plan.sources()} == names


def test_make_feats_takes_it_as_kaldi_would(train, tmp_path):
    run(ROOT / "steps/make_feats.sh", "--nj", 1, "data/train", "data/mfcc", cwd=tmp_path)
    matrices = kaldiio.load_scp(str(tmp_path / "data/mfcc/feats.scp"))
    assert {id: len(matrices[id]) for id in matrices} == {"A#1": 99, "A#1-sp0.9": 99, "B/2": 49}
    assert "3 utterances" in validate(tmp_path / "data/mfcc", ["no-text"])


def test_missing_audio_and_warps_are_named_before_any_job_starts(train, tmp_path):
    (tmp_path / "audio/short.wav").unlink()
    (train / "spk2warp").write_text("A 1.1\nB 1\n")
    with pytest.raises(UserError, match=r"(?s)wav.scp:2: .*does not exist.*spk2warp"):
        Plan.read(train)
