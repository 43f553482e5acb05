"""What each phone sounds like."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from earmark.phonetics.tables import read_table

_PLAIN_TUBE = np.array([500.0, 1500.0, 2500.0])
_LEVELS = ("voice", "bar", "hiss", "burst", "breath")
_NUMBERS = ("ms", "pull", "release", "nasal", "decay_ms", "peak", "width")


@dataclass(frozen=True)
class Sound:
    """A row of sounds.tsv, which explains the fields. Levels are amplitudes here, not dB."""

    formants: np.ndarray
    glide: np.ndarray
    ms: float
    pull: float
    release: float
    nasal: float
    voice: float
    bar: float
    hiss: float
    burst: float
    decay_ms: float
    breath: float
    peak: float
    width: float

    def centred(self, share: float) -> "Sound":
        """With formants moved `share` of the way to those of a plain tube."""
        return replace(
            self,
            formants=self.formants + share * (_PLAIN_TUBE - self.formants),
            glide=self.glide + share * (_PLAIN_TUBE - self.glide),
        )


@cache
def sounds_of(language: str) -> dict[str, Sound]:
    return {
        row["phone"]: Sound(
            formants=np.array(row["formants"].split(), float),
            glide=np.array((row["glide"] or row["formants"]).split(), float),
            **{name: float(row[name]) for name in _NUMBERS},
            **{name: 10 ** (float(row[name] or "-inf") / 20) for name in _LEVELS},
        )
        for row in read_table(Path(__file__).with_name("sounds.tsv"))
        if language in row["languages"].split()
    }
