import numpy as np
import pytest
from scipy.signal import welch
from tiny_models import buzz

from earmark.augment.rooms import Room, in_room
from earmark.config import Config
from earmark.systems.catalog import feature_kinds


def recorded(pcm, **room):
    return Room(**room).record(pcm, np.random.default_rng(0)).astype(float)


def test_a_copy_depends_on_the_samples_and_its_number_alone():
    pcm = buzz(0.5)
    assert (
        in_room(pcm, 1).tobytes() == in_room(pcm.copy(), 1).tobytes() != in_room(pcm, 2).tobytes()
    )


def test_a_click_dies_away_in_the_rooms_time():
    heard = recorded(np.eye(1, 16000, dtype=np.int16)[0] * 9000, decay_s=0.6, direct_db=-20)
    near_1_khz = np.convolve(heard, np.hanning(65) * np.cos(np.arange(65) * np.pi / 8), "same")
    early, late = (np.mean(near_1_khz[n : n + 1600] ** 2) for n in (1600, 6400))
    assert 10 * np.log10(early / late) == pytest.approx(30, abs=4)


def test_noise_lies_as_far_below_the_speech_as_asked():
    tone = (9000 * np.sin(np.arange(32000) / 3)).astype(np.int16)
    heard = recorded(tone, snr_db=20)
    speech = tone * (heard @ tone) / np.sum(tone.astype(float) ** 2)
    assert 10 * np.log10(speech.var() / (heard - speech).var()) == pytest.approx(20, abs=0.5)


def test_a_telephone_keeps_its_band_alone():
    hiss = np.random.default_rng(1).normal(0, 3000, 32000).astype(np.int16)
    _, powers = welch(recorded(hiss, band_hz=(300, 3400)), 16000, nperseg=320)
    assert powers[20] > 30 * max(powers[1], powers[120:].max())


@pytest.mark.parametrize(
    ("augment", "kinds"),
    [({}, ["encoder", "rooms"]), ({"rooms": 0}, ["encoder"]), ({"enabled": False}, ["encoder"])],
)
def test_the_encoder_has_room_copies_unless_they_are_turned_off(augment, kinds):
    assert feature_kinds(Config(systems=["encoder"], augment=augment)) == kinds
