"""Ridge regression with a Gaussian kernel over several views of an utterance."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from earmark.systems.base import State

GAMMA = 0.2  # on a squared distance that averages 2 between training examples
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_STEP = 1 / 16  # deviations: examples are kept as bytes
_LIMIT = 127 * _STEP
_BLOCK = 512


def fit_kernel_ridge(
    views: Sequence[np.ndarray], shares: Sequence[float], targets: np.ndarray, folds: np.ndarray
) -> State:
    """Each view is [examples, dims], and has its share of the distance whatever its dims.

    The penalty is the one with the least error on `folds`, which must keep a speaker together.
    """
    inputs = np.hstack(views)
    widths = [view.shape[1] for view in views]
    weights = [share / sum(shares) / max(w, 1) for share, w in zip(shares, widths, strict=True)]
    state = {
        "mean": inputs.mean(axis=0, dtype=float).astype(np.float32),
        "deviation": inputs.std(axis=0, dtype=float).astype(np.float32) + 1e-6,
        "scale": np.repeat(np.sqrt(weights), widths).astype(np.float32),
        "offset": targets.mean(keepdims=True),
    }
    state["examples"] = np.rint(_standardise(state, inputs) / _STEP).astype(np.int8)
    points = state["examples"] * (_STEP * state["scale"])
    kernel = _kernel(points, points)
    penalty = min(PENALTIES, key=lambda each: _held_out_error(kernel, targets, folds, each))
    state["penalty"] = np.array([penalty])
    state["duals"] = _solve(kernel, targets, penalty)
    return state


def predict_kernel_ridge(state: State, inputs: np.ndarray) -> np.ndarray:
    """[utterances, all views' dims] to scores. In float64, so that batching leaves no trace."""
    scale = state["scale"].astype(float)
    points, scores = _standardise(state, inputs) * scale, state["offset"].repeat(len(inputs))
    for start in range(0, len(state["duals"]), _BLOCK):
        examples = state["examples"][start : start + _BLOCK] * (_STEP * scale)
        scores += _kernel(points, examples) @ state["duals"][start : start + _BLOCK]
    return scores


def _standardise(state: State, inputs: np.ndarray) -> np.ndarray:
    return ((inputs - state["mean"]) / state["deviation"]).clip(-_LIMIT, _LIMIT)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distances = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * (a @ b.T)
    return np.exp(-GAMMA * distances)


def _solve(kernel: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    system = kernel.astype(float, order="F")
    system[np.diag_indices_from(system)] += penalty
    return cho_solve(cho_factor(system, overwrite_a=True), targets - targets.mean())


def _held_out_error(
    kernel: np.ndarray, targets: np.ndarray, folds: np.ndarray, penalty: float
) -> float:
    error = 0.0
    for fold in np.unique(folds):
        held, rest = folds == fold, folds != fold
        if rest.any():
            duals = _solve(kernel[np.ix_(rest, rest)], targets[rest], penalty)
            predicted = kernel[np.ix_(held, rest)] @ duals + targets[rest].mean()
            error += np.sum((predicted - targets[held]) ** 2)
    return error
