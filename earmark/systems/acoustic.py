"""A ridge regression on the acoustic measures: the classical baseline, with nothing to download."""

from itertools import product

import numpy as np

from earmark.features.acoustic import COLUMNS, NEEDS_WIDE_BAND, TASKS, is_sustained
from earmark.systems.base import Fitting, Predictions, State, System, nest, unnest
from earmark.systems.dataset import Dataset

_PENALTIES = np.array([0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0])
_WITHIN = 0.5  # the weight of an item's difference from its speaker's mean, against that mean's
_LIMIT = 3.5  # deviations: no measure can carry a score far beyond what training showed
_FOLDS, _FEWEST_SPEAKERS = 5, 5
_SKEWED = np.isin(
    COLUMNS, ("jitter", "shimmer", "f0", "f0_sd", "duration", "f0_step", "level_step")
)
_WIDE = np.isin(COLUMNS, NEEDS_WIDE_BAND)
_DURATION, _RATE, _PAUSES = map(COLUMNS.index, ("duration", "rate", "pauses"))


class Acoustic(System):
    """A head for each task, since a measure reads quite differently in a vowel and in a sentence.

    Each has a twin for narrow-band speech, which does without the measures that such speech lacks.
    """

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        rated = train.rated()
        inputs, tasks, narrow = self._inputs(rated)
        targets, speakers = rated.targets, np.array([u.speaker for u in rated.utterances])

        def is_enough(rows: np.ndarray) -> bool:
            return len(set(speakers[rows])) >= _FEWEST_SPEAKERS

        commonest = max(TASKS, key=tasks.tolist().count)
        for task in TASKS:
            own = tasks == task
            if task != commonest and not is_enough(own):
                continue
            # A few narrow recordings must not teach that a missing measure means a disorder.
            for band, rows in {"wide": own & ~narrow, "narrow": own}.items():
                if band == "narrow" or is_enough(rows) or not narrow[own].any():
                    head = _fit(_in_band(inputs[rows], band), targets[rows], speakers[rows])
                    self.state |= nest(f"{task}.{band}", head)

    def predict(self, data: Dataset) -> Predictions:
        inputs, tasks, narrow = self._inputs(data)
        learnt = [task for task in TASKS if f"{task}.narrow.weights" in self.state]
        tasks[~np.isin(tasks, learnt)] = learnt[0]
        scores = np.empty(len(inputs))
        for task, is_narrow in product(learnt, (False, True)):
            band = "wide" if not is_narrow and f"{task}.wide.weights" in self.state else "narrow"
            head = unnest(f"{task}.{band}", self.state)
            rows = (tasks == task) & (narrow == is_narrow)
            terms = _terms(head, _in_band(inputs[rows], band))
            scores[rows] = terms @ head["weights"] + head["offset"]
        return Predictions(scores)

    def _inputs(self, data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[utterances, columns]; and for each utterance its task, and whether it is narrow."""
        rows = np.array(list(data.all_features("acoustic")), float).reshape(-1, len(COLUMNS))
        tasks = np.array(["vowel" if is_sustained(row) else "speech" for row in rows], object)
        if not self.config.scale.timing:  # only a scale of timing may hear a long pause
            speaking = 1 - rows[:, _PAUSES] / 100
            rows[:, _DURATION] *= speaking
            rows[:, _RATE] /= speaking
            rows[:, _PAUSES] = 0
        rows[:, _SKEWED] = np.log(rows[:, _SKEWED] + 0.01)
        return rows, tasks, np.isnan(rows[:, _WIDE]).all(axis=1)


def _in_band(inputs: np.ndarray, band: str) -> np.ndarray:
    return inputs if band == "wide" else inputs[:, ~_WIDE]


def _terms(head: State, inputs: np.ndarray) -> np.ndarray:
    """Each measure; its distance from the mean, since too high and too low may both be wrong; and
    whether it is missing, which says much if the cause is that there was no voice.
    """
    standard = np.nan_to_num((inputs - head["mean"]) / head["deviation"]).clip(-_LIMIT, _LIMIT)
    return np.hstack([standard, np.abs(standard), np.isnan(inputs)])


def _fit(inputs: np.ndarray, targets: np.ndarray, speakers: np.ndarray) -> State:
    """With the penalty that does best on folds of these speakers."""
    known = np.ma.masked_invalid(inputs)
    deviation = known.std(axis=0).filled(0)
    head = {
        "mean": known.mean(axis=0).filled(0),
        "deviation": np.where(deviation > 1e-6, deviation, 1),
    }
    table = np.column_stack([_terms(head, inputs), targets])
    centre = table.mean(axis=0)
    _, owners, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), len(centre)))
    np.add.at(means, owners, table / counts[owners, None])
    # Items are noisy, and it is mostly their mean that is used. Least squares on the items
    # themselves would draw that mean towards the middle of the scale.
    table = means[owners] + _WITHIN * (table - means[owners])

    errors, folds = np.zeros(len(_PENALTIES)), owners % _FOLDS
    for fold in range(min(_FOLDS, len(counts)) if len(counts) > 2 else 0):
        rest = table[folds != fold]
        left_out = table[folds == fold] - rest.mean(axis=0)
        errors += ((left_out[:, :-1] @ _ridge(rest) - left_out[:, -1:]) ** 2).sum(axis=0)
    weights = _ridge(table)[:, -1 - errors[::-1].argmin()]  # of equals, the heaviest penalty
    return head | {"weights": weights, "offset": centre[-1:] - centre[:-1] @ weights}


def _ridge(table: np.ndarray) -> np.ndarray:
    """[terms, penalties]: the weights that give the table's last column from its others."""
    covariance = np.cov(table, rowvar=False, bias=True)
    values, vectors = np.linalg.eigh(covariance[:-1, :-1])
    return vectors @ ((vectors.T @ covariance[:-1, -1:]) / (values[:, None] + _PENALTIES))
