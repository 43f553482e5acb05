"""From listed items to decoded and screened speech, a little at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from earmark.config import Config
from earmark.corpus.decoding import cut_clips
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.predict.inputs import Item
from earmark.predict.screening import Usual, measure
from earmark.systems.dataset import Source

BATCH_S = 120

Value = TypeVar("Value")


@dataclass(frozen=True)
class Take:
    item: Item
    utterance: Utterance
    pcm: np.ndarray
    flags: tuple[str, ...]
    fingerprint: bytes


class BatchSource(Source):
    """One batch's audio. Its matrices are made once, however many systems ask for them."""

    def __init__(self, config: Config) -> None:
        super().__init__(config, lambda utterance: self._pcm[utterance.id])
        self.hold([])

    def hold(self, takes: list[Take]) -> None:
        self._pcm: dict[str, np.ndarray] = {take.utterance.id: take.pcm for take in takes}
        self._matrices: dict[tuple[str, str], np.ndarray] = {}

    def matrices(self, kind: str, utterances: list[Utterance]) -> Iterator[np.ndarray]:
        new = [u for u in utterances if (kind, u.id) not in self._matrices]
        for utterance, matrix in zip(new, super().matrices(kind, new), strict=True):
            self._matrices[kind, utterance.id] = matrix
        return (self._matrices[kind, u.id] for u in utterances)


def grouped(values: Iterable[Value], key: Callable[[Value], Hashable]) -> list[list[Value]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return list(groups.values())


def read_takes(items: list[Item], usual: Usual, errors: list[str]) -> Iterator[Take]:
    """Each recording is decoded once, as in stage 0. What cannot be scored goes to `errors`."""
    for group in grouped(items, lambda item: item.entry.audio):
        for item, clip in zip(group, cut_clips([each.entry for each in group]), strict=True):
            place, audio = item.entry.row.place, str(item.entry.audio)
            if not isinstance(clip, UserError) and usual.is_speechless(traits := measure(*clip)):
                clip = UserError(
                    f"{place}: {audio} holds no speech, only a steady or very brief sound."
                    " Check the microphone, and record it again."
                )
            if isinstance(clip, UserError):
                # A loose file is its own place, and need not be named twice.
                errors.append(str(clip).removeprefix(f"{audio}: "))
                continue
            fingerprint = hashlib.sha256(np.trim_zeros(clip[0]).tobytes()).digest()
            pcm = clip[0]
            utterance = Utterance(
                id=item.id,
                speaker=item.speaker,
                name=item.id,
                speaker_name=item.speaker,
                num_samples=len(pcm),
                text=item.text,
                quality=clip[1],
            )
            yield Take(item, utterance, pcm, tuple(usual.flags(traits)), fingerprint)


def in_batches(takes: Iterable[Take]) -> Iterator[list[Take]]:
    batch, seconds = [], 0.0
    for take in takes:
        batch.append(take)
        if (seconds := seconds + take.utterance.duration) >= BATCH_S:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch
