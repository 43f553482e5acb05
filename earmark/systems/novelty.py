"""How unlike the training speech an utterance is: what its main directions leave unexplained."""

import numpy as np

from earmark.systems.base import State
from earmark.systems.head import components, normaliser, standardise

_DIRECTIONS = 32
_FOLDS = 4
_FEWEST_SPEAKERS = 12
_USUAL = 0.99  # of the utterances of speakers who were left out lie under the limit


def fit_novelty(rows: np.ndarray, speakers: np.ndarray) -> State:
    """Empty if the speakers are too few to say what is usual."""
    names, numbers = np.unique(speakers, return_inverse=True)
    if len(names) < _FEWEST_SPEAKERS:
        return {}
    folds = numbers % _FOLDS
    unheard = [novelty(_usual(rows[folds != n]), rows[folds == n]) for n in range(_FOLDS)]
    limit = np.quantile(np.concatenate(unheard), [_USUAL])
    return _usual(rows) | {"limit": limit.clip(1e-6)}


def novelty(state: State, rows: np.ndarray) -> np.ndarray:
    """Above 1, a row is unlike those in training. As a share, since severe speech is far from
    the mean, but in familiar directions.
    """
    standard = standardise(state, rows).astype(float)
    left = standard - standard @ state["directions"] @ state["directions"].T
    return np.linalg.norm(left, axis=1) / (np.linalg.norm(standard, axis=1) + 1e-9) / state["limit"]


def _usual(rows: np.ndarray) -> State:
    # Far fewer directions than rows, so that none is one recording's own.
    state, most = normaliser(rows), min(_DIRECTIONS, max(min(rows.shape) // 8, 1))
    return state | {"directions": components(standardise(state, rows), most), "limit": np.ones(1)}
