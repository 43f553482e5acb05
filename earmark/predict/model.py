"""A packed model, ready to score new speech."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from earmark.align.cutting.cutter import is_whisper, open_whisper
from earmark.align.cutting.script import Script, read_script
from earmark.config import Scale
from earmark.corpus.loading import Input
from earmark.corpus.twins import MarkSet
from earmark.errors import UserError
from earmark.features import acoustic
from earmark.features.kinds import kind_of
from earmark.models.backend import without_kernels
from earmark.phonetics.lexicon import read_lexicon
from earmark.phonetics.phones import phone_class
from earmark.phonetics.prompts import describe_left_out, script_problem, words_of
from earmark.predict.arrays import MARKS, PROBE, Arrays
from earmark.predict.figures import detail_scale
from earmark.predict.hearing import Heard, Hearing, OnAttention
from earmark.predict.inputs import Inputs, Item, Log
from earmark.predict.intervals import Intervals
from earmark.predict.manifest import read_manifest
from earmark.predict.probe import check_probe, probe_scores
from earmark.predict.ready import find_model
from earmark.predict.results import Scores, SpeakerScore
from earmark.predict.settings import unpack_settings
from earmark.predict.speakers import by_sound, speaker_score
from earmark.predict.takes import (
    BatchSource,
    grouped,
)
from earmark.predict.visits import changes
from earmark.predict.voices import Voices
from earmark.systems.base import from_array
from earmark.systems.catalog import CATALOG, spec_of
from earmark.systems.scorer import Scorer

if TYPE_CHECKING:
    from earmark.features.pretrained.extractors import EncoderSummaries
    from earmark.features.pretrained.whisper import Whisper

_FEW_ITEMS = 10  # are scored sooner than the fast kernels can be loaded


class Model:
    """`scales` is in the order of the config. `systems` and `intervals` are by a scale's name."""

    def __init__(self, folder: Path, trust_prompts: bool = False) -> None:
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
        if manifest.probe:
            pcm, text = self._arrays.read(PROBE)["pcm"], manifest.probe.text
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
        items, log = listed.items, Log(listed.problems.messages, listed.notes)
        language = self.config.language
        script = (
            read_script(Path(prompts), language)
            if prompts
            else Script(self.manifest.prompts, language)
        )
        if script.parts:
            voices = self._voices(patient)
            items = voices.cut_sittings(items, script, bool(prompts), jobs, on_cutting, log)
        scores = self.score_items(items, on_attention, on_progress, jobs, patient)
        return replace(
            scores,
            errors=log.errors + scores.errors,
            notes=scores.notes + log.notes,
            asides=log.asides + scores.asides,
        )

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
        whole = Heard(log=Log(notes=list(self.manifest.cautions())))
        prompted, voices = self._with_usable_prompts(items, whole.log), self._voices(patient)
        hearing = Hearing(
            self.manifest,
            self.config,
            self._scorers,
            self._source,
            voices,
            self.any_sound,
            on_attention,
        )
        with without_kernels() if len(items) <= _FEW_ITEMS else nullcontext():
            for done in hearing.hear(prompted, whole, jobs):
                if on_progress:
                    on_progress(done, len(prompted))

        sittings = grouped(items, lambda item: item.sitting)
        speakers = [score for sitting in sittings for score in self._speaker(sitting, whole)]
        recordings = [score for item in items for score in whole.recordings.get(item.id, [])]
        return Scores(
            system=self.system,
            scale=self.scales[0],
            systems=self.systems,
            scales=self.scales,
            simulated=self.manifest.simulated,
            recordings=recordings,
            speakers=speakers,
            errors=whole.log.errors,
            notes=whole.log.notes,
            detail_kinds=whole.detail_kinds,
            controls=self.manifest.reference.controls,
            changes=list(changes(self.manifest.scales, recordings)),
            asides=whole.log.asides,
        )

    def was_trained_on(self, pcm: np.ndarray) -> bool | None:
        """Whether these 16 kHz samples are a training recording's, however it has been saved since.

        None if the model keeps no marks.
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

    def _with_usable_prompts(self, items: list[Item], log: Log) -> list[Item]:
        specs, language = {p.name: spec_of(p.name) for p in self._parts}, self.config.language
        needy = next((name for name, spec in specs.items() if spec.needs_text), None)
        kinds = (kind for spec in specs.values() for kind in spec.features(self.config))
        if not (needy or any(kind_of(kind).reads_text for kind in kinds)):
            return items
        # A model from before the probe may have been trained on any script, whatever its language.
        checks_script, kept = needy or self.manifest.probe, []
        for item in items:
            if needy and not words_of(item.text, language):
                cure = "Give --text, or a sheet with a text column."
                log.refuse(item, "this model needs the prompt.", cure)
            elif checks_script and (problem := script_problem(item.text, language, self._listed)):
                log.refuse(item, problem, "Those are set when a model is trained.")
            else:
                kept.append(item)
        if left_out := describe_left_out(item.text for item in kept):
            log.notes.append(left_out)
        return kept

    @cached_property
    def _listed(self) -> set[str]:
        """The words of the study's own lexicon, which a system with HMMs keeps in its state."""
        kept = (from_array(p.state["lexicon"]) for p in self._parts if "lexicon" in p.state)
        return set().union(*kept, read_lexicon(self.config.lexicon) if self.config.lexicon else ())

    def _speaker(self, sitting: list[Item], heard: Heard) -> list[SpeakerScore]:
        if not (ids := [item.id for item in sitting if item.id in heard.recordings]):
            return []
        together = heard.together.get(sitting[0].sitting, [None] * len(self.scales))
        by_scale = [list(each) for each in zip(*map(heard.recordings.get, ids), strict=True)]
        first, *rest = (
            speaker_score(model, recordings, len(ids) < len(sitting), whole)
            for model, recordings, whole in zip(
                self.manifest.scales, by_scale, together, strict=True
            )
        )
        scale = detail_scale(self.scales[0], "phone", heard.detail_kinds)
        distinct = [each.id for each in by_scale[0] if "repeated" not in each.flags]
        first = replace(
            first,
            phones=by_sound(by_scale[0], scale, str),
            phone_classes=by_sound(by_scale[0], scale, phone_class),
            measures=acoustic.pool(heard.measures[id] for id in distinct),
        )
        return [first, *rest]


def load_model(folder: str | PathLike[str], trust_prompts: bool = False) -> Model:
    """A folder that stage 7 packed, such as exp/model, or else `voice` or `pronunciation`.

    Raises UserError if the model is not whole.
    """
    return Model(find_model(folder), trust_prompts)
