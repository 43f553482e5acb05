"""The kinds of feature. Stage 3 and `earmark score` both get theirs from here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from earmark.config import Config
from earmark.errors import UserError
from earmark.store.stamps import Stamp

PINNED_MODEL = "pinned_model"  # among the settings in the stamp of a pretrained kind


class Extractor(ABC):
    """Built from the config, as `Extractor(config)`."""

    @abstractmethod
    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        """What the ark holds for one utterance's 16 kHz int16 samples: a float32 matrix."""

    def extract_all(self, speech: Iterable[tuple[np.ndarray, str]]) -> Iterator[np.ndarray]:
        """`extract` for each pair of samples and text. A kind may read ahead, to work in bulk."""
        return (self.extract(pcm, text) for pcm, text in speech)

    def extract_warped(self, pcm: np.ndarray, warps: Sequence[float]) -> list[np.ndarray]:
        """VTLP copies, for kinds that have a filterbank to warp."""
        raise NotImplementedError

    def arithmetic(self) -> str:
        """Names the way of computing, if that depends on the machine and shows in the matrices."""
        return ""

    def finish(self, matrix: np.ndarray, shorten: bool = False) -> np.ndarray:
        """What a system sees. Training jobs call only this, so load models in `extract`.

        `shorten` asks a kind whose rows are frames to cut its long pauses short.
        """
        return matrix


@dataclass(frozen=True)
class Kind:
    extractor: str  # module:Class, imported when needed
    settings: tuple[str, ...]  # the config keys that change its matrices
    model: Callable[[Config], str | None] | None = None  # its pretrained model's name or folder
    has_copies: Callable[[Config], bool] = lambda config: True
    reads_text: bool = True
    anchors_itself: bool = True  # if not, its arks hold Kaldi's frames, from the first sample

    @property
    def pretrained(self) -> bool:
        """It may use a GPU, and has no VTLP."""
        return self.model is not None

    def sources(self, config: Config) -> list[Path]:
        """The user's own files that change its matrices."""
        if not (self.model and (name := self.model(config))):
            return []
        paths = [Path(name).expanduser(), config.lexicon]
        return [path for path in paths if path and path.exists()]


_MODEL_SETTINGS = ("front_end", "language", "lexicon")

KINDS = {
    "mfcc": Kind(
        "earmark.features.spectral:Mfccs", ("mfcc",), reads_text=False, anchors_itself=False
    ),
    "fbank": Kind(
        "earmark.features.spectral:Fbanks", ("fbank",), reads_text=False, anchors_itself=False
    ),
    "acoustic": Kind(
        "earmark.features.acoustic:Measures",
        ("front_end",),
        has_copies=lambda config: False,
        reads_text=False,
    ),
    "encoder": Kind(
        "earmark.features.pretrained.extractors:EncoderSummaries",
        ("encoder.model", "encoder.prompt", "encoder.copies", *_MODEL_SETTINGS),
        model=lambda config: config.encoder.model,
        has_copies=lambda config: config.encoder.copies,
    ),
    "rooms": Kind(
        "earmark.features.pretrained.in_rooms:InRooms",
        ("encoder.model", "encoder.prompt", "augment.rooms", *_MODEL_SETTINGS),
        model=lambda config: config.encoder.model,
        has_copies=lambda config: False,
    ),
    "gop": Kind(
        "earmark.features.pretrained.extractors:WordScores",
        ("gop.model", *_MODEL_SETTINGS),
        model=lambda config: config.gop.model,
        has_copies=lambda config: False,
    ),
}


def gop_kinds(config: Config) -> list[str]:
    """Where `gop` finds its words' scores: nowhere with HMMs, and in `encoder` if it has them."""
    if not config.gop.model:
        return []
    shared = config.gop.model == config.encoder.model and config.encoder.prompt
    return ["encoder" if shared else "gop"]


def with_pinned_model(config: Config, kind: str, stamp: Stamp) -> Config:
    """The config, with the very commit of the hub's model that made these features."""
    if PINNED_MODEL not in stamp.settings:
        return config
    section = KINDS[kind].settings[0].partition(".")[0]
    readers = [section, "gop"] if gop_kinds(config) == [section] else [section]
    model = {"model": stamp.settings[PINNED_MODEL]}
    return config.model_copy(
        update={name: getattr(config, name).model_copy(update=model) for name in readers}
    )


def kind_of(name: str) -> Kind:
    if name not in KINDS:
        raise UserError(f"There are no features called {name}. Use one of: {' '.join(KINDS)}.")
    return KINDS[name]


def make_extractor(name: str, config: Config) -> Extractor:
    return resolve_name(kind_of(name).extractor)(config)
