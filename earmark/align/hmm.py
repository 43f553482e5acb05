"""Three-state monophone HMMs with diagonal Gaussian mixtures, and forced alignment with them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from earmark.align.graph import STATES, Graph, Pronunciations, build_graph
from earmark.align.search import best_paths

UNSEEN = "<unseen>"  # stands in for phones that training never met
_BATCH_FRAMES = 10_000
_BLOCK_FRAMES = 512


class Segment(NamedTuple):
    phone: str
    word: int | None  # None for silence
    start: int  # frames
    end: int


@dataclass(frozen=True)
class Aligned:
    graph: Graph
    nodes: np.ndarray  # [frames]
    scores: np.ndarray  # [frames, pdfs]: log likelihoods under every state of every phone

    @property
    def pdfs(self) -> np.ndarray:
        return self.graph.pdfs[self.nodes]

    def segments(self) -> list[Segment]:
        units = (self.nodes - 1) // STATES
        edges = [0, *(np.flatnonzero(np.diff(units)) + 1).tolist(), len(units)]
        spans = ((self.graph.units[units[start]], start, end) for start, end in pairwise(edges))
        return [Segment(unit.phone, unit.word, start, end) for unit, start, end in spans]


@dataclass(frozen=True)
class Hmms:
    """Phone number p has the pdfs 3p, 3p + 1 and 3p + 2."""

    phones: list[str]
    log_weights: np.ndarray  # [pdfs, gaussians]
    means: np.ndarray  # [pdfs, gaussians, dims]
    variances: np.ndarray

    def first_pdf(self, phone: str) -> int:
        return STATES * self._numbers.get(phone, self._numbers[UNSEEN])

    def graph(self, words: Pronunciations) -> Graph:
        return build_graph(words, self.first_pdf)

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """[frames, dims] to [frames, pdfs]."""
        pdfs, gaussians = self.log_weights.shape
        scores = np.empty((len(frames), pdfs), np.float32)
        for start in range(0, len(frames), _BLOCK_FRAMES):
            each = powers(frames[start : start + _BLOCK_FRAMES]) @ self._coefficients
            each = each.reshape(-1, gaussians, pdfs)
            best = each.max(axis=1)
            each -= best[:, None]
            total = np.exp(each.clip(-30, out=each), out=each).sum(axis=1)  # denormals are slow
            scores[start : start + _BLOCK_FRAMES] = best + np.log(total)
        return scores

    def align(self, utterances: Iterable[tuple[Graph, np.ndarray]]) -> Iterator[Aligned | None]:
        """None where the frames are too few for the prompt, or no path is found."""
        for batch in _batches(utterances):
            graphs = [graph for graph, _ in batch]
            scores = [self.log_likelihoods(frames) for _, frames in batch]
            for graph, nodes, each in zip(graphs, best_paths(graphs, scores), scores, strict=True):
                yield None if nodes is None else Aligned(graph, nodes, each)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "phones": np.frombuffer("\n".join(self.phones).encode(), np.uint8),
            "log_weights": self.log_weights,
            "means": self.means,
            "variances": self.variances,
        }

    @staticmethod
    def from_arrays(arrays: dict[str, np.ndarray]) -> "Hmms":
        phones = arrays["phones"].tobytes().decode().split("\n")
        return Hmms(phones, arrays["log_weights"], arrays["means"], arrays["variances"])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(self.phones)}

    @cached_property
    def _coefficients(self) -> np.ndarray:
        by_pdf = coefficients(self.log_weights, self.means, self.variances)
        return by_pdf.transpose(2, 1, 0).reshape(by_pdf.shape[2], -1).astype(np.float32)


def powers(frames: np.ndarray) -> np.ndarray:
    """[1, x, x²] for each frame, in which a Gaussian's log density is linear."""
    return np.column_stack([np.ones(len(frames), frames.dtype), frames, frames**2])


def coefficients(log_weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    constant = log_weights - (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=-1) / 2
    return np.concatenate([constant[..., None], means / variances, -0.5 / variances], axis=-1)


def _batches(
    utterances: Iterable[tuple[Graph, np.ndarray]],
) -> Iterator[list[tuple[Graph, np.ndarray]]]:
    """k2 pads a batch to its longest utterance, so that is what must be bounded."""
    batch: list[tuple[Graph, np.ndarray]] = []
    longest = 0
    for utterance in utterances:
        longest = max(longest, len(utterance[1]))
        if batch and longest * (len(batch) + 1) > _BATCH_FRAMES:
            yield batch
            batch, longest = [], len(utterance[1])
        batch.append(utterance)
    if batch:
        yield batch
