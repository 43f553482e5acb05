"""Speakers and their rooms: everything about a recording that is not the disorder."""

from dataclasses import dataclass

import numpy as np

from earmark.jobs.seeds import derive_seed


@dataclass(frozen=True)
class Voice:
    age: int
    sex: str
    pitch: float  # Hz
    tract: float  # formant frequencies against a man's
    nose: float  # nasal resonances against those that go with this tract
    bandwidth: float  # formant bandwidths against the usual ones
    open_quotient: float
    tilt: float  # the pole of a low-pass filter on the glottal source
    breathiness_db: float
    rate: float  # against the durations in sounds.tsv
    accent: int  # seeds this speaker's own version of each phone
    wait: float  # mean seconds of room noise at either end
    level_db: float  # speech RMS against full scale
    snr_db: float
    rumble: float  # the pole that colours the room noise
    echo_db: float  # reverberant against direct energy
    brightness: float  # the microphone's zero: positive lifts the treble


def draw_voices(severity: np.ndarray, *, children: bool, seed: int) -> list[Voice]:
    """One voice for each severity, with no trait that is correlated with severity."""
    rng = np.random.default_rng(derive_seed(seed, "voices"))

    def spread(low: float, high: float) -> np.ndarray:
        return _balanced(np.linspace(low, high, len(severity)), severity, rng)

    female = _balanced(np.arange(len(severity)) % 2, severity, rng) == 0
    if children:
        age = spread(5, 12)
        pitch, tract = 305 - 7 * age, 1.46 - 0.02 * age + 0.03 * female
    else:
        age = spread(40, 80)
        pitch, tract = np.where(female, 195, 115), np.where(female, 1.15, 1.0)
    traits = {
        "pitch": pitch * spread(0.85, 1.15),
        "tract": tract * spread(0.95, 1.05),
        "nose": spread(0.9, 1.1),
        "bandwidth": spread(0.85, 1.25),
        "open_quotient": spread(0.5, 0.75),
        "tilt": spread(0.0, 0.45),
        "breathiness_db": spread(-34, -22),
        "rate": spread(0.8, 1.15),
        "wait": spread(0.25, 0.4),
        "level_db": spread(-36, -24),
        "snr_db": spread(20, 36),
        "rumble": spread(0.7, 0.98),
        "echo_db": spread(-28, -16),
        "brightness": spread(-0.2, 0.4),
    }
    return [
        Voice(
            age=round(age[i]),
            sex="f" if female[i] else "m",
            accent=derive_seed(seed, "accent", i),
            **{name: float(values[i]) for name, values in traits.items()},
        )
        for i in range(len(severity))
    ]


def _balanced(values: np.ndarray, severity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The least correlated with severity of 100 shuffles.

    One plain shuffle among 38 speakers passes |r| = 0.25 one time in eight, and a model could then
    read the rating from the room.
    """
    shuffles = rng.permuted(np.tile(values, (100, 1)), axis=1)
    return shuffles[np.argmin(np.abs((shuffles * (severity - severity.mean())).sum(axis=1)))]
