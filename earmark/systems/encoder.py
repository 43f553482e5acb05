"""A kernel regression on what a frozen pretrained model makes of the speech and its prompt."""

import numpy as np

from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.features.pretrained.summary import Summary, goodness
from earmark.jobs.seeds import derive_seed
from earmark.ratings.folds import stratified_folds
from earmark.ratings.table import Targets, speaker_scores
from earmark.systems.base import Fitting, Predictions, State, System, nest, unnest
from earmark.systems.dataset import Dataset
from earmark.systems.kernel_ridge import fit_kernel_ridge, predict_kernel_ridge

SHARES = (0.3, 0.5, 0.2)  # of the kernel's distance: the sound, the prompt, the words' mean score
_PENALTY_FOLDS = 4

Example = tuple[Utterance, list[np.ndarray]]


class Encoder(System):
    """Two heads: "prompted", and "unprompted" for speech that comes without its text."""

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        examples = self._examples(train.rated(), fitting.seed)
        self.state = nest(
            "unprompted", _fit_head([(u, v[:1]) for u, v in examples], train.ratings, fitting.seed)
        )
        fitting.progress(0.5, "with prompts")
        prompted = [(u, views) for u, views in examples if len(views) > 1]
        if 2 * len(prompted) > len(examples):
            self.state |= nest("prompted", _fit_head(prompted, train.ratings, fitting.seed))

    def predict(self, data: Dataset) -> Predictions:
        views = list(map(_views, data.all_features("encoder")))
        prompted = np.array([self._reads_prompts and len(each) > 1 for each in views], bool)
        scores = np.empty(len(views))
        for head, chosen, used in (("prompted", prompted, 3), ("unprompted", ~prompted, 1)):
            if chosen.any():
                inputs = np.stack([np.concatenate(views[i][:used]) for i in np.flatnonzero(chosen)])
                scores[chosen] = self._apply(unnest(head, self.state), inputs)
        bare = {
            u.id for u, has_prompt in zip(data.utterances, prompted, strict=True) if not has_prompt
        }
        return Predictions(scores, fallbacks=bare if self._reads_prompts else set())

    @property
    def remark(self) -> str:
        return "" if self._reads_prompts else "without prompts"

    @property
    def _reads_prompts(self) -> bool:
        return "prompted.duals" in self.state

    def _apply(self, head: State, inputs: np.ndarray) -> np.ndarray:
        if inputs.shape[1] != len(head["mean"]):
            raise UserError(
                f"{self.config.encoder.model} is not the model that {self.name} was fitted on."
                " Put that model back, or fit again from stage 3."
            )
        return predict_kernel_ridge(head, inputs)

    def _examples(self, rated: Dataset, seed: int) -> list[Example]:
        """The originals, and then as many copies as there is room for."""
        settings = self.config.encoder
        versions = [
            (u, version)
            for u in rated.utterances
            for version in range(len(rated.lengths("encoder", u)) if settings.copies else 1)
        ]
        versions.sort(key=lambda each: (each[1] > 0, derive_seed(seed, each[0].id, each[1])))
        return [
            (u, _views(rated.features("encoder", u, version)))
            for u, version in versions[: settings.max_examples]
        ]


def _views(matrix: np.ndarray) -> list[np.ndarray]:
    summary = Summary.from_matrix(matrix)
    if not len(summary.words):
        return [summary.sound]
    words = goodness(summary.words).mean(keepdims=True, dtype=np.float32)
    return [summary.sound, summary.prompt, words]


def _fit_head(examples: list[Example], targets: Targets, seed: int) -> State:
    utterances = [utterance for utterance, _ in examples]
    scores = speaker_scores(utterances, targets)
    fold_of = stratified_folds(scores, scores, _PENALTY_FOLDS, seed)
    views = [np.stack(view) for view in zip(*(views for _, views in examples), strict=True)]
    return fit_kernel_ridge(
        views,
        SHARES[: len(views)],
        np.array([targets[u.id] for u in utterances]),
        np.array([fold_of[u.speaker] for u in utterances]),
    )
