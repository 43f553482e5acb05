"""A kernel regression on what a frozen pretrained model makes of the speech and its prompt."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.features.pretrained.summary import Summary, goodness
from earmark.jobs.seeds import derive_seed
from earmark.systems.base import Fitting, Predictions, State, System, nest, unnest
from earmark.systems.dataset import Dataset
from earmark.systems.kernel_ridge import KernelRidge, predict_kernel_ridge
from earmark.systems.other_words import RECOGNISER

SHARES = (0.3, 0.5, 0.2)  # of the kernel's distance: the sound, the prompt, the words' mean score
_PAUSE_SHARE = 0.03  # beside those, on a scale of timing
_VIEWS = {"unprompted": 1, "prompted": 3}  # by head
_AT_ONCE = 1024  # utterances

Example = tuple[Utterance, int]  # and its version
Pauses = dict[str, list[np.ndarray]]  # by utterance id: one view more, or none


class Encoder(System):
    """Two heads: "prompted", and "unprompted" for speech that comes without its text."""

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        rated = train.rated()
        key = "heads", self.config.scale.timing, *(u.id for u in rated.utterances)
        heads = fitting.shared(key, lambda: list(self._heads(rated, fitting)))
        for head, examples, ridge in heads:
            targets = np.array([rated.ratings[u.id] for u, _ in examples])
            self.state |= nest(head, ridge.fit(targets, np.array([u.speaker for u, _ in examples])))
        if self._reads_prompts:
            gains = fitting.shared(
                ("gains", *(u.id for u in train.utterances)),
                lambda: np.array(
                    [Summary.from_matrix(m).gain for m in train.all_features("encoder")]
                ),
            )
            self.fit_prompt_limit(train, gains, RECOGNISER)

    def predict(self, data: Dataset) -> Predictions:
        return self._predict(data, self._reads_prompts)

    def predict_by_sound(self, data: Dataset) -> np.ndarray:
        return self._predict(data, with_prompts=False).scores

    def _predict(self, data: Dataset, with_prompts: bool) -> Predictions:
        each, scores, heads, gains = data.all_features("encoder"), [np.empty(0)], list[str](), []
        pauses = self._pauses(data)
        while matrices := list(islice(each, _AT_ONCE)):
            ids = [u.id for u in data.utterances[len(heads) :][:_AT_ONCE]]
            views = list(map(_views, matrices))
            gains += [Summary.from_matrix(matrix).gain for matrix in matrices]
            used = ["prompted" if with_prompts and v[1:] else "unprompted" for v in views]
            scores.append(np.empty(len(views)))
            for head in set(used):
                chosen = [index for index, name in enumerate(used) if name == head]
                inputs = np.stack(
                    [np.concatenate(views[i][: _VIEWS[head]] + pauses[ids[i]]) for i in chosen]
                )
                scores[-1][chosen] = self._apply(unnest(head, self.state), inputs)
            heads += used
        bare = {u.id for u, head in zip(data.utterances, heads, strict=True) if head != "prompted"}
        fallbacks = bare if with_prompts else set()
        return Predictions(np.concatenate(scores), fallbacks=fallbacks, evidence=np.array(gains))

    @property
    def remark(self) -> str:
        return "" if self._reads_prompts else "without prompts"

    @property
    def _reads_prompts(self) -> bool:
        return "prompted.duals" in self.state

    def _pauses(self, data: Dataset) -> Pauses:
        """The model is not given long pauses, so a scale of timing has their length as a view."""
        timing = self.config.scale.timing
        return {
            u.id: [np.log1p([data.pause_cut(u)], dtype=np.float32)] if timing else []
            for u in data.utterances
        }

    def _apply(self, head: State, inputs: np.ndarray) -> np.ndarray:
        if inputs.shape[1] != len(head["mean"]):
            raise UserError(
                f"{self.config.encoder.model} is not the model that {self.name} was fitted on."
                " Put that model back, or fit again from stage 3."
            )
        return predict_kernel_ridge(head, inputs)

    def _heads(
        self, rated: Dataset, fitting: Fitting
    ) -> Iterator[tuple[str, list[Example], KernelRidge]]:
        examples, pauses = self._examples(rated, fitting.seed), self._pauses(rated)
        yield "unprompted", examples, _ridge(rated, examples, _VIEWS["unprompted"], pauses)
        fitting.progress(0.5, "with prompts")
        prompted = [each for each in examples if _views(rated.features("encoder", *each))[1:]]
        if 2 * len(prompted) > len(examples):
            yield "prompted", prompted, _ridge(rated, prompted, _VIEWS["prompted"], pauses)

    def _examples(self, rated: Dataset, seed: int) -> list[Example]:
        """In random order, the originals first, since the kernel's landmarks are the first."""
        settings = self.config.encoder
        versions = [
            (u, version)
            for u in rated.utterances
            for version in range(len(rated.lengths("encoder", u)) if settings.copies else 1)
        ]
        versions.sort(key=lambda each: (each[1] > 0, derive_seed(seed, each[0].id, each[1])))
        return versions[: settings.max_examples]


def _views(matrix: np.ndarray) -> list[np.ndarray]:
    summary = Summary.from_matrix(matrix)
    if not len(summary.words):
        return [summary.sound]
    words = goodness(summary.words).mean(keepdims=True, dtype=np.float32)
    return [summary.sound, summary.prompt, words]


def _ridge(data: Dataset, examples: list[Example], used: int, pauses: Pauses) -> KernelRidge:
    def views(example: Example) -> list[np.ndarray]:
        return _views(data.features("encoder", *example))[:used] + pauses[example[0].id]

    widths = list(map(len, views(examples[0])))
    shares = (*SHARES[:used], _PAUSE_SHARE)[: len(widths)]
    return KernelRidge(lambda: map(np.concatenate, map(views, examples)), widths, shares)
