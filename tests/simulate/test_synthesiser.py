from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

from earmark.simulate.script import Gesture, Segment
from earmark.simulate.sounds import sounds_of
from earmark.simulate.synthesiser import record
from earmark.simulate.voices import draw_voices

MAN = replace(
    draw_voices(np.zeros(1), children=False, seed=0)[0], pitch=100, tract=1.05, nose=1, snr_db=60
)


def say(phone, voice=MAN, **changes):
    """The middle of one second of a phone, which is followed by a vowel."""
    sounds = sounds_of("en")
    segments = [
        Segment(0, 40),
        Segment(40, 240, Gesture(phone, replace(sounds[phone], **changes)), 0),
        Segment(240, 260, Gesture("ʌ", sounds["ʌ"]), 0),
        Segment(260, 300),
    ]
    return record(segments, voice, np.random.default_rng(0))[4800:17600].astype(float)


def level(audio, low, high):
    frequency, power = welch(audio, 16000, nperseg=256)
    return 10 * np.log10(power[(low <= frequency) & (frequency <= high)].mean())


def peak(audio, low, high):
    frequency, power = welch(np.diff(audio), 16000, nperseg=160, nfft=1600)
    band = (low <= frequency) & (frequency <= high)
    return frequency[band][power[band].argmax()]


@pytest.mark.parametrize(("phone", "f1", "f2"), [("i", 290, 2250), ("æ", 690, 1680)])
def test_vowels_have_their_formants(phone, f1, f2):
    audio = say(phone)
    assert peak(audio, 200, 1000) == pytest.approx(f1, abs=60)
    assert peak(audio, 1300, 2350) == pytest.approx(f2, abs=60)


@pytest.mark.parametrize("pitch", [100, 260])
def test_a_voice_has_its_pitch(pitch):
    audio = say("ɑ", replace(MAN, pitch=pitch))[:1600]
    correlation = np.correlate(audio, audio, "full")[len(audio) - 1 :]
    assert 16000 / (40 + correlation[40:220].argmax()) == pytest.approx(pitch, rel=0.3)


def test_s_hisses_higher_than_sh():
    assert peak(say("s"), 0, 8000) > 5000 > 4000 > peak(say("ʃ"), 0, 8000) > 2500


def test_an_open_velum_adds_a_peak_near_1_khz_and_weakens_the_first_formant():
    def contrast(phone, band, reference):
        oral, nasal = (say(phone, nasal=coupling) for coupling in (0, 0.8))
        return (level(nasal, *band) - level(nasal, *reference)) - (
            level(oral, *band) - level(oral, *reference)
        )

    assert contrast("i", (900, 1100), (200, 400)) > 6
    assert contrast("æ", (600, 800), (200, 350)) < -3
