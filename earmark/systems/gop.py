"""Goodness of pronunciation: how likely a recogniser finds each word of the prompt."""

from collections.abc import Iterator

import numpy as np

from earmark.align.graph import STATES
from earmark.align.hmm import Aligned
from earmark.errors import UserError
from earmark.features.kinds import gop_kinds
from earmark.features.pretrained.summary import Summary, goodness
from earmark.phonetics.lexicon import words_of
from earmark.systems.base import Fitting, Predictions
from earmark.systems.dataset import Dataset
from earmark.systems.other_words import HMMS, RECOGNISER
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

    def predict(self, data: Dataset) -> Predictions:
        found = self._from_model(data) if self.config.gop.model else self._from_hmms(data)
        raw, words, fallbacks, evidence = [], [], set(), []
        for utterance, (log_probabilities, said) in zip(data.utterances, found, strict=True):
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
        scores = self.calibrated(np.array(raw))
        return Predictions(scores, np.array(raw), words, fallbacks, np.array(evidence))

    def _from_model(self, data: Dataset) -> Iterator[tuple[np.ndarray, float]]:
        (kind,) = gop_kinds(self.config)
        return ((s.words, s.gain) for s in map(Summary.from_matrix, data.all_features(kind)))

    def _from_hmms(self, data: Dataset) -> Iterator[tuple[np.ndarray, float]]:
        for heard, aligned in self.align(data):
            count = len(heard.words)
            ratios = _word_ratios(aligned, count) if aligned else np.full(count, np.nan)
            yield ratios, self.evidence(heard, aligned)


def _word_ratios(aligned: Aligned, words: int) -> np.ndarray:
    """The log likelihood ratio of the prompt's phone to the best, by frame, phone and then word."""
    by_phone = aligned.scores.reshape(len(aligned.scores), -1, STATES).max(axis=2)
    ratios = by_phone[np.arange(len(by_phone)), aligned.pdfs // STATES] - by_phone.max(axis=1)
    spoken = [segment for segment in aligned.segments() if segment.word is not None]
    owners = np.array([segment.word for segment in spoken])
    means = [ratios[segment.start : segment.end].mean() for segment in spoken]
    return np.bincount(owners, means, words) / np.bincount(owners, minlength=words)
