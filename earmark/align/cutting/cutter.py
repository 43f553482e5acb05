"""Cutting whole sittings, in memory or as a corpus lists them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from earmark.align.cutting.script import Script
from earmark.align.cutting.search import Search
from earmark.align.cutting.sound import Sound, joined
from earmark.align.cutting.takes import Cuts, choose
from earmark.config import Config
from earmark.corpus.audio import Decoded, decode
from earmark.corpus.channels import microphone
from earmark.corpus.clips import OVERSHOOT_S
from earmark.corpus.entries import Entry
from earmark.corpus.pcm import FULL_SCALE
from earmark.corpus.utterance import RATE
from earmark.errors import UserError
from earmark.features.pretrained.names import fetch, read_json

if TYPE_CHECKING:
    from earmark.align.cutting.listening import Listener
    from earmark.align.cutting.search import Matches
    from earmark.features.pretrained.whisper import Whisper

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # `map`, on several cores
OnProgress = Callable[[float], object]  # sittings done, with the share of the one in hand
_BATCH = 10 * 60 * RATE  # samples that are held at once, unless one sitting has more


def is_whisper(name: str, config: Config) -> bool:
    return read_json(fetch(name, config.language) / "config.json").get("model_type") == "whisper"


def open_whisper(config: Config, name: str | None = None) -> "Whisper":
    """By default the encoder's model, if that is a Whisper, so that there is one to download."""
    from earmark.features.pretrained.arithmetic import arithmetic
    from earmark.features.pretrained.whisper import Whisper

    for each in [name] if name else [config.encoder.model, type(config.encoder)().model]:
        if is_whisper(each, config):
            folder = fetch(each, config.language)
            return Whisper(each, folder, config.language, arithmetic(config.encoder.precision))
    raise UserError(
        f"The model {name} is not a Whisper. Cut with one such as openai/whisper-small."
    )


