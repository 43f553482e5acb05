"""A small network that tells speech from other sounds. benchmarks/fit_detector.py fitted it."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from earmark.features.mel import filter_energies, mel_banks

WEIGHTS = Path(__file__).with_suffix(".safetensors")
MEL_BINS = 64
DILATIONS = (1, 2, 4, 8, 16)  # in steps of 20 ms, so that it hears 0.6 s to each side
_WINDOW, _BANKS = 400, mel_banks(MEL_BINS)
_FLOOR = 1e-7  # of the loudest frame's power


def mel_powers(pcm: np.ndarray) -> np.ndarray:
    """[frames, 1 + MEL_BINS]: the energy of each 10 ms frame, and then its bands."""
    return filter_energies(pcm, _WINDOW, _BANKS)


def network_inputs(bands: np.ndarray) -> np.ndarray:
    """[steps, 2 * MEL_BINS]: pairs of frames, in units that ignore gain."""
    logs = np.log(bands / (bands.sum(axis=1).max() + 1e-9) + _FLOOR) / 4 + 2.5
    return np.pad(logs, ((0, len(logs) % 2), (0, 0)), "edge").reshape(-1, 2 * MEL_BINS)


def speech_odds(bands: np.ndarray) -> np.ndarray:
    """The log odds that each frame is speech."""
    weights, reach = _weights(), sum(DILATIONS)

    def layer(name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    # Silence lies beyond the ends, so that silence before or after the sound changes nothing.
    padded = np.pad(bands, ((2 * reach, 2 * reach), (0, 0)))
    states = layer("first", network_inputs(padded)).clip(min=0)
    for number, step in enumerate(DILATIONS):
        before, now, after = states[: -2 * step], states[step:-step], states[2 * step :]
        states = now + layer(f"layers.{number}", np.hstack([before, now, after])).clip(min=0)
    return layer("last", states)[:, 0].repeat(2)[: len(bands)]


@cache
def _weights() -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}
