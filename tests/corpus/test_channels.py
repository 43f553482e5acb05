import numpy as np
import pytest
from helpers import RATE, pcm, plain_rows, prepared, tone, voice, write_sheet, write_wav
from scipy.signal import butter, lfilter, sosfilt

from earmark.corpus.audio import decode, from_array
from earmark.corpus.clips import cut_clip, describe_channels


@pytest.fixture(scope="module")
def speech(tiny_sheet):
    return [decode(path).channels[0] for path in sorted(tiny_sheet.parent.rglob("*.wav"))[::6]]


def contact(time):
    """Of the vocal folds: they close fast and open slowly, under a wandering baseline."""
    phase = np.cumsum(210 + 15 * np.sin(5 * time)) / RATE % 1
    return np.interp(phase, [0, 0.08, 0.3, 0.6, 1], [0, 1, 0.8, 0, 0]) - 0.4


def glottograph(x, time):
    loudness = np.convolve(abs(x), np.hanning(801), "same")
    return contact(time) * np.minimum(loudness / loudness.mean(), 1) + 0.3 * np.sin(2 * time)


OTHERS = {
    "electroglottograph": glottograph,
    "its derivative": lambda x, time: np.gradient(glottograph(x, time)),
    "accelerometer": lambda x, time: sosfilt(butter(2, 400, fs=RATE, output="sos"), x),
    "nasal probe": lambda x, time: lfilter([1], [1, -1.94, 0.95], x),
    "clicks": lambda x, time: 1.0 * (time % 0.5 < 0.001),
    "beeps": lambda x, time: np.sign(np.sin(2763 * time)) * (time % 1 < 0.3),
}


def beside(microphone, other):
    other = other / abs(other).max() + np.random.default_rng(0).normal(0, 0.001, len(other))
    return np.stack([0.1 * microphone / abs(microphone).max(), 0.9 * other])


@pytest.mark.parametrize("name", OTHERS)
def test_the_microphone_is_read_beside_a_louder_sensor(speech, name):
    for x in speech:
        stereo = beside(x, OTHERS[name](x, np.arange(len(x)) / RATE))
        for channel, order in enumerate([stereo, stereo[::-1]]):
            samples, quality = cut_clip(from_array(order, RATE))
            assert quality.channel == channel and np.corrcoef(samples, x)[0, 1] > 0.999


def test_the_microphone_is_read_in_a_sustained_vowel():
    source = contact(np.arange(2 * RATE) / RATE)
    vowel = np.gradient(source)
    for hertz in (800, 1300, 2800):
        vowel = lfilter([1], [1, -1.96 * np.cos(2 * np.pi * hertz / RATE), 0.96], vowel)
    assert cut_clip(from_array(beside(vowel, source)[::-1], RATE))[1].channel == 1


def test_only_the_named_channels_are_chosen_among(speech):
    four = np.stack([tone(50, level=0.01), 0.1 * speech[0][:RATE], speech[1][:RATE], tone(440)])
    assert cut_clip(from_array(four, RATE), channels=(0, 1))[1].channel == 1
    assert cut_clip(from_array(four, RATE), channels=(3,))[1].channel == 3


def test_the_channel_is_stored_and_counted(tmp_path):
    rows = plain_rows(tmp_path)
    assert describe_channels(prepared(write_sheet(tmp_path / "s.csv", rows))) == ""
    write_wav(tmp_path / "0.wav", np.column_stack([0 * voice(), voice()]))
    assert describe_channels(prepared(tmp_path / "s.csv")) == (
        "Channels, counted from 0: mono in 3 utterances, channel 1 of 2 in 1 utterance."
    )


@pytest.mark.parametrize("offset", [1638, -200])
def test_a_dc_offset_changes_nothing(speech, offset):
    x = pcm(0.3 * (speech[0] - speech[0].mean()))
    clean, quality = cut_clip(from_array(x, RATE))
    assert np.array_equal(clean, x)
    shifted, shifted_quality = cut_clip(from_array(x + offset, RATE))
    assert np.array_equal(shifted, x) and shifted_quality == quality

    # Silence at the ends stays silence, whether it came before the offset or after.
    for padded in (np.pad(x, 999) + offset, np.pad(x + offset, 999)):
        assert np.array_equal(cut_clip(from_array(padded, RATE))[0], np.pad(x, 999))
