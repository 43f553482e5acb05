"""A packed model, ready to score new speech."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from earmark.align.cutting.cutter import is_whisper, open_whisper
from earmark.align.cutting.script import Script, read_script
from earmark.config import Scale
from earmark.corpus.loading import Input
from earmark.corpus.twins import MarkSet
from earmark.corpus.utterance import Sitting
from earmark.errors import UserError
from earmark.features.kinds import kind_of
from earmark.models.backend import without_kernels
from earmark.phonetics.lexicon import read_lexicon
from earmark.phonetics.prompts import describe_left_out, script_problem, words_of
from earmark.predict.arrays import MARKS, PROBE, Arrays
from earmark.predict.inputs import Inputs, Item
from earmark.predict.intervals import Intervals
from earmark.predict.manifest import read_manifest
from earmark.predict.probe import check_probe, probe_scores
from earmark.predict.ready import find_model
from earmark.predict.results import RecordingScore, Scores, SpeakerScore
from earmark.predict.settings import unpack_settings
from earmark.predict.speakers import speaker_score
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
from earmark.predict.workers import spread, torch_threads
from earmark.systems.base import from_array
from earmark.systems.catalog import CATALOG, hears_whole_sittings, spec_of
from earmark.systems.dataset import Dataset
from earmark.systems.scorer import Scorer

if TYPE_CHECKING:
    from earmark.features.pretrained.extractors import EncoderSummaries
    from earmark.features.pretrained.whisper import Whisper

_LONGEST_ATTENDED_S = 30  # a map grows with the square of the length
_FEW_ITEMS = 10  # are scored sooner than the fast kernels can be loaded
_PRETRAINED_SHARE_S = 30  # of speech for a process at a time, where each second of it is slow


@dataclass(frozen=True)
class Attention:
    recording: RecordingScore
    pcm: np.ndarray  # 16 kHz int16 samples
    starts: np.ndarray  # [frames], in seconds: the frames that the network saw
    weights: np.ndarray  # [frames], or the GRU's [frames, frames]; rows sum to 1


OnAttention = Callable[[Attention], object]


@dataclass
class _Scored:
    """What came of some items. Each list of scores has one for each scale."""

    recordings: dict[str, list[RecordingScore]] = field(default_factory=dict)  # by id
    together: dict[Sitting, list[float | None]] = field(default_factory=dict)
    pcm: dict[str, np.ndarray] = field(default_factory=dict)  # by id, until repeats are found
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Model:
    """`scales` is in the order of the config. `systems` and `intervals` are by a scale's name."""

    def __init__(self, folder: Path, jobs: int = 1, trust_prompts: bool = False) -> None:
        self.folder = folder
        self.any_sound = False  # if set, what does not sound like speech is flagged, and scored
        self.manifest = manifest = read_manifest(folder)
        self.config = config = unpack_settings(manifest, folder)
        self.scales: list[Scale] = [each.scale for each in manifest.scales]
        self.systems = {each.scale.name: each.system for each in manifest.scales}
        self.intervals: dict[str, Intervals] = {m.scale.name: m.intervals for m in manifest.scales}
        self.system = manifest.scales[0].system

        self._arrays, self._source = Arrays(folder), BatchSource(config)
        self._scorers = {
            m.scale.name: Scorer(
                m.system, config.on(m.scale), partial(self._arrays.state, m), trust_prompts
            )
            for m in manifest.scales
        }
        self._parts = [part for scorer in self._scorers.values() for part in scorer.parts]
        self._whole_sittings = [hears_whole_sittings(m.system, config) for m in manifest.scales]
        specs = [spec_of(part.name) for part in self._parts]
        self._is_pretrained = any(spec.model(config) for spec in specs)
        # Threads would change the order of a network's sums, and so the last bits of its scores.
        self._takes_threads = self._is_pretrained and not any(s.network(config) for s in specs)
        if manifest.probe:
            pcm, text = self._arrays.read(PROBE)["pcm"], manifest.probe.text
            with torch_threads(jobs if self._takes_threads else 1):
                score = partial(probe_scores, self._scorers, pcm=pcm, text=text)
                check_probe(manifest, config, score, self._source, folder)

    def score(
        self,
        *inputs: Input,
        text: str = "",
        speaker: str = "",
        speaker_per_folder: bool = False,
        on_attention: OnAttention | None = None,
        on_progress: Callable[[int, int], object] | None = None,
        jobs: int = 1,
        run_pipes: bool = False,
        prompts: str | PathLike[str] | None = None,
        patient: str = "auto",
        on_cutting: Callable[[float, int], object] | None = None,
    ) -> Scores:
        """Score files, folders, sheets, (array, rate) pairs or cuts. `errors` lists what fails.

        A recording is a speaker of its own, unless a sheet, `speaker` or `speaker_per_folder`
        says whose it is. `text` is the prompt of any recording that has none. `on_progress` is
        told how many recordings are done, and of how many. More `jobs` are forked processes.

        Whole sittings are first cut by the file `prompts`, or else by the model's own list.
        `on_cutting` follows that work. `patient` says which of two voices is the patient's.
        """
        listed = Inputs(text, speaker, speaker_per_folder, run_pipes=run_pipes)
        listed.read(inputs)
        items, errors, notes = listed.items, listed.problems.messages, listed.notes
        language = self.config.language
        script = (
            read_script(Path(prompts), language)
            if prompts
            else Script(self.manifest.prompts, language)
        )
        if script.parts:
            voices = self._voices(patient)
            items, refused, said = voices.cut_sittings(
                items, script, bool(prompts), jobs, on_cutting
            )
            errors, notes = errors + refused, notes + said
        scores = self.score_items(items, on_attention, on_progress, jobs, patient)
        return replace(scores, errors=errors + scores.errors, notes=scores.notes + notes)

    def score_items(
        self,
        items: list[Item],
        on_attention: OnAttention | None = None,
        on_progress: Callable[[int, int], object] | None = None,
        jobs: int = 1,
        patient: str = "auto",
    ) -> Scores:
        """`score`, for takes that are listed already. Their ids must differ."""
        if on_attention and not any(spec_of(part.name).attention for part in self._parts):
            able = " ".join(name for name, spec in CATALOG.items() if spec.attention)
            raise UserError(
                f"{self.system} has no attention to draw. These have: {able}."
                " Name one as `pack: {system: NAME}` in the config, and re-run stage 7."
            )
        whole = _Scored(notes=list(self.manifest.cautions()))
        prompted = self._with_usable_prompts(items, whole)
        with without_kernels() if len(items) <= _FEW_ITEMS else nullcontext():
            for done in self._score_all(prompted, whole, on_attention, jobs, patient):
                if on_progress:
                    on_progress(done, len(prompted))

        sittings = grouped(items, lambda item: item.sitting)
        speakers = [score for sitting in sittings for score in self._speaker(sitting, whole)]
        return Scores(
            system=self.system,
            scale=self.scales[0],
            systems=self.systems,
            scales=self.scales,
            simulated=self.manifest.simulated,
            recordings=[score for item in items for score in whole.recordings.get(item.id, [])],
            speakers=speakers,
            errors=whole.errors,
            notes=whole.notes,
        )

    def was_trained_on(self, pcm: np.ndarray) -> bool | None:
        """Whether these 16 kHz samples are a training recording's, however it has been saved since.

        None if the model is too old to tell.
        """
        return None if self._marks is None else self._marks.find(pcm) is not None

    @cached_property
    def _marks(self) -> MarkSet | None:
        if f"{MARKS}.safetensors" not in self.manifest.checksums:
            return None
        return MarkSet(mark.tobytes() for mark in self._arrays.read(MARKS)[MARKS])

    def _voices(self, patient: str) -> Voices:
        return Voices(self.config.language, lambda: self._whisper, self._has_whisper, patient)

    @cached_property
    def _has_whisper(self) -> bool:
        """Whether it scores with a Whisper that reads its language, which cutting can share."""
        uses = any("encoder" in spec_of(p.name).features(self.config) for p in self._parts)
        return (
            uses
            and self.config.encoder.prompt
            and is_whisper(self.config.encoder.model, self.config)
        )

    @cached_property
    def _whisper(self) -> "Whisper":
        if self._has_whisper:
            return cast(
                "Whisper", cast("EncoderSummaries", self._source.extractor("encoder")).listener
            )
        return open_whisper(self.config)

    def _with_usable_prompts(self, items: list[Item], scored: _Scored) -> list[Item]:
        specs, language = {p.name: spec_of(p.name) for p in self._parts}, self.config.language
        needy = next((name for name, spec in specs.items() if spec.needs_text), None)
        kinds = (kind for spec in specs.values() for kind in spec.features(self.config))
        if not (needy or any(kind_of(kind).reads_text for kind in kinds)):
            return items
        # A model from before the probe may have been trained on any script, whatever its language.
        checks_script, kept = needy or self.manifest.probe, []
        for item in items:
            place = item.entry.row.place
            if needy and not words_of(item.text, language):
                scored.errors.append(
                    f"{place}: {needy} needs the prompt. Give --text, or a sheet with a text"
                    " column."
                )
            elif checks_script and (problem := script_problem(item.text, language, self._listed)):
                scored.errors.append(f"{place}: {problem} Those are set when a model is trained.")
            else:
                kept.append(item)
        if left_out := describe_left_out(item.text for item in kept):
            scored.notes.append(left_out)
        return kept

    @cached_property
    def _listed(self) -> set[str]:
        """The words of the study's own lexicon, which a system with HMMs keeps in its state."""
        kept = (from_array(p.state["lexicon"]) for p in self._parts if "lexicon" in p.state)
        return set().union(*kept, read_lexicon(self.config.lexicon) if self.config.lexicon else ())

    def _score_all(
        self,
        items: list[Item],
        whole: _Scored,
        on_attention: OnAttention | None,
        jobs: int,
        patient: str,
    ) -> Iterator[int]:
        """Fill `whole`, and yield the number of items done from time to time."""
        shares, done = self._shares(items), 0
        threads = jobs if self._takes_threads and len(shares) == 1 else 1  # one long recording
        work = partial(
            self._score_share, on_attention=on_attention, threads=threads, patient=patient
        )
        sitting_of = {item.id: item.sitting for item in items}
        sizes, seen = Counter(sitting_of.values()), Counter[Sitting]()
        repeats: dict[Sitting, Repeats] = defaultdict(Repeats)
        results = spread(work, shares, 1 if on_attention else jobs)
        for share, scored in zip(shares, results, strict=True):
            for id, scores in scored.recordings.items():
                if sizes[sitting_of[id]] > 1 and repeats[sitting_of[id]].is_repeat(scored.pcm[id]):
                    scores[:] = [replace(each, flags=(*each.flags, "repeated")) for each in scores]
            for item in share:
                seen[item.sitting] += 1
                if seen[item.sitting] == sizes[item.sitting]:
                    repeats.pop(item.sitting, None)  # it holds some of the sound
            whole.recordings |= scored.recordings
            whole.together |= scored.together
            whole.errors += scored.errors
            whole.notes += scored.notes
            yield (done := done + len(share))

    def _shares(self, items: list[Item]) -> list[list[Item]]:
        """What one process takes at a time. The number of cores has no part in it."""
        by_sitting = any(self._whole_sittings)
        groups = grouped(items, lambda item: item.sitting if by_sitting else item.entry.audio)
        seconds = _PRETRAINED_SHARE_S if self._is_pretrained else BATCH_S
        shares = batched(groups, guessed_seconds, seconds)
        return [list(chain.from_iterable(share)) for share in shares]

    def _score_share(
        self, items: list[Item], on_attention: OnAttention | None, threads: int, patient: str
    ) -> _Scored:
        scored = _Scored()
        usual, voices = self.manifest.usual, self._voices(patient)

        def read(own: list[Item]) -> Iterator[Take]:
            takes = read_takes(own, usual, scored.errors, any_sound=self.any_sound)
            return voices.alone(takes, usual, scored.errors, scored.notes)

        batches: Iterable[list[Take]]
        if any(self._whole_sittings):
            batches = (list(read(each)) for each in grouped(items, lambda item: item.sitting))
        else:
            batches = batched(read(items), lambda take: take.utterance.duration, BATCH_S)
        for batch in filter(None, batches):
            with (
                self._source.holding({take.item.id: take.pcm for take in batch}),
                torch_threads(threads),
            ):
                takes = list(self._score_each(batch, scored))
                if takes and any(self._whole_sittings):
                    scored.together[takes[0].item.sitting] = self._score_together(takes)
                for take in takes:
                    if on_attention and take.utterance.duration > _LONGEST_ATTENDED_S:
                        scored.notes.append(
                            f"{take.item.id} lasts over {_LONGEST_ATTENDED_S} s, too long to show"
                            " its attention."
                        )
                    elif on_attention:
                        on_attention(self._attention(take, scored.recordings[take.item.id]))
        return scored

    def _score_each(self, batch: list[Take], scored: _Scored) -> Iterator[Take]:
        """Yield the takes that have a score on every scale."""
        utterances, results = [take.utterance for take in batch], defaultdict(list)
        withheld: set[str] = set()
        for model in self.manifest.scales:
            name = model.scale.name
            found = self._scorers[name].score_alone(utterances, self._source)
            withheld |= found.withheld
            words = found.words or [[]] * len(batch)
            for take, score, each in zip(batch, found.scores.tolist(), words, strict=True):
                id, bounds = take.item.id, model.bounds(score, model.intervals.recording)
                flags = take.flags + ("fallback",) * (id in found.fallbacks)
                flags += ("other-words",) * (id in found.other_words)
                results[id].append(
                    RecordingScore(id, score, *bounds, *take.item.sitting, flags, name, tuple(each))
                )
        for take in batch:
            if take.item.id in withheld:
                scored.errors.append(
                    f"{take.item.entry.row.place}: its prompt does not seem to be what was said"
                    " (other-words), and this model cannot score without it. Correct the text"
                    " or, if it is right, give --trust-prompts."
                )
            elif np.isfinite([each.score for each in results[take.item.id]]).all():
                scored.recordings[take.item.id] = results[take.item.id]
                scored.pcm[take.item.id] = take.pcm
                yield take
            else:
                place = take.item.entry.row.place
                scored.errors.append(f"{place}: its score is not a number. Check its audio.")

    def _score_together(self, sitting: list[Take]) -> list[float | None]:
        repeats = Repeats()
        distinct = [take.utterance for take in sitting if not repeats.is_repeat(take.pcm)]
        return [
            scorer.score_together([distinct], self._source).item() if whole else None
            for scorer, whole in zip(self._scorers.values(), self._whole_sittings, strict=True)
        ]

    def _speaker(self, sitting: list[Item], scored: _Scored) -> list[SpeakerScore]:
        if not (ids := [item.id for item in sitting if item.id in scored.recordings]):
            return []
        together = scored.together.get(sitting[0].sitting, [None] * len(self.scales))
        return [
            speaker_score(
                model,
                [scored.recordings[id][n] for id in ids],
                len(ids) < len(sitting),
                together[n],
            )
            for n, model in enumerate(self.manifest.scales)
        ]

    def _attention(self, take: Take, results: list[RecordingScore]) -> Attention:
        """That of the first scale whose system has any."""
        from earmark.systems.neural import NetworkSystem  # other systems have no need of torch

        system = next(part for part in self._parts if spec_of(part.name).attention)
        assert isinstance(system, NetworkSystem)
        result = next(each for each in results if each.scale == system.config.scale.name)
        data = Dataset([take.utterance], self._source)
        return Attention(result, take.pcm, *system.attention(data, take.utterance))


def load_model(folder: str | PathLike[str], jobs: int = 1, trust_prompts: bool = False) -> Model:
    """A folder that stage 7 packed, such as exp/model, or else `voice` or `pronunciation`.

    Raises UserError if the model is not whole.
    """
    return Model(find_model(folder), jobs, trust_prompts)
