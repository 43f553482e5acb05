"""The one interface of all that maps speech to a score."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from earmark.config import Config
from earmark.systems.dataset import Dataset
from earmark.systems.other_words import Limits, is_judged, learn_limit

State = dict[str, np.ndarray]
PROMPT_LIMIT = "prompt_limit"  # in the state of a system that can tell when a prompt was not said


@dataclass(frozen=True)
class Fitting:
    """What a fit needs besides its data."""

    seed: int  # from (seed, system, fold)
    scratch: Path  # a folder that outlives an interruption, for checkpoints
    progress: Callable[[float, str], None] = lambda fraction, note: None
    memo: dict[Hashable, Any] = field(default_factory=dict)  # one for all the scales of a job
    details: bool = True  # whether it is to score words and phones too

    def shared[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work that ignores the ratings is done for one scale, and serves the others."""
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]


@dataclass(frozen=True)
class PhoneScore:
    """Times are seconds into the recording, and None for what could not be placed."""

    phone: str
    score: float
    start: float | None
    end: float | None


@dataclass(frozen=True)
class WordScore:
    word: str
    score: float
    start: float | None
    end: float | None
    phones: tuple[PhoneScore, ...]


@dataclass
class Predictions:
    """In the order of the dataset's utterances. A speaker system repeats a sitting's score."""

    scores: np.ndarray
    raw: np.ndarray | None = None  # before calibration, where that has a meaning of its own
    words: list[list[tuple[str, float]]] | None = None  # each word of each prompt, with its score
    fallbacks: set[str] = field(default_factory=set)  # ids scored by a fallback, which are counted
    evidence: np.ndarray | None = None  # that each prompt was said; see `other_words`
    other_words: set[str] = field(default_factory=set)  # ids whose prompt is doubted
    # Those of them that the system cannot score by their sound. A rated corpus keeps their scores,
    # and `earmark score` withholds them.
    withheld: set[str] = field(default_factory=set)
    details: list[list[WordScore]] | None = None  # each word again, with its times and phones
    detail_kinds: dict[str, str] = field(default_factory=dict)  # by level; see `details`
    novelty: np.ndarray | None = None  # above 1, an utterance is unlike the training speech


class System(ABC):
    """All that a system learns is in `state`: arrays only, and no speaker's name."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.config = config
        self.state: State = {}
        self.doubted_in_training: set[str] = set()  # ids, which no state may hold

    @abstractmethod
    def fit(self, train: Dataset, fitting: Fitting) -> None:
        """Fill `state`. `train` holds training speakers only; `train.rated()` drops the unrated."""

    @abstractmethod
    def predict(self, data: Dataset) -> Predictions:
        """Use only the config and `state`. `data` has no ratings."""

    def predict_by_sound(self, data: Dataset) -> np.ndarray | None:
        """Scores that owe nothing to the prompts, if a system that reads them has a way."""
        return None

    def score(self, data: Dataset) -> Predictions:
        """Predictions as users get them: made blind, and kept on the scale once calibrated."""
        predictions = self.predict(data := data.blind())
        if doubted := self._doubted(data, predictions.evidence):
            predictions.other_words = doubted
            if (scores := self.predict_by_sound(data.where(lambda u: u.id in doubted))) is None:
                predictions.withheld = set(doubted)
            else:
                predictions.scores[[u.id in doubted for u in data.utterances]] = scores
                predictions.fallbacks |= doubted
        if self.is_calibrated:
            scale = self.config.scale
            predictions.scores = np.clip(predictions.scores, scale.low, scale.high)
        return predictions

    @property
    def is_calibrated(self) -> bool:
        """False for a system that was fitted without ratings, and so has units of its own."""
        return True

    @property
    def remark(self) -> str:
        """What a table of results must say beside the system's name, if anything."""
        return ""

    def fit_prompt_limit(self, train: Dataset, evidence: np.ndarray, limits: Limits) -> None:
        judged = evidence.copy()
        for index in np.flatnonzero(evidence < limits.highest):
            if not is_judged(train.utterances[index].text, self.config.language):
                judged[index] = np.nan
        if (limit := learn_limit(judged, train.targets, self.config, limits)) is not None:
            self.state[PROMPT_LIMIT] = np.array([limit])
        self.doubted_in_training = self._doubted(train, evidence)

    def _doubted(self, data: Dataset, evidence: np.ndarray | None) -> set[str]:
        if evidence is None or PROMPT_LIMIT not in self.state:
            return set()
        low = (data.utterances[n] for n in np.flatnonzero(evidence < self.state[PROMPT_LIMIT]))
        return {u.id for u in low if is_judged(u.text, self.config.language)}


def nest(prefix: str, state: State) -> State:
    return {f"{prefix}.{name}": array for name, array in state.items()}


def unnest(prefix: str, state: State) -> State:
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in state.items() if name.startswith(start)}


def as_array(content: object) -> np.ndarray:
    """Text and tables as JSON bytes, since a state holds only arrays."""
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def from_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def fit_line(values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least-squares (slope, intercept), for np.polyval. Flat if the values do not vary."""
    centred = values - values.mean()
    slope = centred @ targets / (centred @ centred) if np.ptp(values) > 1e-9 else 0.0
    return np.array([slope, targets.mean() - slope * values.mean()])
