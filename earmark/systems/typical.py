"""HMMs of typical speech, trained inside a fold, for the systems that judge speech against it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import tee

import numpy as np

from earmark.align.hmm import Aligned, Hmms
from earmark.align.training import FrontEnd, Heard, train_hmms, training_sample
from earmark.config import Scale
from earmark.corpus.utterance import RATE, Utterance
from earmark.errors import UserError
from earmark.features.pretrained.summary import Summary
from earmark.features.sounds import heard as as_heard
from earmark.phonetics.lexicon import Lexicon, read_lexicon
from earmark.systems.base import (
    PROMPT_LIMIT,
    Fitting,
    Predictions,
    System,
    WordScore,
    as_array,
    fit_line,
    from_array,
    nest,
    unnest,
)
from earmark.systems.dataset import Dataset
from earmark.systems.details import Detailer, detail_kinds, fit_scores, start_details
from earmark.systems.other_words import FEWEST_WORDS, HMMS, Limits, lead_over_shuffles
from earmark.systems.placing import Placer, Said, phone_ratios

_FEWEST_SPEAKERS = 3


def typical_speakers(train: Dataset, scale: Scale) -> Dataset:
    """The controls; with too few, the best-rated third as well; with no ratings, everyone."""
    chosen = {u.speaker for u in train.utterances if u.is_control}
    scores = train.speaker_scores
    if len(chosen) < _FEWEST_SPEAKERS:
        ranked = sorted(scores, key=scores.__getitem__, reverse=scale.higher_is_better)
        chosen.update(ranked[: max(_FEWEST_SPEAKERS, len(ranked) // 3)])
    return train.where(lambda u: u.speaker in chosen) if chosen else train


class HmmSystem(System):
    """Its state holds the HMMs and the user's lexicon, so that it needs no other file."""

    @property
    def is_calibrated(self) -> bool:
        return "line" in self.state

    def calibrate(self, train: Dataset, fitting: Fitting, limits: Limits = HMMS) -> None:
        """A line through the speakers' means. Single words are noisy, and would flatten it."""
        if (rated := train.rated()).utterances:
            fitting.progress(0.5, "calibrating")
            _, sitting = np.unique(
                [" ".join(u.sitting) for u in rated.utterances], return_inverse=True
            )
            self.state[PROMPT_LIMIT] = np.array([-np.inf])  # so that the evidence is gathered
            found, sizes = self.predict(rated), np.bincount(sitting)
            means = (np.bincount(sitting, each) / sizes for each in (found.raw, rated.targets))
            self.state["line"] = fit_line(*means)
            del self.state[PROMPT_LIMIT]
            if found.evidence is not None:
                self.fit_prompt_limit(rated, found.evidence, limits)

    def evidence(self, heard: Heard, aligned: Aligned | None) -> float:
        """That the prompt was said. It takes a search, which only a model with a limit needs."""
        wanted = PROMPT_LIMIT in self.state and len(heard.words) >= FEWEST_WORDS
        return lead_over_shuffles(aligned) if aligned and wanted else np.nan

    def calibrated(self, raw: np.ndarray) -> np.ndarray:
        return np.polyval(self.state.get("line", [1.0, 0.0]), raw)

    def fit_hmms(self, speech: Dataset, fitting: Fitting) -> None:
        entries = read_lexicon(self.config.lexicon) if self.config.lexicon else {}
        self.state["lexicon"] = as_array(entries)
        sample = training_sample(speech.utterances, self.config.hmm, fitting.seed)

        def train() -> Hmms:
            heard = [h for u in sample if (h := self.front_end(speech.audio(u), u.text)).words]
            if not heard:
                raise UserError(f"{self.name} needs prompts to train its HMMs. Add a text column.")
            return train_hmms(heard, self.config.hmm, lambda f: fitting.progress(f / 2, "HMMs"))

        hmms = fitting.shared(("hmms", *(u.id for u in sample)), train)
        self.state |= nest("hmms", hmms.to_arrays())

    def fit_details(self, train: Dataset, fitting: Fitting) -> None:
        """Word and phone scores, from the HMMs' own alignments."""
        if not fitting.details:
            return
        state = start_details(train, self.config) | {"details.phones": as_array(self.hmms.phones)}
        placer = Placer(state, self.config)

        def place(data: Dataset) -> Iterator[Said | None]:
            for u in data.utterances:
                yield self._said(placer, data, u, self.front_end(data.audio(u), u.text))

        self.state |= fit_scores(state, place, train, self.config, fitting)

    def details(
        self, data: Dataset, utterance: Utterance, heard: Heard | Summary, raw: float
    ) -> list[WordScore]:
        """Empty until `fit_details`, and for a model that was packed without them."""
        if not detail_kinds(self.state):
            return []
        if isinstance(heard, Summary):
            said = self.detailer.placer.from_summary(utterance, heard)
        else:
            said = self._said(self.detailer.placer, data, utterance, heard)
        return self.detailer.judge(said, float(self.calibrated(np.array(raw))))[1]

    def with_details(self, found: Predictions, details: list[list[WordScore]]) -> Predictions:
        kinds = detail_kinds(self.state)
        return replace(found, details=details if kinds else None, detail_kinds=kinds)

    @cached_property
    def detailer(self) -> Detailer:
        return Detailer(self.state, self.config)

    def _said(self, placer: Placer, data: Dataset, u: Utterance, heard: Heard) -> Said | None:
        scores = self.hmms.log_likelihoods(heard.frames)
        frames = np.hstack([heard.frames, np.log1p(-phone_ratios(scores))])
        skipped = as_heard(data.source.recorded(u), self.config.front_end)[1] / RATE
        edges = self.front_end.mfccs.frame_starts(heard.kept[:, None] + [0, 1])
        return placer.place(u, scores, skipped + edges, frames, np.arange(len(frames)))

    @cached_property
    def hmms(self) -> Hmms:
        return Hmms.from_arrays(unnest("hmms", self.state))

    @cached_property
    def front_end(self) -> FrontEnd:
        stored = from_array(self.state["lexicon"])
        entries = {word: list(map(tuple, each)) for word, each in stored.items()}
        return FrontEnd(self.config, Lexicon(self.config.language, entries))

    def align(self, data: Dataset) -> Iterator[tuple[Heard, Aligned | None]]:
        """Each utterance in order, with None for one that has no words or cannot be aligned."""
        heard, ahead = tee(self.front_end(data.audio(u), u.text) for u in data.utterances)
        graphs = ((self.hmms.graph(each.pronunciations), each.frames) for each in ahead)
        for each, aligned in zip(heard, self.hmms.align(graphs), strict=True):
            yield each, aligned if each.words else None
