"""What a system is given: some speakers' utterances, and their features on request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.corpus.tables import invert, read_table
from earmark.corpus.utterance import Utterance
from earmark.features.arks import FeatureTable
from earmark.features.kinds import make_extractor


class Source:
    """Features straight from audio, as new speech needs. There are no copies."""

    def __init__(
        self, config: Config, audio: Callable[[Utterance], np.ndarray] | None = None
    ) -> None:
        self.audio = audio or (lambda utterance: read_pcm(utterance.audio))
        self.extractor = cache(lambda kind: make_extractor(kind, config))

    def matrix(self, kind: str, utterance: Utterance, version: int) -> np.ndarray:
        return self.extractor(kind).extract(self.audio(utterance), utterance.text)

    def lengths(self, kind: str, utterance: Utterance) -> list[int]:
        return [round(100 * utterance.duration)]


class ArkSource(Source):
    """Features from the arks that stage 3 left in `data`/<kind>."""

    def __init__(self, config: Config, data: Path) -> None:
        super().__init__(config)
        self._table = cache(lambda kind: FeatureTable(data / kind))
        self._versions = cache(lambda kind: invert(read_table(data / kind / "utt2uniq")))
        self._frames = cache(lambda kind: read_table(data / kind / "utt2num_frames"))

    def matrix(self, kind: str, utterance: Utterance, version: int) -> np.ndarray:
        key = self._keys(kind, utterance)[version] if version else utterance.id
        return self._table(kind)[key]

    def lengths(self, kind: str, utterance: Utterance) -> list[int]:
        return [int(self._frames(kind)[key]) for key in self._keys(kind, utterance)]

    def _keys(self, kind: str, utterance: Utterance) -> list[str]:
        return self._versions(kind)[utterance.id].split(" ")  # sorted, so the original is first


@dataclass(frozen=True)
class Dataset:
    utterances: list[Utterance]
    source: Source
    # For a stacked system: each member's predictions by utterance id, from models that never
    # heard that utterance's speaker or any test speaker.
    member_scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def features(self, kind: str, utterance: Utterance, version: int = 0) -> np.ndarray:
        """The finished matrix of the original, or with `version` from 1, of a copy."""
        return self.source.extractor(kind).finish(self.source.matrix(kind, utterance, version))

    def lengths(self, kind: str, utterance: Utterance) -> list[int]:
        """Frames in each version before trimming, the original first."""
        return self.source.lengths(kind, utterance)

    def audio(self, utterance: Utterance) -> np.ndarray:
        """16 kHz int16 samples."""
        return self.source.audio(utterance)

    @property
    def targets(self) -> np.ndarray:
        return np.array([u.score for u in self.utterances], dtype=float)

    def where(self, keep: Callable[[Utterance], object]) -> "Dataset":
        return replace(self, utterances=list(filter(keep, self.utterances)))

    def rated(self) -> "Dataset":
        return self.where(lambda utterance: utterance.ratings)

    def blind(self) -> "Dataset":
        """Without ratings or groups, so that no prediction can depend on them."""
        return replace(self, utterances=[replace(u, ratings={}, group="") for u in self.utterances])
