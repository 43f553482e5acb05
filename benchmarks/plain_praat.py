"""Praat's readings of the acoustic measures, for acoustic.py and the tests. Praat is GPL."""

import numpy as np
import parselmouth
from parselmouth.praat import call

from earmark.corpus.utterance import RATE

_CYCLES = (0, 0, 0.0001, 0.02, 1.3)  # all the time; the shortest and longest period; their ratio


def readings(pcm: np.ndarray) -> dict[str, float]:
    """With the settings that voice clinics use, by the keys of our measures."""
    sound = parselmouth.Sound(pcm / 32768, RATE)
    pitch = sound.to_pitch_ac(0.01, pitch_floor=60, pitch_ceiling=600)
    f0 = pitch.selected_array["frequency"]
    f0 = f0[f0 > 0] if f0.any() else np.array([np.nan])
    pulses = call([sound, pitch], "To PointProcess (cc)")
    likeness = sound.to_pitch_cc(0.01, pitch_floor=75, pitch_ceiling=600)
    report = call([sound, likeness, pulses], "Voice report", 0, 0, 75, 600, 1.3, 1.6, 0.03, 0.45)
    hnr = report.partition("Mean harmonics-to-noise ratio:")[2].split()[0]
    cepstra = call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    # This version of Praat reads a line "from 0.001 to 0" as one from 0, so the end is given.
    peak = (60, 330, 0.05, "Parabolic", 0.001, 0.05, "Straight", "Robust")
    return {
        "cpps": call(cepstra, "Get CPPS", False, 0.01, 0.001, *peak),
        "hnr": np.nan if "undefined" in hnr else float(hnr),
        "jitter": 100 * call(pulses, "Get jitter (local)", *_CYCLES),
        "shimmer": 100 * call([sound, pulses], "Get shimmer (local)", *_CYCLES, 1.6),
        "f0": np.median(f0),
        "f0_sd": np.std(12 * np.log2(f0)),
    }
