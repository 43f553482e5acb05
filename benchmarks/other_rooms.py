"""Rooms, noise, microphones and a telephone, made by other tools than earmark's training copies.

It needs `pip install pyroomacoustics`, and ffmpeg.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyroomacoustics
from scipy.signal import fftconvolve

from earmark.augment.noise import add_noise, noise_files, recorded_bank
from earmark.corpus.pcm import to_pcm
from earmark.corpus.utterance import RATE

Change = Callable[[np.ndarray], np.ndarray]


def reverberation(random: np.random.Generator) -> Change:
    """An office by the image method: 0.3 to 0.7 s to decay, and 0.3 to 1 m to the microphone."""
    size = random.uniform((3, 3, 2.4), (7, 5, 3.2))
    absorption, order = pyroomacoustics.inverse_sabine(random.uniform(0.3, 0.7), size)
    walls = pyroomacoustics.Material(absorption)
    room = pyroomacoustics.ShoeBox(size, RATE, materials=walls, max_order=min(order, 40))
    mouth, angle = size * random.uniform(0.4, 0.6, 3), random.uniform(0, 2 * np.pi)
    room.add_source(mouth)
    room.add_microphone(
        mouth + random.uniform(0.3, 1) * np.array([np.cos(angle), np.sin(angle), 0])
    )
    room.compute_rir()
    return lambda pcm: _levelled(fftconvolve(pcm, room.rir[0][0])[: len(pcm) + RATE // 4])


def noise(random: np.random.Generator, bank: np.ndarray) -> Change:
    position = random.random()
    return lambda pcm: _levelled(add_noise(pcm.astype(np.float32), bank, position, 20))


def microphone(random: np.random.Generator) -> Change:
    """A bass cut, two shelves and a presence peak, of up to 6 dB each."""
    bass, treble, peak = random.uniform(-6, 6, 3)
    filters = (
        f"volume=0.2,highpass={random.uniform(50, 150)},bass=g={bass}:f=250,treble=g={treble},"
        f"equalizer=f={random.uniform(1500, 5000)}:t=o:w=1:g={peak}"
    )
    return lambda pcm: _through(_levelled(pcm), ["-af", filters], ["-f", "f32le"], np.float32)


def telephone(random: np.random.Generator) -> Change:
    """300 to 3,400 Hz, at 8 kHz, through G.711."""
    band = "highpass=300,highpass=300,lowpass=3400,lowpass=3400,aresample=8000"

    def change(pcm: np.ndarray) -> np.ndarray:
        coded = _ffmpeg(_levelled(pcm).tobytes(), _PCM, ["-af", band, "-f", "mulaw"])
        return np.frombuffer(_ffmpeg(coded, ["-f", "mulaw", "-ar", "8000"], _PCM), np.int16)

    return change


def conditions(noises: Path) -> dict[str, Callable[[np.random.Generator], Change]]:
    """Each draws one room or device, in which all of a speaker's recordings are then made."""
    bank = recorded_bank(noise_files(noises))
    return {
        "reverberation": reverberation,
        "noise at 20 dB": lambda random: noise(random, bank),
        "microphone": microphone,
        "telephone": telephone,
    }


_PCM = ["-f", "s16le", "-ar", str(RATE)]


def _through(pcm: np.ndarray, filters: list[str], output: list[str], type: type) -> np.ndarray:
    return _levelled(np.frombuffer(_ffmpeg(pcm.tobytes(), _PCM, filters + output), type))


def _ffmpeg(content: bytes, before: list[str], after: list[str]) -> bytes:
    command = ["ffmpeg", "-v", "error", *before, "-i", "-", *after, "-"]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


def _levelled(samples: np.ndarray) -> np.ndarray:
    return to_pcm(samples * (16000 / abs(samples.astype(float)).max()))
