"""The acoustic measures, on voices whose truth is known and against Praat."""

import sys

import numpy as np
import parselmouth
import pytest
import soxr
from helpers import RATE, read_rows, run
from parselmouth.praat import call
from scipy.signal import lfilter

from benchmarks.plain_praat import readings
from earmark.corpus.pcm import read_pcm
from earmark.features.acoustic import MEASURES, is_sustained, measure, named, pool
from earmark.simulate.corpus import simulate

AH, EE = (750, 1200, 2600, 3600), (300, 2300, 3000, 3800)
OF_PITCH = ("hnr", "jitter", "shimmer", "f0", "f0_sd", "h1_h2", "a1_p0", "a1_p1", "vlhr", "rate")


def resonance(hertz, width):
    radius = np.exp(-np.pi * width / RATE)
    return [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2]


def spoken(source, formants):
    for hertz in formants:
        source = lfilter([1], resonance(hertz, 60 + hertz / 20), source)
    return source / source.std()


def vowel(f0=120, jitter=0.0, shimmer=0.0, hnr=40, formants=AH, nasal_hz=None, seconds=1.2):
    """`jitter` and `shimmer` are the mean step between cycles, in percent."""
    random, length = np.random.default_rng(0), int(seconds * RATE)
    steps = random.normal(size=(2, int(seconds * f0))) * np.sqrt(np.pi) / 200
    times = np.cumsum(RATE / f0 * (1 + jitter * steps[0]))
    source = np.zeros(length + RATE)
    for time, size in zip(times, 1 + shimmer * steps[1], strict=True):
        near = np.arange(int(time) - 20, int(time) + 21)
        source[near] += size * np.sinc(0.9 * (near - time)) * np.exp(-(((near - time) / 9) ** 2))
    sound = spoken(lfilter([1, -1], [1, -1.9, 0.9025], source[:length]), formants)
    if nasal_hz:
        sound = lfilter(resonance(nasal_hz, 400), resonance(nasal_hz, 100), sound)
    noise = lfilter([1], [1, -0.8], random.normal(size=length))
    return as_pcm(sound / sound.std() + noise / noise.std() * 10 ** (-hnr / 20))


def as_pcm(sound):
    return np.rint(sound * 20000 / abs(sound).max()).astype(np.int16)


def values(pcm):
    return dict(zip((each.key for each in MEASURES), measure(pcm), strict=False))


@pytest.fixture(scope="module")
def sentences(tmp_path_factory):
    sheet = simulate("hypernasality", tmp_path_factory.mktemp("said") / "c", speakers=4, items=1)
    return [read_pcm(sheet.parent / row["audio"]) for row in read_rows(sheet)]


@pytest.mark.parametrize(
    "voice",
    [
        {"f0": 95, "jitter": 0.4, "shimmer": 2, "hnr": 30},
        {"f0": 210, "jitter": 1.5, "shimmer": 6, "hnr": 20},
        {"f0": 290, "jitter": 0.6, "shimmer": 4, "hnr": 12, "formants": EE},
    ],
)
def test_a_vowel_reads_as_in_praat(voice):
    ours, praat = values(pcm := vowel(**voice)), readings(pcm)
    assert ours["f0"] == pytest.approx(praat["f0"], abs=0.3)
    assert ours["f0_sd"] == pytest.approx(praat["f0_sd"], abs=0.03)
    assert ours["cpps"] == pytest.approx(praat["cpps"], abs=0.6)
    assert ours["hnr"] == pytest.approx(praat["hnr"], abs=1)
    assert ours["jitter"] == pytest.approx(praat["jitter"], rel=0.1)
    assert ours["shimmer"] == pytest.approx(praat["shimmer"], rel=0.1)


def test_simulated_sentences_read_as_in_praat(sentences):
    for pcm in sentences:
        loud = np.flatnonzero(abs(pcm) > abs(pcm).max() / 20)
        pcm = pcm[loud[0] : loud[-1]]
        ours, praat = values(pcm), readings(pcm)
        assert ours["f0"] == pytest.approx(praat["f0"], rel=0.02)
        assert ours["hnr"] == pytest.approx(praat["hnr"], abs=1.5)
        assert -0.5 < ours["cpps"] - praat["cpps"] < 3  # Praat counts the pauses too
        assert not is_sustained(measure(pcm))


def test_the_spectrums_balance_reads_as_in_praat():
    ours = values(pcm := vowel(f0=130, hnr=25))
    sound = parselmouth.Sound(pcm / 32768, RATE)
    energy, ltas = sound.to_spectrum().get_band_energy, call(sound, "To Ltas", 100)
    line = call(ltas, "Report spectral tilt", 100, 5000, "Logarithmic", "Least squares")
    decade = float(line.partition("Slope:")[2].split()[0])
    assert ours["tilt"] == pytest.approx(decade * np.log10(2), abs=0.8)
    for key, cut in (("vlhr", 600), ("lh_ratio", 4000)):
        ratio = 10 * np.log10(energy(60, cut) / energy(cut, 7000))
        assert ours[key] == pytest.approx(ratio, abs=0.5)
    first, second = (energy(hertz - 30, hertz + 30) for hertz in (130, 260))
    assert ours["h1_h2"] == pytest.approx(10 * np.log10(first / second), abs=0.5)


