"""The kinds of feature. Stage 3 and `earmark score` both get theirs from here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from earmark.config import Config
from earmark.errors import UserError


class Extractor(ABC):
    """Built from the config, as `Extractor(config)`."""

    @abstractmethod
    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        """What the ark holds for one utterance's 16 kHz int16 samples: a float32 matrix."""

    def extract_warped(self, pcm: np.ndarray, warps: Sequence[float]) -> list[np.ndarray]:
        """VTLP copies, for kinds that have a filterbank to warp."""
        raise NotImplementedError

    def finish(self, matrix: np.ndarray) -> np.ndarray:
        """What a system sees. Training jobs call only this, so load models in `extract`."""
        return matrix


@dataclass(frozen=True)
class Kind:
    extractor: str  # module:Class, imported when needed
    settings: tuple[str, ...]  # the config keys that change its matrices
    pretrained: bool = False  # needs the extra and may use a GPU; has no VTLP
    compression: int | None = None  # kaldiio's method

    def has_copies(self, config: Config) -> bool:
        return not self.pretrained

    def sources(self, config: Config) -> list[Path]:
        """The user's own files that change its matrices, such as a model's folder."""
        return []


KINDS = {
    "mfcc": Kind("earmark.features.spectral:Mfccs", ("mfcc",)),
    "fbank": Kind("earmark.features.spectral:Fbanks", ("fbank",)),
}


def kind_of(name: str) -> Kind:
    if name not in KINDS:
        raise UserError(f"There are no features called {name}. Use one of: {' '.join(KINDS)}.")
    return KINDS[name]


def make_extractor(name: str, config: Config) -> Extractor:
    return resolve_name(kind_of(name).extractor)(config)
