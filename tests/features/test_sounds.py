"""Pauses, bangs and recordings of other sounds, beside simulated speech."""

import numpy as np
import pytest
from helpers import RATE, pcm, tone
from scipy.signal import butter, lfilter, sosfilt

from earmark.config import Config, FrontEnd
from earmark.corpus.pcm import frame_powers, read_pcm, to_pcm, write_pcm
from earmark.corpus.utterance import Utterance
from earmark.features.mel import filter_energies, mel_banks
from earmark.features.pretrained.waveform import seconds_of_pause_cut, speech_samples
from earmark.features.sounds import SPEECH_ODDS, describe_doubts, heard, odds_of_speech
from earmark.features.spectrum import Filterbank
from earmark.simulate.corpus import simulate
from earmark.systems.base import Fitting
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source

ON = FrontEnd()
OFF = FrontEnd(longest_pause_ms=None, mute_sounds=False)


def noise(seconds):
    return np.random.default_rng(0).normal(size=round(seconds * RATE))


def bang():
    return 12000 * lfilter([0.4], [1, -0.9], noise(0.4)) * np.exp(-np.arange(6400) / 1100)


def tune():
    fading = np.exp(-np.arange(RATE // 4) / 1500)
    notes = (523, 659, 784, 1047, 784, 659)
    return np.concatenate([fading * (tone(f, 0.25) + tone(2 * f, 0.25, level=0.1)) for f in notes])


def with_inside(speech, added):
    """At the quietest moment of the middle third."""
    third = len(speech) // 3
    at = third + frame_powers(speech[third : 2 * third]).argmin() * 320 + 160
    return to_pcm(np.concatenate([speech[:at], added, speech[at:]])), at / RATE


def dataset(pcms, config):
    utterances = [Utterance(str(n), str(n), "", "", len(each)) for n, each in enumerate(pcms)]
    ratings = {u.id: n % 4.0 for n, u in enumerate(utterances)}
    return Dataset(utterances, Source(config, lambda u: pcms[int(u.id)]), ratings)


@pytest.fixture(scope="module")
def sentences(tiny_sheet):
    return [read_pcm(path) for path in sorted(tiny_sheet.parent.rglob("*.wav"))]


def test_both_kinds_of_simulated_speech_pass_whole_and_nearly_all_by_telephone(sentences, tmp_path):
    simulate("intelligibility", tmp_path, speakers=6, items=3)
    band = butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    both = [*sentences[::2], *map(read_pcm, tmp_path.rglob("*.wav"))]
    for speech in both:
        assert odds_of_speech(speech) > SPEECH_ODDS
        assert np.array_equal(heard(speech, ON)[0], heard(speech, OFF)[0])
    assert np.mean([odds_of_speech(to_pcm(sosfilt(band, x))) > SPEECH_ODDS for x in both]) > 0.9


def test_knocks_music_and_a_siren_are_not_speech():
    siren = np.sin(2 * np.pi * np.cumsum(900 + 300 * tone(2, 2, level=1)) / RATE) / 3
    for sound in (to_pcm(np.tile(bang(), 4)), pcm(tune()), pcm(siren), pcm(np.zeros(400))):
        assert odds_of_speech(sound) < SPEECH_ODDS


def test_doubts_are_counted_and_listed(sentences, tmp_path):
    utterances = []
    for name, samples in (("said", sentences[0]), ("ringtone", pcm(tune()))):
        with (path := tmp_path / f"{name}.wav").open("wb") as file:
            write_pcm(file, samples)
        utterances.append(Utterance(name, "a", name, "a", len(samples), path))
    assert "1 recording that" in describe_doubts(utterances, tmp_path / "doubts.txt")
    assert (tmp_path / "doubts.txt").read_text() == "ringtone\n"


@pytest.mark.parametrize("pause", [np.zeros(2 * RATE), 10 * noise(2)], ids=["zeros", "room"])
def test_a_pretrained_model_is_not_given_a_long_pause(sentences, pause):
    paused, _ = with_inside(sentences[0], pause)
    clean = len(speech_samples(sentences[0], ON))
    assert len(speech_samples(paused, ON)) == pytest.approx(clean, abs=0.2 * RATE)
    assert len(speech_samples(paused, OFF)) == pytest.approx(clean + 2 * RATE, abs=0.1 * RATE)
    assert seconds_of_pause_cut(paused, ON) == pytest.approx(2, abs=0.2)


def test_a_bang_is_not_heard_before_inside_or_after_the_speech(sentences):
    speech, event = sentences[0], np.pad(bang(), RATE // 4) + 10 * noise(0.9)
    clean = speech_samples(speech, ON)
    for banged in (np.r_[event, speech], with_inside(speech, event)[0], np.r_[speech, event]):
        found = speech_samples(to_pcm(banged), ON)
        assert len(found) == pytest.approx(len(clean), abs=0.2 * RATE)
        assert np.sum(found**2) == pytest.approx(np.sum(clean**2), rel=0.05)
        assert len(speech_samples(to_pcm(banged), OFF)) > len(clean) + 0.3 * RATE


@pytest.mark.parametrize("timing", [False, True])
def test_a_network_hears_a_pause_only_on_a_scale_of_timing(sentences, tmp_path, timing):
    config = Config(
        scale={"timing": timing}, front_end=ON, train={"epochs": 2}, blstm_attention={"cells": 16}
    )
    system = make_system("blstm_attention", config)
    system.fit(dataset(sentences[:8], config), Fitting(0, tmp_path))
    paused, at = with_inside(sentences[9], np.zeros(2 * RATE))
    data = dataset([sentences[9], paused], config)
    (clean, _), (starts, _) = (system.attention(data, u) for u in data.utterances)

    assert starts[[0, -1]] == pytest.approx(clean[[0, -1]] + [0, 2], abs=0.03)
    assert (abs(starts - at - 1) < 0.9).any() == timing
    assert timing or np.ptp(system.score(data).scores) < 0.02


@pytest.mark.parametrize("length", [100, 50000])
def test_the_checks_hear_through_the_same_filterbank_as_the_features(length):
    pcm = np.random.default_rng(0).integers(-999, 1999, length, np.int16)
    expected = Filterbank(400, mel_banks(40))(pcm).T
    assert np.allclose(filter_energies(pcm, 400, mel_banks(40)), expected, rtol=1e-3)
