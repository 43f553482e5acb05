"""Goodness of pronunciation: how likely a recogniser finds each word of the prompt."""

from collections.abc import Iterator

import numpy as np

from earmark.align.graph import STATES
from earmark.align.hmm import Aligned
from earmark.align.training import Heard
from earmark.errors import UserError
from earmark.features.kinds import gop_kinds
from earmark.features.pretrained.summary import Summary, goodness
from earmark.phonetics.lexicon import words_of
from earmark.systems.base import Fitting, Predictions
from earmark.systems.dataset import Dataset
from earmark.systems.details import fit_details
from earmark.systems.other_words import HMMS, RECOGNISER
from earmark.systems.placing import phone_ratios
from earmark.systems.typical import HmmSystem, typical_speakers


class Gop(HmmSystem):
    """An utterance's score is the mean of its words' scores, calibrated or not."""

    @property
    def remark(self) -> str:
        return "" if self.config.gop.model else "own HMMs"

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        if not self.config.gop.model:
            self.fit_hmms(typical_speakers(train, self.config.scale), fitting)
        self.calibrate(train, fitting, RECOGNISER if self.config.gop.model else HMMS)
        if self.config.gop.model:
            self.state |= fit_details(train, self.config, fitting, *gop_kinds(self.config))
        else:
            self.fit_details(train, fitting)

    def predict(self, data: Dataset) -> Predictions:
        found = self._from_model(data) if self.config.gop.model else self._from_hmms(data)
        raw, words, fallbacks, evidence, details = [], [], set(), [], []
        for utterance, (heard, log_probabilities, said) in zip(data.utterances, found, strict=True):
            prompt = words_of(utterance.text, self.config.language)
            if not prompt:
                raise UserError(f"{utterance.name} has no prompt, which gop needs. Give its text.")
            if len(log_probabilities) != len(prompt):
                raise UserError(f"{utterance.name} has no words' scores. Re-run with --stage 3.")
            if np.isnan(log_probabilities).any():
                fallbacks.add(utterance.id)
            each = goodness(log_probabilities)
            raw.append(each.mean())
            evidence.append(said)
            words.append(list(zip(prompt, self.calibrated(each).tolist(), strict=True)))
            details.append(self.details(data, utterance, heard, raw[-1]))
        scores = self.calibrated(np.array(raw))
        whole = Predictions(scores, np.array(raw), words, fallbacks, np.array(evidence))
        return self.with_details(whole, details)

    def _from_model(self, data: Dataset) -> Iterator[tuple[Heard | Summary, np.ndarray, float]]:
        (kind,) = gop_kinds(self.config)
        return ((s, s.words, s.gain) for s in map(Summary.from_matrix, data.all_features(kind)))

    def _from_hmms(self, data: Dataset) -> Iterator[tuple[Heard | Summary, np.ndarray, float]]:
        for heard, aligned in self.align(data):
            count = len(heard.words)
            ratios = _word_ratios(aligned, count) if aligned else np.full(count, np.nan)
            yield heard, ratios, self.evidence(heard, aligned)


def _word_ratios(aligned: Aligned, words: int) -> np.ndarray:
    """The log likelihood ratio of the prompt's phone to the best, by frame, phone and then word."""
    ratios = phone_ratios(aligned.scores)[np.arange(len(aligned.nodes)), aligned.pdfs // STATES]
    spoken = [segment for segment in aligned.segments() if segment.word is not None]
    owners = np.array([segment.word for segment in spoken])
    means = [ratios[segment.start : segment.end].mean() for segment in spoken]
    return np.bincount(owners, means, words) / np.bincount(owners, minlength=words)
