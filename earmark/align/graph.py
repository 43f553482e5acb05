"""A prompt as a graph of HMM states, built once for either search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from earmark.phonetics.phones import BREAK, SILENCE

STATES = 3
_STAY, _LEAVE = log(0.7), log(0.3)
_PAUSE = log(0.1)  # between words; at the ends silence is free

Pronunciations = Sequence[Sequence[tuple[str, ...]]]  # for each word, its alternatives


class Unit(NamedTuple):
    """One phone of one pronunciation. Its states are nodes 3 * index + 1 to 3 * index + 3."""

    phone: str
    word: int | None  # index in the prompt; None for silence


@dataclass(frozen=True)
class Graph:
    """Node 0 is the start. Entering any other node takes one frame, scored by that node's pdf."""

    units: list[Unit]
    pdfs: np.ndarray  # [nodes]
    arcs: np.ndarray  # [arcs, 2]: from, to; sorted
    weights: np.ndarray  # [arcs]: log probabilities
    finals: list[int]


def build_graph(words: Pronunciations, first_pdf: Callable[[str], int]) -> Graph:
    """The words in order, each by any of its pronunciations, with optional silence round each."""
    units: list[Unit] = []
    pdfs = [0]
    arcs: list[tuple[int, int, float]] = []

    def add_phone(unit: Unit, after: list[int], weight: float = 0.0) -> list[int]:
        units.append(unit)
        for state in range(STATES):
            node = len(pdfs)
            pdfs.append(first_pdf(unit.phone) + state)
            arcs.extend((source, node, _LEAVE + weight) for source in after)
            arcs.append((node, node, _STAY))
            after, weight = [node], 0.0
        return after

    ends = [0]
    for index, alternatives in enumerate(words):
        starts = ends + add_phone(Unit(SILENCE, None), ends, _PAUSE if index else 0.0)
        # A number has dozens of pronunciations, so those that start alike share their states.
        reached: dict[tuple[str, ...], list[int]] = {(): starts}
        for phones in alternatives:
            for size, phone in enumerate(phones, 1):
                if phones[:size] in reached:
                    continue
                before = reached[phones[: size - 1]]
                if phone == BREAK:
                    reached[phones[:size]] = before + add_phone(Unit(SILENCE, None), before, _PAUSE)
                else:
                    reached[phones[:size]] = add_phone(Unit(phone, index), before)
        ends = [end for phones in dict.fromkeys(alternatives) for end in reached[phones]]
    ends = ends + add_phone(Unit(SILENCE, None), ends)
    table = np.array(sorted(arcs))
    nodes, weights = table[:, :2].astype(np.int32), table[:, 2].astype(np.float32)
    return Graph(units, np.array(pdfs), nodes, weights, ends)
