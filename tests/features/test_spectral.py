import kaldi_native_fbank as knf
import numpy as np
import pytest
from helpers import RATE, pcm, tone
from torchaudio.compliance import kaldi

from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.features.mel import mel_banks
from earmark.features.spectral import Fbanks, Mfccs, add_deltas


@pytest.fixture(scope="module")
def speech(tiny_sheet):
    return read_pcm(min(tiny_sheet.parent.rglob("*.wav")))


def oracle(kind, samples):
    options = knf.MfccOptions() if kind is Mfccs else knf.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.frame_length_ms = 20 if kind is Mfccs else 25
    options.mel_opts.num_bins = 23 if kind is Mfccs else 40
    computer = (knf.OnlineMfcc if kind is Mfccs else knf.OnlineFbank)(options)
    computer.accept_waveform(RATE, samples.astype(np.float32))
    computer.input_finished()
    return np.array([computer.get_frame(t) for t in range(computer.num_frames_ready)])


@pytest.mark.parametrize("kind", [Mfccs, Fbanks])
@pytest.mark.parametrize("length", [400, 5280, 16000, None])
def test_features_equal_kaldis(speech, kind, length):
    samples = np.r_[speech, np.zeros(800, np.int16)][:length]
    found, expected = kind(Config()).extract(samples), oracle(kind, samples)
    assert found.shape == expected.shape
    assert abs(found - expected).max() < 1e-3


@pytest.mark.parametrize("warp", [0.9, 0.95, 1.0, 1.05, 1.1])
def test_warped_banks_equal_torchaudios(warp):
    expected, _ = kaldi.get_mel_banks(40, 512, RATE, 20, 0, 100, -500, warp)
    assert abs(mel_banks(40, warp) - expected.numpy()).max() < 1e-4


@pytest.mark.parametrize("warp", [0.9, 0.95, 1.05, 1.1])
def test_a_warped_tone_looks_like_one_at_that_multiple_of_its_pitch(warp):
    fbanks = Fbanks(Config())

    def centre(matrix):
        return np.average(np.arange(40), weights=np.exp(matrix[10]))

    warped = fbanks.extract_warped(pcm(tone(2000)), [warp])[0]
    assert centre(warped) == pytest.approx(centre(fbanks.extract(pcm(tone(2000 * warp)))), abs=0.05)


def test_deltas_of_a_parabola_and_at_kaldis_edges():
    time = np.arange(20, dtype=np.float32)
    found = add_deltas((time**2)[:, None])
    assert found[4:-4, 1] == pytest.approx(2 * time[4:-4], abs=1e-4)
    assert found[4:-4, 2] == pytest.approx(2, abs=1e-4)
    # By hand, with the first frame repeated: (1 + 2*4) / 10, and (-4*1 + 4 + 4*9 + 4*16) / 100.
    assert found[0, 1:] == pytest.approx([0.9, 1.0], abs=1e-5)


@pytest.mark.parametrize("kind", [Mfccs, Fbanks])
def test_what_models_see_ignores_gain_and_the_silence_at_the_ends(speech, kind):
    extractor = kind(Config())

    def seen(samples):
        return extractor.finish(extractor.extract(samples))

    room, zeros = np.tile(speech[:1600], 20), np.zeros(8000, np.int16)
    padded = np.r_[room[:8000], speech, room[:8000]]
    for changed in (padded / 10, np.r_[zeros, padded, zeros], np.r_[room, padded, room]):
        assert seen(changed) == pytest.approx(seen(padded), abs=2e-3)
    assert len(seen(padded)) < len(speech) / 160


@pytest.mark.parametrize("kind", [Mfccs, Fbanks])
def test_a_pause_that_a_low_gain_rounds_to_zeros_stays_the_same_pause(kind):
    extractor, word = kind(Config()), tone(500, 0.3, level=0.5) * 32768
    pause = np.random.default_rng(0).normal(0, 1, 8000)
    loud, quiet = (np.rint(np.r_[word, pause, word] * gain).astype(np.int16) for gain in (1, 0.1))
    assert not quiet[5000:12000].any()
    expected, found = (extractor.finish(extractor.extract(each)) for each in (loud, quiet))
    assert found.shape == expected.shape
    assert found[40:70] == pytest.approx(expected[40:70], abs=0.1)


def test_hiss_leaves_the_cepstra_of_loud_sound_as_kaldi_has_them():
    mfccs = Mfccs(Config())
    matrix = mfccs.extract(pcm(np.random.default_rng(0).normal(0, 0.1, 8000)))
    assert mfccs.finish(matrix)[:, 1:13] == pytest.approx(matrix[:, 1:], abs=1e-3)


def test_a_clip_shorter_than_a_window_still_gives_a_frame():
    mfccs = Mfccs(Config())
    frames = mfccs.finish(mfccs.extract(pcm(tone(500, 0.015))))
    assert frames.shape == (1, 39) and np.isfinite(frames).all()
