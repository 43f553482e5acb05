"""What each column of a recording's row means, and how rows are shown and pooled."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

TASKS = {"vowel": "Sustained vowels", "speech": "Running speech"}

Values = dict[str, float | None]  # by key; None for what could not be measured


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    unit: str
    decimals: int
    explanation: str
    task: Literal["vowel", "speech", "both"] = "both"  # where it has a meaning


MEASURES = (
    Measure(
        "cpps",
        "Cepstral peak prominence (CPPS)",
        "dB",
        1,
        "How clearly the voice's harmonics stand out; it is lower in a breathy or hoarse voice.",
    ),
    Measure(
        "hnr",
        "Harmonics-to-noise ratio",
        "dB",
        1,
        "The regular part of the voice against its noise; it is lower in a hoarse voice.",
    ),
    Measure(
        "jitter",
        "Jitter",
        "%",
        2,
        "How much one cycle of the voice differs in length from the next; higher is less regular.",
        "vowel",
    ),
    Measure(
        "shimmer",
        "Shimmer",
        "%",
        1,
        "How much one cycle differs in strength from the next; higher is less regular.",
        "vowel",
    ),
    Measure(
        "f0",
        "Pitch (F0)",
        "Hz",
        0,
        "How many times a second the vocal folds vibrate, as the median over the voiced sound.",
    ),
    Measure(
        "f0_sd",
        "Pitch spread",
        "semitones",
        1,
        "The standard deviation of the pitch: unsteadiness in a vowel, and melody in speech.",
    ),
    Measure(
        "tilt",
        "Spectral tilt",
        "dB/octave",
        1,
        "How fast the sound weakens towards high frequencies; it is steeper in a soft voice.",
    ),
    Measure(
        "lh_ratio",
        "Low-to-high ratio",
        "dB",
        1,
        "The energy below 4 kHz against that above; breath noise lowers it.",
    ),
    Measure(
        "h1_h2",
        "H1-H2",
        "dB",
        1,
        "The first harmonic against the second; higher in a breathy voice, lower in a pressed one.",
    ),
    Measure(
        "voiced",
        "Voiced share",
        "%",
        0,
        "How much of the sound has a pitch; voice breaks and whispering lower it.",
    ),
    Measure(
        "duration",
        "Length",
        "s",
        1,
        "How long a vowel or an item lasted, from its first sound to its last.",
    ),
    Measure(
        "rate",
        "Speaking rate",
        "syllables/s",
        1,
        "Syllables a second, pauses included; counted from peaks of loudness, so some are missed.",
        "speech",
    ),
    Measure(
        "pauses",
        "Pauses",
        "%",
        0,
        "The share of the time within an item that is silence of a quarter of a second or more.",
        "speech",
    ),
    Measure(
        "a1_p0",
        "A1-P0",
        "dB",
        1,
        "In vowels like 'ah', the first formant against the low nasal peak; nasality lowers it.",
    ),
    Measure(
        "a1_p1",
        "A1-P1",
        "dB",
        1,
        "In vowels like 'ee', the first formant against the peak near 1 kHz; nasality lowers it.",
    ),
    Measure(
        "vlhr",
        "Low tone to high tone ratio (VLHR)",
        "dB",
        1,
        "The voice's energy below 600 Hz against that above; nasality raises it in a given vowel.",
    ),
)

# These are never shown. They describe every recording, even a whispered or a narrow-band one.
_FURTHER = (
    *("shape_change", "shape_step"),  # dB: the spectrum's shape from its median, and in 30 ms
    *("core_cpp", "core_cpp_sd", "core_cpp_low", "core_cpp_high"),  # within the telephone's band
    *("periodicity", "periodicity_loud", "level_sd", "level_step", "f0_step"),
    *("hnr_sd", "hnr_high"),
    *(f"comb_{n}" for n in range(4)),
    *(f"band_{n}" for n in range(12)),
    *(f"band_sd_{n}" for n in range(12)),
)
COLUMNS = (*(each.key for each in MEASURES), *_FURTHER)
# A telephone takes away the lowest harmonics as well as the top.
NEEDS_WIDE_BAND = (
    *("cpps", "tilt", "lh_ratio", "h1_h2", "a1_p0", "a1_p1", "vlhr"),
    *(f"{kind}_{n}" for kind in ("band", "band_sd") for n in (0, 10, 11)),
)

_HELD_SECONDS, _HELD_SHAPE_DB = 1.0, 5.5


def is_sustained(row: np.ndarray) -> bool:
    """Whether this is a held vowel: a sound that keeps its spectrum for longer than a syllable."""
    values = dict(zip(COLUMNS, row.ravel(), strict=True))
    change = values["shape_change"] + values["shape_step"]
    return bool(values["duration"] >= _HELD_SECONDS and change < _HELD_SHAPE_DB)


def named(row: np.ndarray) -> Values:
    """Every measure of one recording, rounded. Those that do not suit its task are None."""
    (values,) = pool([row]).values()
    return {each.key: values.get(each.key) for each in MEASURES}


def pool(rows: Iterable[np.ndarray]) -> dict[str, Values]:
    """A sitting's measures, rounded, for each of the TASKS that it has.

    Each is a mean over the recordings that gave it. The longer count for more, so that a rate is
    all the syllables over all the time.
    """
    by_task: dict[str, list[np.ndarray]] = {task: [] for task in TASKS}
    for row in rows:
        by_task["vowel" if is_sustained(row) else "speech"].append(row.ravel())
    return {task: _means(np.array(own, float), task) for task, own in by_task.items() if own}


def _means(rows: np.ndarray, task: str) -> Values:
    seconds, means = rows[:, COLUMNS.index("duration")], Values()
    for each, column in zip(MEASURES, rows.T, strict=False):
        if each.task not in (task, "both"):
            continue
        means[each.key] = None
        if (known := np.isfinite(column)).any():
            weights = None if each.key == "duration" else seconds[known]
            mean = float(np.average(column[known], weights=weights))
            means[each.key] = round(mean, each.decimals) + 0.0  # never -0.0
    return means
