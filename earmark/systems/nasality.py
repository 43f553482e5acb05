"""Nasal against oral posteriors, after Mathad et al.'s objective hypernasality measure.

A frame classifier learns from typical speech alone. Scoring needs neither ratings nor text.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from earmark.align.hmm import Aligned, Segment
from earmark.align.training import training_sample
from earmark.errors import UserError
from earmark.phonetics.phones import is_nasal, is_vowel, phone_class
from earmark.systems.base import Fitting, Predictions
from earmark.systems.dataset import Dataset
from earmark.systems.other_corpus import read_speech
from earmark.systems.typical import HmmSystem, typical_speakers

NASAL_CONSONANT, NASAL_VOWEL, ORAL_CONSONANT, ORAL_VOWEL, OTHER = range(5)
NASAL, ORAL = [NASAL_CONSONANT, NASAL_VOWEL], [ORAL_CONSONANT, ORAL_VOWEL]
_HIDDEN = (128, 128)
_FEWEST_FRAMES = 50  # of nasal sounds, and of oral ones


class Nasality(HmmSystem):
    def fit(self, train: Dataset, fitting: Fitting) -> None:
        speech = self._typical_speech(train, fitting.seed)
        self.fit_hmms(speech, fitting)
        fitting.progress(0.5, "classifier")
        self._fit_classifier(list(self.labelled_frames(speech)), fitting.seed)
        self.calibrate(train, fitting)

    def predict(self, data: Dataset) -> Predictions:
        raw = np.empty(len(data.utterances))
        for index, utterance in enumerate(data.utterances):
            ratios, voiced = self.frame_ratios(self.front_end(data.audio(utterance), "").frames)
            raw[index] = np.average(ratios, weights=voiced)
        return Predictions(self.calibrated(raw), raw)

    def frame_ratios(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's log of P(nasal) / P(oral), and the probability that it is either."""
        values = (frames - self.state["mean"]) / self.state["deviation"]
        for layer in range(len(_HIDDEN) + 1):
            values = values.clip(0) if layer else values
            values = values @ self.state[f"weights{layer}"] + self.state[f"biases{layer}"]
        posteriors = np.full((len(frames), OTHER + 1), 1e-30)
        posteriors[:, self.state["classes"]] += np.exp(values - values.max(axis=1, keepdims=True))
        nasal, oral = posteriors[:, NASAL].sum(axis=1), posteriors[:, ORAL].sum(axis=1)
        return np.log(nasal / oral), (nasal + oral) / posteriors.sum(axis=1)

    def labelled_frames(self, speech: Dataset) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The frames and their classes, for each utterance that can be aligned."""
        for heard, aligned in self.align(speech):
            if aligned:
                yield heard.frames, _classes(aligned)

    def _typical_speech(self, train: Dataset, seed: int) -> Dataset:
        settings = self.config.nasality
        if settings.corpus:
            return read_speech(settings.corpus, self.config, settings.training_minutes)
        typical = typical_speakers(train, self.config.scale)
        amount = self.config.hmm.model_copy(update={"training_minutes": settings.training_minutes})
        return replace(typical, utterances=training_sample(typical.utterances, amount, seed))

    def _fit_classifier(self, labelled: list[tuple[np.ndarray, np.ndarray]], seed: int) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        classes = np.concatenate([np.empty(0, int), *(each for _, each in labelled)])
        for name, wanted in (("nasal", NASAL), ("voiced oral", ORAL), ("other", [OTHER])):
            if np.isin(classes, wanted).sum() < _FEWEST_FRAMES:
                raise UserError(
                    f"{self.name} found too few {name} sounds in the typical speech. Set"
                    " nasality.corpus to one whose prompts have them, or give a lexicon in IPA."
                )
        frames = np.concatenate([each for each, _ in labelled])
        mean, deviation = frames.mean(axis=0), frames.std(axis=0) + 1e-6
        epochs = self.config.nasality.epochs
        network = MLPClassifier(_HIDDEN, alpha=0.01, max_iter=epochs, random_state=seed % 2**32)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((frames - mean) / deviation, classes)
        self.state |= {"mean": mean, "deviation": deviation, "classes": network.classes_}
        self.state |= {f"weights{layer}": each for layer, each in enumerate(network.coefs_)}
        self.state |= {f"biases{layer}": each for layer, each in enumerate(network.intercepts_)}


def _classes(aligned: Aligned) -> np.ndarray:
    segments = aligned.segments()
    classes = [
        _class_of(segment, segments[max(index - 1, 0) : index + 2])
        for index, segment in enumerate(segments)
    ]
    return np.repeat(classes, [segment.end - segment.start for segment in segments])


def _class_of(segment: Segment, around: list[Segment]) -> int:
    """A vowel beside a nasal consonant of its own word counts as nasalised."""
    if is_vowel(segment.phone):
        beside = (phone_class(s.phone) == "nasal" for s in around if s.word == segment.word)
        return NASAL_VOWEL if is_nasal(segment.phone) or any(beside) else ORAL_VOWEL
    if is_nasal(segment.phone):
        return NASAL_CONSONANT
    voiced = phone_class(segment.phone) in ("semivowel", "voiced stop", "voiced fricative")
    return ORAL_CONSONANT if voiced else OTHER
