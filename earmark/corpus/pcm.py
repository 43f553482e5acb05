"""Our own audio: 16 kHz, mono, 16-bit."""

import wave
from pathlib import Path
from typing import BinaryIO

import numpy as np

from earmark.corpus.utterance import RATE

FULL_SCALE = 32768


def to_pcm(samples: np.ndarray) -> np.ndarray:
    """Round samples in the int16 range, turning all of them down if any would clip."""
    peak = max(float(samples.max()), -float(samples.min()) - 1)
    if peak > FULL_SCALE - 1:
        samples = samples * np.float32((FULL_SCALE - 2) / (peak + 1))
    return np.rint(samples).astype(np.int16)


def read_pcm(path: Path) -> np.ndarray:
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def write_pcm(file: BinaryIO, pcm: np.ndarray) -> None:
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE, len(pcm), "NONE", ""))
        writer.writeframes(pcm.tobytes())


def between_zeros(samples: np.ndarray) -> slice:
    """What is left without the digital silence at the ends. `np.trim_zeros` is far slower."""
    sounding = samples != 0
    return slice(int(sounding.argmax()), len(samples) - int(sounding[::-1].argmax()))


def frame_powers(samples: np.ndarray, size: int = RATE // 50) -> np.ndarray:
    """The variance of each whole frame of `size` samples, along the last axis."""
    size = min(size, samples.shape[-1])
    whole = samples[..., : samples.shape[-1] // size * size]
    return whole.reshape(*samples.shape[:-1], -1, size).var(axis=-1, dtype=np.float32)
