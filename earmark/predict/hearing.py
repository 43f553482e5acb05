"""Scoring listed takes, a share at a time, and on several cores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from math import isfinite
from typing import Any

import numpy as np

from earmark.config import Config
from earmark.corpus.entries import parse_number
from earmark.corpus.utterance import RATE, Sitting
from earmark.features import acoustic
from earmark.features.pretrained.summary import Summary
from earmark.features.sounds import other_sounds
from earmark.features.speech import anchored
from earmark.jobs.forks import spread
from earmark.predict.inputs import Item, Log
from earmark.predict.manifest import Manifest
from earmark.predict.reference import shows_language
from earmark.predict.results import RecordingScore
from earmark.predict.screening import sounds_like_a_child
from earmark.predict.takes import (
    BATCH_S,
    BatchSource,
    Repeats,
    Take,
    batched,
    grouped,
    guessed_seconds,
    read_takes,
)
from earmark.predict.voices import Voices
from earmark.systems.base import Predictions, WordScore
from earmark.systems.catalog import hears_whole_sittings, spec_of
from earmark.systems.dataset import Dataset
from earmark.systems.scorer import Scorer

_LONGEST_ATTENDED_S = 30  # a map grows with the square of the length
_NOVEL = 1.1  # ordinary speech passes 1 merely by saying other words than the training prompts
_PRETRAINED_SHARE_S = 30  # of speech for a process at a time, where each second of it is slow


@dataclass(frozen=True)
class Attention:
    recording: RecordingScore
    pcm: np.ndarray  # 16 kHz int16 samples
    starts: np.ndarray  # [frames], in seconds: the frames that the network saw
    weights: np.ndarray  # [frames], or the GRU's [frames, frames]; rows sum to 1


OnAttention = Callable[[Attention], object]


@dataclass
class Heard:
    """What came of some items. Each list of scores has one for each scale."""

    recordings: dict[str, list[RecordingScore]] = field(default_factory=dict)  # by id
    together: dict[Sitting, list[float | None]] = field(default_factory=dict)
    measures: dict[str, np.ndarray] = field(default_factory=dict)  # by id
    pcm: dict[str, np.ndarray] = field(default_factory=dict)  # by id, until repeats are found
    detail_kinds: dict[str, str] = field(default_factory=dict)
    log: Log = field(default_factory=Log)


@dataclass
class Hearing:
    manifest: Manifest
    config: Config
    scorers: dict[str, Scorer]  # by the scale's name
    source: BatchSource
    voices: Voices
    any_sound: bool
    on_attention: OnAttention | None

    def __post_init__(self) -> None:
        self._whole = [hears_whole_sittings(m.system, self.config) for m in self.manifest.scales]
        self._parts = [part for scorer in self.scorers.values() for part in scorer.parts]

    def hear(self, items: list[Item], whole: Heard, jobs: int) -> Iterator[int]:
        """Fill `whole`, and yield the number of items done from time to time."""
        shares, done = self._shares(items), 0
        sitting_of = {item.id: item.sitting for item in items}
        sizes, seen = Counter(sitting_of.values()), Counter[Sitting]()
        repeats: dict[Sitting, Repeats] = defaultdict(Repeats)
        results = spread(self._hear_share, shares, 1 if self.on_attention else jobs)
        for share, heard in zip(shares, results, strict=True):
            for id, scores in heard.recordings.items():
                if sizes[sitting_of[id]] > 1 and repeats[sitting_of[id]].is_repeat(heard.pcm[id]):
                    scores[:] = [replace(each, flags=(*each.flags, "repeated")) for each in scores]
            for item in share:
                seen[item.sitting] += 1
                if seen[item.sitting] == sizes[item.sitting]:
                    repeats.pop(item.sitting, None)  # it holds some of the sound
            whole.recordings |= heard.recordings
            whole.together |= heard.together
            whole.measures |= heard.measures
            whole.detail_kinds |= heard.detail_kinds
            whole.log.extend(heard.log)
            yield (done := done + len(share))

    def _shares(self, items: list[Item]) -> list[list[Item]]:
        """What one process takes at a time. The number of cores has no part in it."""
        groups = grouped(items, lambda item: item.sitting if any(self._whole) else item.entry.audio)
        is_slow = any(spec_of(part.name).model(self.config) for part in self._parts)
        shares = batched(groups, guessed_seconds, _PRETRAINED_SHARE_S if is_slow else BATCH_S)
        return [list(chain.from_iterable(share)) for share in shares]

    def _hear_share(self, items: list[Item]) -> Heard:
        heard, usual = Heard(), self.manifest.usual

        def read(own: list[Item]) -> Iterator[Take]:
            takes = read_takes(own, usual, heard.log, any_sound=self.any_sound)
            return self.voices.alone(takes, usual, heard.log)

        batches: Iterable[list[Take]]
        if any(self._whole):
            batches = (list(read(each)) for each in grouped(items, lambda item: item.sitting))
        else:
            batches = batched(read(items), lambda take: take.utterance.duration, BATCH_S)
        for batch in filter(None, batches):
            with self.source.holding({take.item.id: take.pcm for take in batch}):
                takes = list(self._score_each(batch, heard))
                if takes and any(self._whole):
                    heard.together[takes[0].item.sitting] = self._score_together(takes)
                for take in takes:
                    self._note_muted(take, heard.log)
                    self._attend(take, heard)
        return heard

    def _score_each(self, batch: list[Take], heard: Heard) -> Iterator[Take]:
        """Yield the takes that have a score on every scale."""
        utterances = [take.utterance for take in batch]
        found = [scorer.score_alone(utterances, self.source) for scorer in self.scorers.values()]
        heard.detail_kinds |= found[0].detail_kinds
        rows = self.source.matrices("acoustic", utterances)
        for n, (take, row) in enumerate(zip(batch, rows, strict=True)):
            item = take.item
            if any(item.id in each.withheld for each in found):
                heard.log.refuse(
                    item,
                    "its prompt does not seem to be what was said (other-words), and this model"
                    " cannot score without it.",
                    "Correct the text or, if it is right, give --trust-prompts.",
                )
            elif not np.isfinite([each.scores[n] for each in found]).all():
                heard.log.refuse(item, "its score is not a number.", "Check its audio.")
            else:
                first, *rest = self._results(take, found, n, heard.log)
                heard.recordings[item.id] = [replace(first, measures=acoustic.named(row)), *rest]
                heard.measures[item.id], heard.pcm[item.id] = row, take.pcm
                yield take

    def _results(
        self, take: Take, found: list[Predictions], n: int, log: Log
    ) -> Iterator[RecordingScore]:
        item, start = take.item, take.item.entry.start
        details = _details(found[0], n, start)
        if why := self._why_unfamiliar(take, found, n):
            log.aside(item, f"Unfamiliar: {why}.")
        for model, own in zip(self.manifest.scales, found, strict=True):
            score = model.adapted(own.scores[n].item())
            bounds = model.bounds(score, model.intervals.recording)
            raised = {
                "unfamiliar": bool(why),
                "fallback": item.id in own.fallbacks,
                "transcribed": bool(details) and not item.text,
                "other-words": item.id in own.other_words,
            }
            own_details = details if own is found[0] else ()
            pairs = [(w.word, w.score) for w in own_details if w.score is not None]
            yield RecordingScore(
                item.id,
                score,
                *(model.scale.range if why and model.calibrated else bounds),
                *item.sitting,
                flags=(*take.flags, *filter(raised.get, raised)),
                scale=model.scale.name,
                words=tuple(own.words[n] if own.words else pairs),
                text=item.text,
                audio=str(item.entry.audio),
                start=start,
                end=round(start + take.utterance.duration, 3),
                word_details=own_details,
            )

    def _why_unfamiliar(self, take: Take, found: list[Predictions], n: int) -> str:
        """Empty if it is like the training speech."""
        reference, age = self.manifest.reference, parse_number(take.item.entry.row.get("age"))
        if age and reference.ages and not reference.knows_age(age):
            youngest, oldest = reference.ages
            return f"the model learnt from speakers aged {youngest} to {oldest}, not {age:g}"
        row = self.source.matrix("acoustic", take.utterance, 0)
        if not acoustic.is_sustained(row):
            f0 = acoustic.named(row)["f0"] or 0
            if not age and reference.lacks_children and sounds_like_a_child(take.pcm, f0):
                return "it sounds like a child, of whom the model heard none, and no age was given"
            if reference.language_limit is not None:
                summary = Summary.from_matrix(self.source.matrix("encoder", take.utterance, 0))
                is_doubted = summary.language < reference.language_limit
                if is_doubted and shows_language(take.item.text, self.config.language):
                    return "it does not seem to be in the language that the model learnt from"
        is_novel = any(each.novelty is not None and each.novelty[n] > _NOVEL for each in found)
        return "it sounds unlike the speech that the model learnt from" * is_novel

    def _note_muted(self, take: Take, log: Log) -> None:
        sound, skipped = anchored(take.pcm)
        for span in other_sounds(sound) if self.config.front_end.mute_sounds else ():
            start, end = (take.item.entry.start + (skipped + at) / RATE for at in span)
            log.aside(take.item, "Cut out: a cough or another sound.", start, end)

    def _score_together(self, sitting: list[Take]) -> list[float | None]:
        repeats = Repeats()
        distinct = [take.utterance for take in sitting if not repeats.is_repeat(take.pcm)]
        return [
            scorer.score_together([distinct], self.source).item() if whole else None
            for scorer, whole in zip(self.scorers.values(), self._whole, strict=True)
        ]

    def _attend(self, take: Take, heard: Heard) -> None:
        """Give the attention of the first scale whose system has any."""
        if not self.on_attention:
            return
        if take.utterance.duration > _LONGEST_ATTENDED_S:
            heard.log.notes.append(
                f"{take.item.id} lasts over {_LONGEST_ATTENDED_S} s, too long to show its"
                " attention."
            )
            return
        from earmark.systems.neural import NetworkSystem  # other systems have no need of torch

        system = next(part for part in self._parts if spec_of(part.name).attention)
        assert isinstance(system, NetworkSystem)
        results = heard.recordings[take.item.id]
        result = next(each for each in results if each.scale == system.config.scale.name)
        data = Dataset([take.utterance], self.source)
        self.on_attention(Attention(result, take.pcm, *system.attention(data, take.utterance)))


def _details(found: Predictions, n: int, offset: float) -> tuple[WordScore, ...]:
    """Timed in the user's file. A score that is not a number becomes None, as JSON needs."""

    def moved(part: Any, **more: Any) -> Any:
        start, end = (
            t if t is None else round(offset + float(t), 3) for t in (part.start, part.end)
        )
        score = float(part.score) if isfinite(part.score) else None
        return replace(part, score=score, start=start, end=end, **more)

    words = found.details[n] if found.details else []
    if not found.details and found.words:
        words = [WordScore(word, score, None, None, ()) for word, score in found.words[n]]
    return tuple(moved(word, phones=tuple(map(moved, word.phones))) for word in words)
