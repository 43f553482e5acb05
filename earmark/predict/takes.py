"""From listed items to decoded and screened speech, a little at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.decoding import cut_clips
from earmark.corpus.twins import TwinIndex, print_of
from earmark.corpus.utterance import RATE, Utterance
from earmark.errors import UserError
from earmark.predict.inputs import Item, Log
from earmark.predict.screening import Usual, measure
from earmark.systems.dataset import Source

BATCH_S = 120
_USUAL_S = 3.0  # of an item whose length cannot be guessed


@dataclass(frozen=True)
class Take:
    item: Item
    utterance: Utterance
    pcm: np.ndarray
    flags: tuple[str, ...]


class Repeats:
    """Tells when one sitting has the same take twice, in whatever format."""

    def __init__(self) -> None:
        self._index = TwinIndex[bool]()
        self._digests: set[bytes] = set()  # for clips that are too brief or even to have a print

    def is_repeat(self, pcm: np.ndarray) -> bool:
        digest = hashlib.sha256(np.trim_zeros(pcm).tobytes()).digest()
        if digest in self._digests:
            return True
        self._digests.add(digest)
        return bool(self._index.add(True, print_of(pcm)))


class BatchSource(Source):
    """One batch's audio. Its matrices are made once, however many systems and scales ask."""

    def __init__(self, config: Config) -> None:
        super().__init__(config, lambda utterance: self.pcm[utterance.id])
        self.pcm: dict[str, np.ndarray] = {}  # by utterance id
        self._matrices: dict[tuple[str, str], np.ndarray] = {}

    @contextmanager
    def holding(self, pcm: dict[str, np.ndarray]) -> Iterator[None]:
        self.pcm = pcm
        try:
            yield
        finally:
            self.pcm, self._matrices = {}, {}

    def matrices(self, kind: str, utterances: list[Utterance]) -> Iterator[np.ndarray]:
        new = [u for u in utterances if (kind, u.id) not in self._matrices]
        for utterance, matrix in zip(new, super().matrices(kind, new), strict=True):
            self._matrices[kind, utterance.id] = matrix
        return (self._matrices[kind, u.id] for u in utterances)


def grouped[Value](values: Iterable[Value], key: Callable[[Value], Hashable]) -> list[list[Value]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return list(groups.values())


def batched[Value](
    values: Iterable[Value], seconds_of: Callable[[Value], float], seconds: float
) -> Iterator[list[Value]]:
    batch, total = [], 0.0
    for value in values:
        batch.append(value)
        if (total := total + seconds_of(value)) >= seconds:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def guessed_seconds(items: list[Item]) -> float:
    """Without decoding, and only well enough to share out work."""

    def guess(item: Item) -> float:
        if item.entry.end:
            return item.entry.end - item.entry.start
        with suppress(OSError):
            if isinstance(item.entry.audio, Path):
                return item.entry.audio.stat().st_size / (2 * RATE)
        return _USUAL_S

    return sum(map(guess, items))


def read_takes(
    items: list[Item], usual: Usual, log: Log, any_sound: bool = False
) -> Iterator[Take]:
    """Each recording is decoded once, as in stage 0. What cannot be scored goes to the log."""
    for group in grouped(items, lambda item: item.entry.audio):
        for item, clip in zip(group, cut_clips([each.entry for each in group]), strict=True):
            audio = str(item.entry.audio)
            name = "it" if audio == item.entry.row.place else audio  # a loose file is its own place
            if item.is_cut:
                name = f"the take at {item.entry.start:g} s"
            if isinstance(clip, UserError):
                log.errors.append(str(clip).removeprefix(f"{audio}: "))
                log.aside(item, "Not scored: it is silent, or could not be read.")
                continue
            if usual.is_speechless(traits := measure(*clip)):
                cause = f"{name} holds no speech, only a steady or very brief sound."
                log.refuse(item, cause, "Check the microphone, and record it again.")
                continue
            if usual.is_another_sound(traits) and not any_sound:
                cure = "Listen to it, and if it is speech, score it with --any-sound."
                log.refuse(item, f"{name} does not sound like speech.", cure)
                continue
            pcm = clip[0]
            utterance = Utterance(
                id=item.id,
                speaker=item.speaker,
                name=item.id,
                speaker_name=item.speaker,
                num_samples=len(pcm),
                text=item.text,
                quality=clip[1],
                phones=item.entry.phones,
            )
            yield Take(item, utterance, pcm, tuple(usual.flags(traits)))
