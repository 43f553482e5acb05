import io

import kaldiio
import lhotse
import numpy as np
import pytest
import soundfile
from helpers import quick_config, recipe, run

import earmark.augment.transforms  # noqa: F401
from earmark.config import Config
from earmark.corpus.data_tools import validate
from earmark.corpus.tables import read_table
from earmark.features.spectral import Mfccs


@pytest.fixture(scope="module")
def data(tmp_path_factory, tiny_sheet):
    folder = tmp_path_factory.mktemp("JOB, été")
    options = ["--dir", folder, "--config", quick_config(folder), "--stop-stage", 3]
    recipe("hypernasality", "--corpus", tiny_sheet, *options)
    return folder / "data"


def test_the_directories_are_valid_and_hold_no_audio(data):
    assert "972 utterances, 9 speakers" in validate(data / "aug")
    assert "972 utterances, 9 speakers" in validate(data / "mfcc")
    assert not list((data / "aug").rglob("*.wav"))
    speakers = read_table(data / "aug/utt2spk")
    assert all(speakers[k] == speakers[v] for k, v in read_table(data / "aug/utt2uniq").items())


@pytest.mark.parametrize("copy", ["noise_speech10", "sp0.85", "wsp3", "vtlp1.1"])
def test_the_pipe_the_cut_and_the_ark_hold_the_same_copy(data, copy):
    key = f"{min(read_table(data / 'clean/wav.scp'))}-{copy}"
    entry = read_table(data / "aug/wav.scp")[key]
    if entry.endswith("|"):
        entry = io.BytesIO(run("sh", "-c", entry[:-1], text=False).stdout)
    samples = soundfile.read(entry, dtype="int16")[0]
    assert len(samples) / 16000 == float(read_table(data / "aug/utt2dur")[key])

    cut = lhotse.load_manifest(data / "aug/cuts.jsonl.gz")[key]
    assert np.array_equal(cut.load_audio()[0] * 32768, samples)
    part = cut.truncate(offset=0.5, duration=0.25)
    assert np.array_equal(part.load_audio()[0] * 32768, samples[8000:12000])
    assert cut.supervisions[0].alignment["word"][-1].end <= cut.duration

    warp = float(read_table(data / "aug/utt2warp")[key])
    stored = kaldiio.load_scp(str(data / "mfcc/feats.scp"))[key]
    assert np.array_equal(stored, Mfccs(Config()).extract_warped(samples, [warp])[0])
    assert warp == (1.1 if "vtlp" in copy else 1)
