"""What a system is given: some speakers' utterances, and their features on request."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.corpus.tables import invert, read_table
from earmark.corpus.utterance import Utterance
from earmark.features.arks import FeatureTable
from earmark.features.kinds import kind_of, make_extractor
from earmark.features.pretrained.waveform import seconds_of_pause_cut
from earmark.features.sounds import heard
from earmark.ratings.table import Targets, speaker_scores


class Source:
    """Features straight from audio, as new speech needs. There are no copies."""

    def __init__(
        self, config: Config, recorded: Callable[[Utterance], np.ndarray] | None = None
    ) -> None:
        self.recorded = recorded or (lambda utterance: read_pcm(utterance.audio))
        self.front_end = config.front_end
        self.extractor = cache(lambda kind: make_extractor(kind, config))

    def audio(self, utterance: Utterance) -> np.ndarray:
        return heard(self.recorded(utterance), self.front_end)[0]

    def matrices(self, kind: str, utterances: list[Utterance]) -> Iterator[np.ndarray]:
        samples = self.recorded if kind_of(kind).anchors_itself else self.audio
        return self.extractor(kind).extract_all((samples(u), u.text) for u in utterances)

    def matrix(self, kind: str, utterance: Utterance, version: int) -> np.ndarray:
        return next(self.matrices(kind, [utterance]))

    def lengths(self, kind: str, utterance: Utterance) -> list[int]:
        return [round(100 * utterance.duration)]

    def as_new(self) -> "Source":
        """The source that gives the very features which `earmark score` would compute."""
        return self


class ArkSource(Source):
    """Features from the arks that stage 3 left in `data`/<kind>."""

    def __init__(self, config: Config, data: Path) -> None:
        super().__init__(config)
        self._table = cache(lambda kind: FeatureTable(data / kind))
        self._versions = cache(lambda kind: invert(read_table(data / kind / "utt2uniq")))
        self._frames = cache(lambda kind: read_table(data / kind / "utt2num_frames"))
        self._as_new = False

    def matrices(self, kind: str, utterances: list[Utterance]) -> Iterator[np.ndarray]:
        if self._as_new and not kind_of(kind).anchors_itself:
            return super().matrices(kind, utterances)
        return (self._table(kind)[u.id] for u in utterances)

    def matrix(self, kind: str, utterance: Utterance, version: int) -> np.ndarray:
        if version:
            return self._table(kind)[self._keys(kind, utterance)[version]]
        return super().matrix(kind, utterance, 0)

    def lengths(self, kind: str, utterance: Utterance) -> list[int]:
        return [int(self._frames(kind)[key]) for key in self._keys(kind, utterance)]

    def as_new(self) -> Source:
        source = copy(self)
        source._as_new = True
        return source

    def _keys(self, kind: str, utterance: Utterance) -> list[str]:
        return self._versions(kind)[utterance.id].split(" ")  # sorted, so the original is first


@dataclass(frozen=True)
class Dataset:
    utterances: list[Utterance]
    source: Source
    ratings: Targets = field(default_factory=dict)
    # For a stacked system: each member's predictions by utterance id, from models that never
    # heard that utterance's speaker or any test speaker.
    member_scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # By utterance id, then by (word,) or (word, phone), counted from 1. The first scale has them.
    part_ratings: Mapping[str, Mapping[tuple[int, ...], float]] = field(default_factory=dict)
    other_ratings: Mapping[str, Targets] = field(default_factory=dict)  # by the other scales' names
    timed: bool = False  # frames keep their long pauses, for a scale that is about timing

    def features(self, kind: str, utterance: Utterance, version: int = 0) -> np.ndarray:
        """The finished matrix of the original, or with `version` from 1, of a copy."""
        return self._finish(kind, self.source.matrix(kind, utterance, version))

    def all_features(self, kind: str) -> Iterator[np.ndarray]:
        """Those of each original. A pretrained model works faster on many than on one."""
        return (self._finish(kind, each) for each in self.source.matrices(kind, self.utterances))

    def _finish(self, kind: str, matrix: np.ndarray) -> np.ndarray:
        return self.source.extractor(kind).finish(matrix, shorten=not self.timed)

    def pause_cut(self, utterance: Utterance) -> float:
        """The seconds of long pause that a pretrained model is not given."""
        return seconds_of_pause_cut(self.source.recorded(utterance), self.source.front_end)

    def lengths(self, kind: str, utterance: Utterance) -> list[int]:
        """Frames in each version before trimming, the original first."""
        return self.source.lengths(kind, utterance)

    def audio(self, utterance: Utterance) -> np.ndarray:
        """16 kHz int16 samples, which start where a frame should, with other sounds muted."""
        return self.source.audio(utterance)

    @property
    def targets(self) -> np.ndarray:
        return np.array([self.ratings.get(u.id, np.nan) for u in self.utterances])

    @property
    def speaker_scores(self) -> dict[str, float]:
        return speaker_scores(self.utterances, self.ratings)

    def where(self, keep: Callable[[Utterance], object]) -> "Dataset":
        kept = list(filter(keep, self.utterances))

        def own[Value](table: Mapping[str, Value]) -> dict[str, Value]:
            return {u.id: table[u.id] for u in kept if u.id in table}

        return replace(
            self,
            utterances=kept,
            ratings=own(self.ratings),
            part_ratings=own(self.part_ratings),
            other_ratings={name: own(each) for name, each in self.other_ratings.items()},
        )

    def rated(self) -> "Dataset":
        return self.where(lambda utterance: utterance.id in self.ratings)

    def blind(self) -> "Dataset":
        """As new speech would be: without ratings or groups, so that no score depends on them."""
        utterances = [replace(u, group="") for u in self.utterances]
        return Dataset(utterances, self.source.as_new(), {}, self.member_scores)


def rating_groups(utterances: list[Utterance], targets: np.ndarray) -> np.ndarray:
    """A sitting whose items all have the same ratings was rated as a whole, and is one group."""
    members, groups = defaultdict(list), np.arange(len(utterances))
    for index, utterance in enumerate(utterances):
        members[utterance.sitting].append(index)
    for indices in members.values():
        if not np.ptp(targets[indices], axis=0).any():
            groups[indices] = indices[0]
    return groups