def test_what_was_put_into_a_voice_is_read_back():
    assert values(vowel(f0=137))["f0"] == pytest.approx(137, abs=0.2)
    assert values(vowel(f0=520))["f0"] == pytest.approx(520, abs=1)
    assert values(vowel(jitter=1))["jitter"] == pytest.approx(1, rel=0.2)
    assert values(vowel(shimmer=5))["shimmer"] == pytest.approx(5, rel=0.2)
    assert values(vowel(hnr=15))["hnr"] == pytest.approx(15, abs=1)


def test_a_nasal_peak_lowers_the_measure_of_its_own_vowel_and_the_other_is_missing():
    oral, nasal = values(vowel()), values(vowel(nasal_hz=250))
    assert nasal["a1_p0"] < oral["a1_p0"] - 6
    assert nasal["vlhr"] > oral["vlhr"] + 3
    assert np.isnan(oral["a1_p1"])
    oral, nasal = values(vowel(formants=EE)), values(vowel(formants=EE, nasal_hz=950))
    assert nasal["a1_p1"] < oral["a1_p1"] - 6
    assert np.isnan(oral["a1_p0"])


def test_rate_and_pauses_are_those_of_the_syllables_that_were_made():
    swell = np.hanning(RATE // 4) ** 0.5
    four = np.concatenate([vowel(formants=f, seconds=0.25) * swell for f in (AH, EE, AH, EE)])
    room = np.random.default_rng(0).normal(size=RATE) * 5
    found = named(measure(as_pcm(np.concatenate([room, four, room, four, room]))))
    assert found["duration"] == pytest.approx(3, abs=0.1)
    assert found["rate"] == pytest.approx(8 / 3, abs=0.15)
    assert found["pauses"] == pytest.approx(33, abs=3)
    assert found["jitter"] is None  # it means nothing in running speech


def test_gain_and_silence_change_nothing(sentences):
    hiss = np.rint(np.random.default_rng(0).normal(size=7777)).astype(np.int16)
    for pcm in (vowel(jitter=1, shimmer=3, hnr=20), as_pcm(sentences[0].astype(float))):
        plain = measure(pcm)
        np.testing.assert_array_equal(measure(np.pad(pcm, (1234, 99))), plain)
        for changed in (np.rint(pcm / 3).astype(np.int16), np.append(hiss, pcm)):
            assert measure(changed)[: len(MEASURES)] == pytest.approx(
                plain[: len(MEASURES)], rel=0.03, abs=0.1, nan_ok=True
            )


@pytest.mark.parametrize("formants", [AH, EE, (250,)])
def test_a_whisper_has_no_pitch_nor_anything_that_rests_on_one(formants):
    found = named(measure(as_pcm(spoken(np.random.default_rng(0).normal(size=2 * RATE), formants))))
    assert [found[key] for key in OF_PITCH] == [None] * len(OF_PITCH)
    assert found["voiced"] < 10


@pytest.mark.parametrize("gain", [1, 0.1])
def test_a_narrow_band_gives_the_pitch_but_not_the_spectrums_measures(gain):
    narrow = soxr.resample(soxr.resample(gain * vowel(hnr=20), RATE, 8000), 8000, RATE)
    found = named(measure(np.rint(narrow).astype(np.int16)))
    assert found["f0"] == 120
    assert not any(found[key] for key in ("cpps", "tilt", "lh_ratio", "h1_h2", "a1_p0", "vlhr"))


@pytest.mark.parametrize("samples", [[], [0] * 9000, [7] * 9000, [0, 900, -900] * 9])
def test_no_sound_gives_no_measures(samples):
    assert np.isnan(measure(np.array(samples, np.int16))).all()


def test_a_sitting_keeps_vowels_and_speech_apart(sentences):
    vowels = [measure(vowel(f0=100, seconds=3)), measure(vowel(f0=140, formants=EE, seconds=1))]
    speech = list(map(measure, sentences))
    pooled = pool(vowels + speech)
    assert pooled == pool(vowels) | pool(speech)
    assert pooled["vowel"]["f0"] == pytest.approx(110, abs=1)
    assert pooled["vowel"]["a1_p0"] == named(vowels[0])["a1_p0"]
    assert "rate" not in pooled["vowel"]
    assert "jitter" not in pooled["speech"]


def test_measuring_loads_nothing_heavy():
    program = (
        "import sys, numpy; from earmark.features.acoustic import measure;"
        "measure(numpy.arange(9000) % 100); print({'torch', 'numba'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", program).stdout == "set()\n"
