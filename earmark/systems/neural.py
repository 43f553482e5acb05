"""The recurrent and feed-forward networks of both papers, as systems."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from earmark.config import Training
from earmark.corpus.utterance import RATE, Utterance, by_sitting
from earmark.features.sounds import heard
from earmark.features.spectral import Spectral
from earmark.models.base import Network
from earmark.models.networks import build_network
from earmark.systems.base import Fitting, Predictions, System, nest, unnest
from earmark.systems.catalog import CATALOG
from earmark.systems.dataset import Dataset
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


class NetworkSystem(System):
    @property
    def settings(self) -> Training:
        return getattr(self.config, self.name)

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        train = replace(train.rated(), timed=self.config.scale.timing)
        groups = self._groups(train)
        targets = group_targets(train, groups)
        inputs = fit_normaliser(train.features(self.settings.features, u) for u in train.utterances)
        outputs = fit_normaliser([targets[:, None]])
        network = self._build(len(inputs["mean"]), fitting.seed)
        loop.fit(
            network,
            FeatureExamples(train, groups, self.settings, inputs, normalise(targets, outputs)),
            schedule_of(self.settings),
            seed=fitting.seed,
            checkpoint=fitting.scratch / "checkpoint.safetensors",
            progress=fitting.progress,
        )
        self.state = nest("inputs", inputs) | nest("outputs", outputs)
        self.state |= nest("network", inference.weights_of(network))

    def predict(self, data: Dataset) -> Predictions:
        data = replace(data, timed=self.config.scale.timing)
        groups = self._groups(data)
        inputs = unnest("inputs", self.state)
        examples = FeatureExamples(data, groups, self.settings, inputs, np.empty(0))
        scores = inference.predict(self._network, examples)
        return Predictions(spread(data, groups, denormalise(scores, unnest("outputs", self.state))))

    def attention(self, data: Dataset, utterance: Utterance) -> tuple[np.ndarray, np.ndarray]:
        """When each frame that the network saw starts, in seconds, and its attention to them."""
        kind, shorten = self.settings.features, not self.config.scale.timing
        extractor = data.source.extractor(kind)
        pcm, skipped = heard(data.source.recorded(utterance), data.source.front_end)
        matrix = extractor.extract(pcm)
        assert isinstance(extractor, Spectral)
        frames = normalise(extractor.finish(matrix, shorten), unnest("inputs", self.state))
        starts = (
            extractor.frame_starts(extractor.speech_frames(matrix, shorten)[0]) + skipped / RATE
        )
        return starts, inference.attention(self._network, frames)

    def _groups(self, data: Dataset) -> list[list[Utterance]]:
        if CATALOG[self.name].unit == "speaker":
            return list(by_sitting(data.utterances).values())
        return [[utterance] for utterance in data.utterances]

    def _build(self, input_dim: int, seed: int) -> Network:
        sizes = self.settings.model_dump(exclude=set(Training.model_fields))
        return build_network(self.name, input_dim, seed=seed, **sizes)

    @cached_property
    def _network(self) -> Network:
        network = self._build(len(self.state["inputs.mean"]), seed=0)
        inference.load_weights(network, unnest("network", self.state))
        return network
