"""What a fit predicted for the speakers that it had not heard, by utterance id."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.store.atomic import write_json
from earmark.systems.base import PhoneScore, Predictions, WordScore

HELD_OUT = "held_out.json"
_KINDS = ("rated", "calibrated", "raw")


@dataclass
class HeldOut:
    scores: dict[str, float] = field(default_factory=dict)
    raw: dict[str, float] = field(default_factory=dict)
    noisy: dict[str, float] = field(default_factory=dict)  # with noise added to the test speech
    # One fold's scores for its own training speakers, from which a short test may be chosen.
    # Other folds' held-out scores would not do: their models heard this fold's test speakers.
    training: dict[str, float] = field(default_factory=dict)
    words: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    details: dict[str, list[WordScore]] = field(default_factory=dict)
    detail_kinds: dict[str, str] = field(default_factory=dict)
    fallbacks: list[str] = field(default_factory=list)
    other_words: list[str] = field(default_factory=list)  # their prompts seem not to be said
    remark: str = ""
    calibrated: bool = True

    def add(self, utterances: list[Utterance], predictions: Predictions) -> None:
        ids = [u.id for u in utterances]
        if not (finite := np.isfinite(predictions.scores)).all():
            raise UserError(
                f"The score of {ids[finite.argmin()]} is not a number. Check its audio."
            )
        self.scores |= dict(zip(ids, predictions.scores.tolist(), strict=True))
        if predictions.raw is not None:
            self.raw |= dict(zip(ids, predictions.raw.tolist(), strict=True))
        if predictions.words is not None:
            self.words |= dict(zip(ids, predictions.words, strict=True))
        if predictions.details is not None:
            self.details |= dict(zip(ids, predictions.details, strict=True))
            self.detail_kinds = predictions.detail_kinds
        self.fallbacks += sorted(predictions.fallbacks)
        self.other_words += sorted(predictions.other_words)

    def write(self, directory: Path) -> None:
        write_json(directory / HELD_OUT, asdict(self))

    @staticmethod
    def read(directory: Path) -> "HeldOut":
        stored = json.loads((directory / HELD_OUT).read_bytes())
        for words in stored.get("details", {}).values():
            words[:] = (
                WordScore(**word | {"phones": tuple(PhoneScore(**p) for p in word["phones"])})
                for word in words
            )
        return HeldOut(**stored)

    @staticmethod
    def pool(parts: Iterable["HeldOut"]) -> "HeldOut":
        pooled = HeldOut()
        for part in parts:
            for name in ("scores", "raw", "noisy", "words", "details"):
                getattr(pooled, name).update(getattr(part, name))
            for level, kind in part.detail_kinds.items():
                # A fold whose training speakers lack that level's ratings has the weaker kind.
                kinds = kind, pooled.detail_kinds.get(level, kind)
                pooled.detail_kinds[level] = max(kinds, key=_KINDS.index)
            pooled.fallbacks += part.fallbacks
            pooled.other_words += part.other_words
            pooled.remark, pooled.calibrated = part.remark, part.calibrated
        return pooled
