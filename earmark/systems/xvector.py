"""Quintas et al.'s baseline: one x-vector for all of a speaker's words, then a shallow network."""

from dataclasses import dataclass

import numpy as np

from earmark.corpus.utterance import Utterance, by_sitting
from earmark.models.base import Network
from earmark.models.networks import build_network
from earmark.systems.base import Fitting, Predictions, System, nest, unnest
from earmark.systems.dataset import Dataset
from earmark.systems.embeddings import read_embeddings
from earmark.systems.examples import (
    FeatureExamples,
    denormalise,
    fit_normaliser,
    group_targets,
    normalise,
    schedule_of,
    spread,
)
from earmark.train import inference, loop
from earmark.train.schedule import Schedule


@dataclass
class _VectorExamples:
    vectors: np.ndarray
    targets: np.ndarray

    @property
    def lengths(self) -> list[list[int]]:
        return [[1]] * len(self.vectors)

    def read(self, example: int, version: int) -> list[np.ndarray]:
        return [self.vectors[example : example + 1]]


class Xvector(System):
    @property
    def remark(self) -> str:
        return "" if self.config.xvector.embeddings else "not pretrained"

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        if not self.config.xvector.embeddings:
            self._fit_tdnn(train, fitting)
        groups = list(by_sitting(train.rated().utterances).values())
        vectors, targets = self._embed(train, groups), group_targets(train, groups)
        inputs, outputs = fit_normaliser([vectors]), fit_normaliser([targets[:, None]])
        head = build_network("shallow", vectors.shape[1], seed=fitting.seed)
        loop.fit(
            head,
            _VectorExamples(normalise(vectors, inputs), normalise(targets, outputs)),
            Schedule(self.config.xvector.head_epochs, batch_size=16, learning_rate=0.001),
            seed=fitting.seed,
            checkpoint=fitting.scratch / "head.safetensors",
            progress=lambda fraction, note: fitting.progress(0.9 + fraction / 10, note),
        )
        self.state |= nest("inputs", inputs) | nest("outputs", outputs)
        self.state |= nest("head", inference.weights_of(head))

    def predict(self, data: Dataset) -> Predictions:
        groups = list(by_sitting(data.utterances).values())
        vectors = normalise(self._embed(data, groups), unnest("inputs", self.state))
        head = build_network("shallow", vectors.shape[1], seed=0)
        inference.load_weights(head, unnest("head", self.state))
        scores = inference.predict(head, ([vector[None]] for vector in vectors))
        return Predictions(spread(data, groups, denormalise(scores, unnest("outputs", self.state))))

    def _fit_tdnn(self, train: Dataset, fitting: Fitting) -> None:
        settings = self.config.xvector
        speakers, classes = np.unique([u.speaker for u in train.utterances], return_inverse=True)
        frames = fit_normaliser(train.features(settings.features, u) for u in train.utterances)
        self.state = nest("frames", frames) | {"classes": np.array([len(speakers)])}
        tdnn = self._build_tdnn(fitting.seed)
        loop.fit(
            tdnn,
            FeatureExamples(train, [[u] for u in train.utterances], settings, frames, classes),
            schedule_of(settings),
            seed=fitting.seed,
            checkpoint=fitting.scratch / "tdnn.safetensors",
            progress=lambda fraction, note: fitting.progress(0.9 * fraction, note),
        )
        self.state |= nest("tdnn", inference.weights_of(tdnn))

    def _build_tdnn(self, seed: int) -> Network:
        return build_network(
            "tdnn",
            len(self.state["frames.mean"]),
            seed=seed,
            classes=int(self.state["classes"][0]),
            width=self.config.xvector.width,
            embedding_dim=self.config.xvector.embedding_dim,
        )

    def _embed(self, data: Dataset, groups: list[list[Utterance]]) -> np.ndarray:
        settings = self.config.xvector
        if settings.embeddings:
            return read_embeddings(settings.embeddings, [group[0] for group in groups])
        tdnn = self._build_tdnn(seed=0)
        inference.load_weights(tdnn, unnest("tdnn", self.state))
        examples = FeatureExamples(
            data, groups, settings, unnest("frames", self.state), np.empty(0)
        )
        return np.stack([inference.embed(tdnn, matrices) for matrices in examples])
