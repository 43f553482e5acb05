"""Ridge regression with a Gaussian kernel over several views of an utterance.

Up to LANDMARKS examples, it is exact. Beyond that, every example is still trained on, but each is
described by its likeness to the first LANDMARKS (the Nyström method), so time grows linearly.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from earmark.systems.base import State
from earmark.systems.examples import fit_normaliser

GAMMA = 0.2  # on a squared distance that averages 2 between training examples
PENALTIES = np.array([0.03, 0.1, 0.3, 1.0, 3.0, 10.0])
LANDMARKS = 2048
_STEP = 1 / 16  # deviations: examples are kept as bytes
_LIMIT = 127 * _STEP
_BLOCK = 512


class KernelRidge:
    """All of a fit that does not depend on the targets, so that several scales can share it."""

    def __init__(
        self,
        rows: Callable[[], Iterable[np.ndarray]],
        widths: Sequence[int],
        shares: Sequence[float],
        landmarks: int = LANDMARKS,
    ) -> None:
        """Each row joins views of these widths, and a view has its share of the distance whatever
        its width. `rows` is read more than once, so that a large corpus need not be in memory.
        """
        weights = [share / sum(shares) / max(w, 1) for share, w in zip(shares, widths, strict=True)]
        self._state = state = fit_normaliser(_blocks(rows()))
        state["scale"] = np.repeat(np.sqrt(weights), widths).astype(np.float32)
        coded = (
            np.rint(_standardise(state, b) / _STEP).astype(np.int8)
            for b in _blocks(rows(), landmarks)
        )
        state["examples"] = next(coded)
        points = state["examples"] * (_STEP * state["scale"])

        own = _kernel(points, points)
        values, vectors = np.linalg.eigh(own.astype(float))
        real = values > 1e-4  # the rest is the kernel's rounding
        values, vectors = values[real], vectors[:, real]
        self._to_duals = vectors / np.sqrt(values)
        blocks = [(vectors * np.sqrt(values)).astype(np.float32)]
        if others := [
            (_kernel(block * (_STEP * state["scale"]), points) @ self._to_duals).astype(np.float32)
            for block in coded
        ]:
            scatter = np.diag(values) + sum((block.T @ block).astype(float) for block in others)
            values, turn = np.linalg.eigh(scatter)
            self._to_duals = self._to_duals @ turn
            blocks += others
            for block in blocks:
                block[:] = block @ turn.astype(np.float32)
        self._features = np.vstack(blocks)  # [examples, components], whose columns are orthogonal
        self._shrinkage = 1 / (values + PENALTIES[:, None])  # [penalties, components]

    def fit(self, targets: np.ndarray, speakers: np.ndarray) -> State:
        """With the penalty that has the least error when each speaker is left out in turn."""
        centred = (targets - targets.mean()).astype(np.float32)
        weights = self._shrinkage * (centred @ self._features)
        residuals = centred - weights.astype(np.float32) @ self._features.T
        order = np.argsort(speakers, kind="stable")
        groups = np.split(order, np.unique(speakers[order], return_index=True)[1][1:])
        errors = sum(self._left_out_error(group[:LANDMARKS], residuals) for group in groups)
        best = np.argmin(errors)
        return self._state | {
            "offset": targets.mean(keepdims=True),
            "penalty": PENALTIES[[best]],
            "duals": self._to_duals @ weights[best],
        }

    def _left_out_error(self, group: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """For each penalty. With H the group's block of the hat matrix, its residuals in a fit
        without it are (I - H)^-1 times those in the whole fit, so nothing is fitted again.
        """
        features = self._features[group].astype(float)
        hats = (features * self._shrinkage[:, None]) @ features.T
        left_out = np.linalg.solve(np.eye(len(group)) - hats, residuals[:, group, None])
        return (left_out**2).sum(axis=(1, 2))


def predict_kernel_ridge(state: State, inputs: np.ndarray) -> np.ndarray:
    """[utterances, all views' dims] to scores. In float64, so that batching leaves no trace."""
    scale = state["scale"].astype(float)
    points, scores = _standardise(state, inputs) * scale, state["offset"].repeat(len(inputs))
    for start in range(0, len(state["duals"]), _BLOCK):
        examples = state["examples"][start : start + _BLOCK] * (_STEP * scale)
        scores += _kernel(points, examples) @ state["duals"][start : start + _BLOCK]
    return scores


def _blocks(rows: Iterable[np.ndarray], size: int = _BLOCK) -> Iterator[np.ndarray]:
    rows = iter(rows)
    while block := list(islice(rows, size)):
        yield np.stack(block)


def _standardise(state: State, inputs: np.ndarray) -> np.ndarray:
    return ((inputs - state["mean"]) / state["deviation"]).clip(-_LIMIT, _LIMIT)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distances = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * (a @ b.T)
    return np.exp(-GAMMA * distances)
