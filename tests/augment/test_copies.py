from collections import Counter

import numpy as np
import pytest
from helpers import RATE, pcm, peak_hertz, tone, voice, write_wav
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.augment.copies import Renderer, draw_copies
from earmark.augment.noise import add_noise, recorded_bank
from earmark.config import Augment


def copies(samples, words=(), id="u"):
    return {c.name: c for c in draw_copies(Augment(), 0, id, len(samples), words, "")}


def snr(clean, noisy):
    clean, noisy = clean.astype(float), noisy.astype(float)
    speech = clean * (clean @ noisy) / (clean @ clean)  # a loud copy may have been turned down
    return 10 * np.log10(np.mean(speech**2) / np.mean((noisy - speech) ** 2))


def test_there_are_26_copies_that_depend_on_the_utterance():
    drawn = copies(voice(), [0, 5000, 6000, 9000])
    kinds = Counter(name.split("_")[0].rstrip("0123456789.") for name in drawn)
    assert kinds == {"noise": 6, "sp": 8, "wsp": 8, "vtlp": 4}
    assert drawn == copies(voice(), [0, 5000, 6000, 9000])
    assert drawn["wsp1"] != copies(voice(), [0, 5000, 6000, 9000], "v")["wsp1"]


@pytest.mark.parametrize("speed", [0.8, 0.9, 1.2])
def test_speed_divides_duration_and_multiplies_pitch(speed):
    samples = pcm(tone(1000))
    copy = Renderer(samples)(copies(samples)[f"sp{speed}"])
    assert len(copy) == round(RATE / speed)
    assert peak_hertz(copy) == pytest.approx(1000 * speed, abs=1)


@pytest.mark.parametrize("name", ["noise_white10", "noise_speech15", "noise_white20"])
@pytest.mark.parametrize("peak", [0.1, 0.99])
def test_noise_comes_at_the_asked_snr_without_clipping(name, peak):
    samples = pcm(voice(seconds=3) * peak / abs(voice(seconds=3)).max())
    noisy = Renderer(samples)(copies(samples)[name])
    assert snr(samples, noisy) == pytest.approx(int(name[-2:]), abs=0.2)
    assert (abs(noisy.astype(int)) >= 32760).sum() <= 1


def test_speech_shaped_noise_is_mostly_low_and_white_noise_is_not():
    samples = pcm(tone(7000))

    def low_share(name):
        power = abs(np.fft.rfft(Renderer(samples)(copies(samples)[name]) - samples)) ** 2
        return power[:1000].sum() / power.sum()

    assert low_share("noise_speech10") > 0.8 and low_share("noise_white10") < 0.15


def test_recorded_noise_that_is_short_and_partly_silent_holds_its_snr_throughout(tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.1, 44100)
    noise = write_wav(tmp_path / "n.wav", np.r_[hiss, np.zeros(88200), hiss / 3], 44100)
    clean = pcm(tone(440, seconds=8)).astype(np.float32)
    noisy = add_noise(clean, recorded_bank([noise]), 0.7, 15)
    parts = zip(np.split(clean, 16), np.split(noisy, 16), strict=True)
    assert [snr(*part) for part in parts] == pytest.approx([15] * 16, abs=1.5)


def test_each_word_has_its_own_speed_and_the_joins_do_not_click():
    samples, words = pcm(tone(500, seconds=2)), [1600, 12000, 12000, 20000, 24000, 30000]
    for name in ("wsp1", "wsp2", "wsp3"):
        copy = copies(samples, words)[name]
        rendered, edges = Renderer(samples)(copy), np.round(copy.follow(words)).astype(int)
        factors = np.diff(words)[::2] / np.diff(edges)[::2]
        pitches = [peak_hertz(rendered[a:b]) for a, b in edges.reshape(-1, 2)]
        assert pitches == pytest.approx(500 * factors, abs=3)
        assert np.diff(edges)[3] == 4000 and 1 not in factors  # the pause keeps its length
        steepest = 0.3 * 32767 * 2 * np.pi * 600 / RATE
        assert abs(np.diff(rendered.astype(int))).max() < 1.15 * steepest


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(400, 6000), st.lists(st.floats(0, 1), max_size=12))
def test_every_copy_is_as_long_as_it_says_and_keeps_its_words_in_order(length, places):
    words = sorted(round(place * length) for place in places[: len(places) // 2 * 2])
    samples = pcm(voice(seconds=length / RATE))
    render = Renderer(samples)
    for copy in copies(samples, words).values():
        total, followed = copy.num_samples(length), copy.follow(words)
        assert len(render(copy)) == total
        assert length / 1.2 - 7 <= total <= length / 0.8 + 7
        assert followed == sorted(followed) and all(0 <= at <= total for at in followed)
