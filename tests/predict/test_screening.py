import numpy as np
import pytest
import soxr
from helpers import RATE, pcm, tone, write_wav
from scipy.signal import lfilter

from earmark.corpus.audio import Decoded, decode, from_array
from earmark.corpus.clips import cut_clip
from earmark.predict.inputs import Inputs, Log
from earmark.predict.screening import Usual, measure, sounds_like_a_child
from earmark.predict.takes import read_takes


def traits(samples, rate=RATE):
    return measure(*cut_clip(Decoded(samples[None].astype(np.float32), rate)))


def noise(size):
    return np.random.default_rng(0).normal(size=size)


@pytest.fixture(scope="module")
def speech(tiny_sheet):
    return [decode(path).channels[0] for path in sorted(tiny_sheet.parent.rglob("*.wav"))]


@pytest.fixture(scope="module")
def usual(speech):
    return Usual.of(map(traits, speech))


def test_steady_sounds_hold_no_speech(usual):
    rumble = 1e-3 * lfilter([1], [1, -0.99], noise(20 * RATE))
    knocked = 1e-3 * noise(3 * RATE)
    knocked[RATE : RATE + 200] *= 300
    dropout = np.r_[0.01 * noise(RATE), np.zeros(RATE // 2), 0.01 * noise(RATE)]
    for sound in (rumble, knocked, dropout, np.pad(0.01 * noise(RATE), 8123), tone(440)):
        assert usual.is_speechless(traits(sound))


def test_speech_at_0_db_is_kept_and_flagged(usual, speech):
    for x in speech[::6]:
        found = traits(x + x.std() * noise(len(x)))
        assert not usual.is_speechless(found)
        assert "noisy" in usual.flags(found)


def test_a_model_of_sustained_sounds_accepts_them():
    sustained = [traits(tone(hertz)) for hertz in (200, 300)]
    assert not Usual.of(sustained).is_speechless(traits(tone(250)))


def test_clipping_is_seen_after_resampling_and_turning_down(usual, speech):
    wide = soxr.resample(speech[0], RATE, 44100)
    limit = abs(wide).max() / 5
    assert "clipped" in usual.flags(traits(soxr.resample(wide.clip(-limit, limit), 44100, RATE)))


def test_only_audio_unlike_the_training_data_is_flagged(usual, speech):
    assert not [flag for x in speech for flag in usual.flags(traits(x))]
    telephone = traits(soxr.resample(soxr.resample(speech[0], RATE, 8000), 8000, RATE), 8000)
    assert "narrow-band" in usual.flags(telephone)
    assert not list(Usual.of([telephone]).flags(telephone))
    assert "long" in usual.flags(traits(np.concatenate(speech[:8])))


def test_a_dc_offset_raises_no_flag_at_any_rate(usual, speech):
    quiet = 0.1 * speech[0]
    wide = np.pad(soxr.resample(quiet, RATE, 44100) + 0.05, 44100)
    for samples, rate in [(quiet + 0.05, RATE), (wide, 44100)]:
        pcm, quality = cut_clip(from_array(samples, rate))
        assert not list(usual.flags(measure(pcm, quality)))
        assert abs(pcm.mean()) < 0.02 * pcm.std()
    assert not pcm[: RATE // 2].any()


def siren(hertz=900):
    """It swells and fades, so that it is not steady."""
    sweep = np.sin(2 * np.pi * np.cumsum(hertz + 300 * tone(2, 2, level=1)) / RATE)
    return sweep * tone(1, 2) ** 2


def test_another_sound_is_refused_and_the_speech_beside_it_is_read(usual, speech, tmp_path):
    inputs, errors = Inputs(), []
    inputs.read([write_wav(tmp_path / "a.wav", siren()), write_wav(tmp_path / "b.wav", speech[0])])
    assert [take.item for take in read_takes(inputs.items, usual, Log(errors))] == inputs.items[1:]
    assert len(errors) == 1
    assert "a.wav" in errors[0] and "does not sound like speech" in errors[0]


def test_a_model_accepts_what_it_was_trained_on_and_an_older_one_does_not_judge(usual):
    found = traits(siren())
    assert usual.is_another_sound(found)
    assert not Usual.of([found, traits(siren(800))]).is_another_sound(found)
    assert not Usual(**usual.model_dump(exclude={"lowest_speech_odds"})).is_another_sound(found)


@pytest.mark.parametrize(
    ("f0", "scale", "is_child"), [(260, 1.4, True), (260, 1.1, False), (120, 1.4, False)]
)
def test_a_child_has_both_a_high_pitch_and_high_formants(f0, scale, is_child):
    x = np.random.default_rng(0).normal(0, 0.002, RATE) + (np.arange(RATE) % (RATE // f0) == 0)
    x = lfilter([1], [1, -0.97], x)
    for hz in scale * np.arange(500, 5500, 1000):
        x = lfilter([1], [1, -2 * 0.98 * np.cos(2 * np.pi * hz / RATE), 0.98**2], x)
    assert sounds_like_a_child(pcm(x / abs(x).max() / 2), f0) == is_child
