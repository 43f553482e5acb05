"""A packed model, ready to score new speech."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from earmark.errors import UserError
from earmark.models.backend import without_kernels
from earmark.phonetics.lexicon import words_of
from earmark.predict.inputs import Inputs, Item
from earmark.predict.intervals import Margin
from earmark.predict.manifest import damaged, read_manifest, weights_name
from earmark.predict.results import FLAGS, RecordingScore, Scores, SpeakerScore
from earmark.predict.settings import unpack_settings
from earmark.predict.takes import BatchSource, Take, grouped, in_batches, read_takes
from earmark.systems.base import State
from earmark.systems.catalog import hears_whole_sittings, parts_of, spec_of
from earmark.systems.dataset import Dataset
from earmark.systems.scorer import Scorer

WITH_ATTENTION = ("blstm_attention", "blstm_hierarchical", "bigru_attention")
_LONGEST_ATTENDED_S = 30  # a map grows with the square of the length
_FEW_ITEMS = 10  # are scored sooner than the fast kernels can be loaded


@dataclass(frozen=True)
class Attention:
    recording: RecordingScore
    pcm: np.ndarray  # 16 kHz int16 samples
    starts: np.ndarray  # [frames], in seconds: the frames that the network saw
    weights: np.ndarray  # [frames], or the GRU's [frames, frames]; rows sum to 1


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.config = unpack_settings(self.manifest, folder)
        self.system = self.manifest.system
        self._scorer = Scorer(self.system, self.config, self._state)
        self._source = BatchSource(self.config)
        self._whole_sittings = hears_whole_sittings(self.system, self.config)

    def score(
        self,
        *inputs: str | PathLike[str],
        text: str = "",
        speaker: str = "",
        speaker_per_folder: bool = False,
        on_attention: Callable[[Attention], object] | None = None,
    ) -> Scores:
        """Score audio files, folders of them, and sheets. What fails is listed in `errors`.

        A recording is a speaker of its own, unless a sheet, `speaker` or `speaker_per_folder`
        says whose it is. `text` is the prompt of any recording that has none.
        """
        if on_attention and not set(WITH_ATTENTION) & set(parts_of(self.system, self.config)):
            raise UserError(
                f"{self.system} has no attention to draw. These have: {' '.join(WITH_ATTENTION)}."
                " Name one as `pack: {system: NAME}` in the config, and re-run stage 7."
            )
        listed = Inputs(text, speaker, speaker_per_folder)
        listed.read(map(Path, inputs))
        errors = listed.problems.messages
        scored: dict[str, RecordingScore] = {}
        together: dict[tuple[str, str], float] = {}
        heard: dict[tuple[str, str], set[bytes]] = defaultdict(set)

        with without_kernels() if len(listed.items) <= _FEW_ITEMS else nullcontext():
            for batch in self._batches(self._prompted(listed.items, errors), errors):
                self._source.hold(batch)
                for take, result in self._score_each(batch, heard, errors):
                    scored[result.id] = result
                    if on_attention and take.utterance.duration > _LONGEST_ATTENDED_S:
                        listed.notes.append(
                            f"{result.id} lasts over {_LONGEST_ATTENDED_S} s, too long to show its"
                            " attention."
                        )
                    elif on_attention:
                        on_attention(self._attention(take, result))
                if self._whole_sittings and (
                    counted := [t.utterance for t in batch if _counts(scored.get(t.item.id))]
                ):
                    (score,) = self._scorer.score_together([counted], self._source).tolist()
                    together[batch[0].item.sitting] = score
        self._source.hold([])

        speakers = [
            self._speaker(results, together.get(items[0].sitting))
            for items in grouped(listed.items, lambda item: item.sitting)
            if any(results := [scored.get(item.id) for item in items])
        ]
        return Scores(
            system=self.system,
            scale=self.config.scale,
            simulated=self.manifest.simulated,
            recordings=[scored[item.id] for item in listed.items if item.id in scored],
            speakers=speakers,
            errors=errors,
            notes=[*self.manifest.cautions(), *listed.notes],
        )

    def _state(self, system: str) -> State:
        try:
            return load_file(self.folder / weights_name(system))
        except (SafetensorError, OSError):
            raise damaged(self.folder / weights_name(system), "cannot be read") from None

    def _prompted(self, items: list[Item], errors: list[str]) -> list[Item]:
        if not any(spec_of(system.name).needs_text for system in self._scorer.parts):
            return items
        kept = []
        for item in items:
            if words_of(item.text, self.config.language):
                kept.append(item)
            else:
                errors.append(
                    f"{item.entry.row.place}: {self.system} needs the prompt. Give --text, or a"
                    " sheet with a text column."
                )
        return kept

    def _batches(self, items: list[Item], errors: list[str]) -> Iterator[list[Take]]:
        if not self._whole_sittings:
            yield from in_batches(read_takes(items, self.manifest.usual, errors))
            return
        for sitting in grouped(items, lambda item: item.sitting):
            if takes := list(read_takes(sitting, self.manifest.usual, errors)):
                yield takes

    def _score_each(
        self, batch: list[Take], heard: dict[tuple[str, str], set[bytes]], errors: list[str]
    ) -> Iterator[tuple[Take, RecordingScore]]:
        predictions = self._scorer.score_alone([take.utterance for take in batch], self._source)
        words = predictions.words or [[]] * len(batch)
        for take, score, each in zip(batch, predictions.scores.tolist(), words, strict=True):
            item, fingerprint = take.item, take.fingerprint
            if not np.isfinite(score):
                errors.append(
                    f"{item.entry.row.place}: its score is not a number. Check its audio."
                )
                continue
            flags = take.flags + ("fallback",) * (item.id in predictions.fallbacks)
            flags += ("repeated",) * (fingerprint in heard[item.sitting])
            heard[item.sitting].add(fingerprint)
            bounds = self._bounds(score, self.manifest.intervals.recording)
            yield take, RecordingScore(item.id, score, *bounds, *item.sitting, flags, tuple(each))

    def _speaker(self, results: list[RecordingScore | None], score: float | None) -> SpeakerScore:
        """`results` has None for a failure. Without a score of its own, it takes their mean."""
        present = list(filter(None, results))
        counted, first = list(filter(_counts, present)), present[0]
        score = fmean(each.score for each in counted) if score is None else score
        flags = Counter(flag for each in present for flag in each.flags)
        flags["incomplete"] = len(results) - len(present)
        enough = self.manifest.intervals.enough_items
        return SpeakerScore(
            f"{first.speaker} ({first.visit})" if first.visit else first.speaker,
            score,
            *self._bounds(score, self.manifest.intervals.margin(len(counted))),
            speaker=first.speaker,
            visit=first.visit,
            flags=tuple(flag for flag in FLAGS if flags[flag]),
            items=len(counted),
            enough_items=None if enough is None else len(counted) >= enough,
        )

    def _bounds(self, score: float, margin: Margin) -> tuple[float | None, float | None]:
        if not self.manifest.calibrated:
            return None, None
        scale, half = self.config.scale, margin.at(score)
        return max(score - half, float(scale.low)), min(score + half, float(scale.high))

    def _attention(self, take: Take, result: RecordingScore) -> Attention:
        from earmark.systems.neural import NetworkSystem  # other systems have no need of torch

        system = next(each for each in self._scorer.parts if each.name in WITH_ATTENTION)
        assert isinstance(system, NetworkSystem)
        data = Dataset([take.utterance], self._source)
        starts, weights = system.attention(data, take.utterance)
        return Attention(result, take.pcm, starts, weights)


def _counts(result: RecordingScore | None) -> bool:
    return result is not None and "repeated" not in result.flags


def load_model(folder: str | PathLike[str]) -> Model:
    """The model that stage 7 packed, such as exp/model. Raises UserError if it is not whole."""
    return Model(Path(folder))
