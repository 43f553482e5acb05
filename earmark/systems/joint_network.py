"""A small network that scores phones, words and their utterance together.

torch trains it. The same `_forward` runs on numpy's arrays, so scoring needs no torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.jobs.seeds import derive_seed
from earmark.systems.base import State

_WIDTH = 64
_MEMBERS = 4  # networks from different starts, whose scores are averaged
_EPOCHS = 14
_BATCH_PHONES, _FEWEST_BATCHES = 600, 20
_LEARNING_RATE, _DECAY = 3e-3, 0.3
_INPUT_DROPOUT, _DROPOUT = 0.3, 0.2
_LEVEL_WEIGHTS = (1.0, 1.0, 0.6)  # in the loss

Array = Any  # numpy's or torch's
Levels = tuple[np.ndarray, np.ndarray, np.ndarray]  # for [phones], [words] and [utterances]


@dataclass(frozen=True)
class Inputs:
    """One utterance's. Every column should have a deviation near 1."""

    phones: np.ndarray  # [phones, features]
    names: np.ndarray  # [phones]: which phone each should be, as a number
    words: np.ndarray  # [words, features]
    sizes: np.ndarray  # [words]: their numbers of phones


def predict_joint(state: State, inputs: Inputs) -> Levels:
    batch = _join([inputs])
    members = [
        _forward({name: array[n] for name, array in state.items()}, batch, lambda x, rate: x)
        for n in range(len(state["gates"]))
    ]
    phones, words, whole = (np.mean(each, axis=0, dtype=float) for each in zip(*members))  # noqa: B905
    return phones, words, whole


def fit_joint(inputs: Sequence[Inputs], targets: Sequence[Levels], names: int, seed: int) -> State:
    """Targets are standardised, and NaN where there is no rating."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums are rounded by how they are shared out
    try:
        members = [_train(inputs, targets, names, derive_seed(seed, n)) for n in range(_MEMBERS)]
    finally:
        torch.set_num_threads(threads)
    return {name: np.stack([each[name] for each in members]) for name in members[0]}


def _join(inputs: Sequence[Inputs]) -> dict[str, np.ndarray]:
    batch = {name: np.concatenate([vars(x)[name] for x in inputs]) for name in vars(inputs[0])}
    batch["lengths"] = np.array([len(x.words) for x in inputs])
    batch["word_of"] = np.repeat(np.arange(len(batch["words"])), batch["sizes"])
    batch["utterance_of"] = np.repeat(np.arange(len(inputs)), batch["lengths"])
    # At an utterance's ends, a phone is its own neighbour.
    rows, owners = np.arange(len(batch["phones"])), batch["utterance_of"][batch["word_of"]]
    for name, step in ("previous", -1), ("next", 1):
        near = (rows + step).clip(0, len(rows) - 1)
        batch[name] = np.where(owners[near] == owners, near, rows)
    return batch


def _forward(
    weights: dict[str, Array], batch: dict[str, Array], drop: Callable[[Array, float], Array]
) -> tuple[Array, Array, Array]:
    def layer(name: str, rows: Array) -> Array:
        return rows @ weights[name][1:] + weights[name][0]

    def means(rows: Array, sizes: Array) -> Array:
        sums, ends = rows.cumsum(0), sizes.cumsum(0)
        return (sums[ends - 1] - sums[ends - sizes] + rows[ends - sizes]) / sizes[:, None]

    # What counts as a fault depends on the phone that was meant.
    sound = layer("sound", drop(batch["phones"], _INPUT_DROPOUT))
    sound = sound * (1 + weights["gates"][batch["names"]]) + weights["shifts"][batch["names"]]
    sound = drop(sound.clip(min=0), _DROPOUT)
    text = drop(layer("text", drop(batch["words"], _INPUT_DROPOUT)).clip(min=0), _DROPOUT)

    words = layer("sound_up", means(sound, batch["sizes"])) + layer("text_up", text)
    whole = layer("words_up", means(words.clip(min=0), batch["lengths"])).clip(min=0)
    words = (words + whole[batch["utterance_of"]]).clip(min=0)
    phones = layer("own", sound) + layer("words_down", words)[batch["word_of"]]
    for side in "previous", "next":
        phones = phones + layer(side, sound[batch[side]])
    phones = phones.clip(min=0)
    words = words + means(phones, batch["sizes"])
    return layer("phone", phones)[:, 0], layer("word", words)[:, 0], layer("whole", whole)[:, 0]


def _start(first: Inputs, names: int, rng: np.random.Generator) -> State:
    """A layer's first row is its bias."""
    inner = "sound_up", "text_up", "words_up", "words_down", "own", "previous", "next"
    shapes = {"sound": (first.phones.shape[1], _WIDTH), "text": (first.words.shape[1], _WIDTH)}
    shapes |= dict.fromkeys(inner, (_WIDTH, _WIDTH))
    shapes |= dict.fromkeys(("phone", "word", "whole"), (_WIDTH, 1))
    weights = {
        name: rng.normal(0, 0.4 / np.sqrt(rows), (rows + 1, columns))
        for name, (rows, columns) in shapes.items()
    }
    weights |= {name: rng.normal(0, 0.1, (names, _WIDTH)) for name in ("gates", "shifts")}
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _train(inputs: Sequence[Inputs], targets: Sequence[Levels], names: int, seed: int) -> State:
    import torch

    rng = np.random.default_rng(seed)
    weights = {
        k: torch.tensor(x, requires_grad=True) for k, x in _start(inputs[0], names, rng).items()
    }
    phones = sum(len(each.phones) for each in inputs)
    batches = min(max(phones // _BATCH_PHONES, _FEWEST_BATCHES), len(inputs))
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, _EPOCHS * batches, pct_start=0.15, cycle_momentum=False
    )

    def drop(rows: Array, rate: float) -> Array:
        kept = rng.random(rows.shape, np.float32) >= rate
        return rows * torch.from_numpy(kept * np.float32(1 / (1 - rate)))

    for _ in range(_EPOCHS):
        for chosen in np.array_split(rng.permutation(len(inputs)), batches):
            batch = {k: torch.from_numpy(x) for k, x in _join([inputs[n] for n in chosen]).items()}
            loss = torch.zeros(())
            for level, scores in enumerate(_forward(weights, batch, drop)):
                wanted = torch.from_numpy(np.concatenate([targets[n][level] for n in chosen]))
                errors = (scores - wanted.float())[wanted.isfinite()]
                loss += _LEVEL_WEIGHTS[level] * errors.square().sum() / max(len(errors), 1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return {name: array.detach().numpy() for name, array in weights.items()}