@dataclass
class Cutter:
    script: Script
    whisper: "Callable[[], Whisper]"  # called only once words are sought
    patient: str = "auto"  # see `find_roles`

    @cached_property
    def listener(self) -> "Listener":
        from earmark.align.cutting.listening import Listener

        return Listener(self.whisper(), self.script.parts)

    def cut(self, pcm: np.ndarray, spread: Spread = map) -> Cuts:
        """From samples at 16 kHz, in the range of 16 bits."""
        (cuts,) = self.cut_all([pcm], spread)
        return cuts

    def cut_all(
        self,
        sittings: Iterable[np.ndarray],
        spread: Spread = map,
        on_progress: OnProgress | None = None,
    ) -> Iterator[Cuts]:
        batch: list[Search] = []
        done = 0
        for pcm in sittings:
            batch.append(Search(Sound(pcm), self.script.parts))
            if sum(len(each.sound.pcm) for each in batch) >= _BATCH:
                yield from self._cut_batch(batch, spread, on_progress, done)
                batch, done = [], done + len(batch)
        yield from self._cut_batch(batch, spread, on_progress, done)

    def cut_entries(
        self,
        entries: Sequence[Entry],
        least: float = 0.0,
        spread: Spread = map,
        on_progress: OnProgress | None = None,
    ) -> Iterator[Cuts | UserError]:
        """For each entry its cuts, timed from the start of its recording, or what is wrong.

        One with less speech than `least` times its prompt's is no sitting, and is not listened to.
        """
        read = lru_cache(1)(decode)
        waiting: deque[Cuts | UserError | tuple[float, float]] = deque()
        numbers: list[int] = []

        def sittings() -> Iterator[np.ndarray]:
            for number, entry in enumerate(entries):
                try:
                    recording = read(entry.audio)
                    pcm, seconds = _samples(entry, recording), recording.channels.shape[1] / RATE
                except UserError as error:
                    place = f"{entry.row.place}: " * (entry.row.place != str(entry.audio))
                    waiting.append(UserError(f"{place}{error}"))
                    continue
                del recording
                if number + 1 == len(entries) or entries[number + 1].audio != entry.audio:
                    read.cache_clear()
                if self._is_brief(pcm, entry.row.get("text"), least):
                    waiting.append(Cuts(seconds, is_sitting=False))
                else:
                    waiting.append((entry.start, seconds))
                    numbers.append(number)
                    yield pcm

        def tell(done: float) -> None:
            if on_progress:
                on_progress(numbers[int(np.ceil(done)) - 1] + 1 + done - np.ceil(done))

        for cuts in self.cut_all(sittings(), spread, tell):
            while not isinstance(first := waiting.popleft(), tuple):
                yield first
            yield _shifted(cuts, *first)
        yield from (each for each in waiting if not isinstance(each, tuple))

    def _is_brief(self, pcm: np.ndarray, text: str, least: float) -> bool:
        own = self.script.written(text) if text else None
        parts = [part for part in self.script.parts if own in (None, part.text)]
        totals: dict[str, float] = {}
        for part in parts:
            totals[part.text] = totals.get(part.text, 0) + (part.seconds if part.words else 3)
        limit = least * float(np.median(list(totals.values())))
        if not least or len(pcm) < limit * RATE:
            return bool(least)
        runs = Sound(pcm).runs
        return len(runs) < 2 or sum(each.seconds for each in joined(runs, 15)) < limit

    def _cut_batch(
        self, batch: list[Search], spread: Spread, on_progress: OnProgress | None, done: int
    ) -> Iterator[Cuts]:
        has_words = any(part.words for part in self.script.parts)
        windows = [list(search.windows()) * has_words for search in batch]
        works = [(search, each) for search, own in zip(batch, windows, strict=True) for each in own]
        if works:
            _ = self.listener  # before any fork, so that the workers share it
        results = iter(spread(self._listen, works))
        for number, (search, own) in enumerate(zip(batch, windows, strict=True), done):
            matches: Matches = {}
            for index in range(len(own)):
                for span, found in next(results).items():
                    matches[span] = matches.get(span, {}) | found
                if on_progress:
                    on_progress(number + (index + 1) / len(own))
            yield choose(search, search.turns(matches), self.script, self.patient)

    def _listen(self, work: tuple[Search, tuple[int, int, int]]) -> Any:
        return work[0].listen(self.listener, work[1])


def _samples(entry: Entry, recording: Decoded) -> np.ndarray:
    """The microphone's, as 16-bit numbers. Unlike an utterance, a sitting may last four hours."""
    seconds = recording.channels.shape[1] / RATE
    if entry.start >= seconds or (entry.end or 0) > seconds + OVERSHOOT_S:
        raise UserError(
            f"{entry.audio} lasts {seconds:.2f} s. Give start and end in seconds, inside it."
        )
    if (last := max(entry.channels, default=0)) >= len(recording.channels):
        raise UserError(f"{entry.audio} has no channel {last}. They are counted from 0.")
    stretch = recording.channels[
        :, round(entry.start * RATE) : round((entry.end or seconds) * RATE)
    ]
    choice = list(entry.channels or range(len(stretch)))
    try:
        among = stretch[choice] if entry.channels else stretch
        samples = stretch[choice[microphone(among) if len(choice) > 1 else 0]]
    except UserError as error:
        raise UserError(f"{entry.audio} {error}") from None
    if len(samples) < RATE // 20 or (peak := max(samples.max(), -samples.min())) == 0:
        raise UserError(f"{entry.audio} is empty or silent. Check the recording and its channel.")
    pcm = np.empty(len(samples), np.int16)
    return np.multiply(samples, (FULL_SCALE - 1) / peak, out=pcm, casting="unsafe")


def _shifted(cuts: Cuts, by: float, seconds: float) -> Cuts:
    takes, repeats, others = (
        [
            replace(t, start=round(t.start + by, 3), end=min(round(t.end + by, 3), seconds))
            for t in each
        ]
        for each in (cuts.takes, cuts.repeats, cuts.others)
    )
    return replace(cuts, seconds=seconds, takes=takes, repeats=repeats, others=others)
