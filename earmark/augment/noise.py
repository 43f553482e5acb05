"""Loops of noise, each at an even level, from which a copy takes a stretch."""

from functools import cache
from pathlib import Path

import numpy as np

from earmark.corpus.pcm import frame_powers
from earmark.corpus.utterance import RATE
from earmark.errors import Problems, UserError
from earmark.store.stamps import files_under

SYNTHETIC = ("white", "speech")
_LOOP = 1 << 19  # samples: 33 s
_FRAME = RATE // 50
_LEVELLING_FRAMES = 15
_BANK_SECONDS = 1800
_AUDIO_ENDINGS = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".sph", ".aif", ".aiff")

# Our sketch of the long-term spectrum of speech: flat to 500 Hz, then down 9 dB an octave.
_SPEECH_HZ, _SPEECH_DB = (50, 125, 500, 8000), (-25, 0, 0, -36)


@cache
def noise_loop(source: str) -> np.ndarray:
    """`source` is white, speech, or the path of a bank that `recorded_bank` made."""
    if source not in SYNTHETIC:
        return np.load(source, mmap_mode="r")
    white = np.random.default_rng(SYNTHETIC.index(source)).standard_normal(_LOOP, np.float32)
    if source == "white":
        return white
    octaves = np.log2(np.fft.rfftfreq(_LOOP, 1 / RATE).clip(1))
    gains = 10 ** (np.interp(octaves, np.log2(_SPEECH_HZ), _SPEECH_DB) / 20)
    return np.fft.irfft(np.fft.rfft(white) * gains).astype(np.float32)


def add_noise(samples: np.ndarray, loop: np.ndarray, position: float, snr_db: float) -> np.ndarray:
    """As in Kaldi and lhotse, both powers are means over the whole utterance."""
    start = int(position * len(loop))
    noise = loop[start : start + len(samples)]
    if len(noise) < len(samples):
        noise = loop.take(np.arange(start, start + len(samples)), mode="wrap")
    gain = np.sqrt(np.dot(samples, samples) / np.dot(noise, noise) / 10 ** (snr_db / 10))
    return samples + np.float32(gain) * noise


def noise_files(folder: Path) -> list[Path]:
    files = [path for path in files_under(folder) if path.suffix.lower() in _AUDIO_ENDINGS]
    if not (files := [path for path in files if not path.name.startswith(".")]):
        raise UserError(f"{folder} holds no recordings of noise. Correct the config.")
    return files


def recorded_bank(files: list[Path]) -> np.ndarray:
    """The recordings end to end, without their silences and levelled, so that an SNR holds."""
    from earmark.corpus.audio import decode

    problems, pieces = Problems(), []
    frames_each = max(_BANK_SECONDS // len(files), 1) * RATE // _FRAME
    for path in files:
        try:
            channels = decode(path).channels
        except UserError as error:
            problems.messages.append(str(error))
            continue
        samples = channels[channels.var(axis=1).argmax()]
        powers = frame_powers(samples, _FRAME)
        if len(samples) < 5 * _FRAME or powers.max() < 1e-12:
            problems.add(path, "is silent, or shorter than 0.1 s. Remove it from the noise folder.")
            continue
        typical = np.median(powers[powers > powers.max() * 1e-6])
        audible = np.flatnonzero(powers > typical / 30)[:frames_each]
        frames = samples[: len(powers) * _FRAME].reshape(-1, _FRAME)[audible]
        pieces.append(_levelled((frames - frames.mean()).ravel(), powers[audible]))
    problems.raise_if_any()
    return np.concatenate(pieces)


def _levelled(samples: np.ndarray, powers: np.ndarray) -> np.ndarray:
    padded = np.pad(powers, _LEVELLING_FRAMES // 2, mode="edge")
    smooth = np.convolve(padded, np.ones(_LEVELLING_FRAMES) / _LEVELLING_FRAMES, mode="valid")
    gains = np.interp(np.arange(len(samples)) / _FRAME - 0.5, np.arange(len(powers)), smooth**-0.5)
    return (samples * gains).astype(np.float32)
