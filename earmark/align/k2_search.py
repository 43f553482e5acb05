"""Batched best paths with k2. It stands alone, and is valid on Python 3.9, where k2 may be."""

from __future__ import annotations

from typing import Any

import k2
import numpy as np
import torch


def best_paths(graphs: list[Any], scores: list[np.ndarray], beam: float) -> list[np.ndarray | None]:
    """Each graph's node at each frame of its [frames, pdfs] scores, or None if no path ends.

    A graph has the `pdfs`, `arcs`, `weights` and `finals` of `earmark.align.graph.Graph`.
    """
    device = "cuda" if torch.cuda.is_available() and k2.with_cuda else "cpu"
    order = sorted(range(len(graphs)), key=lambda i: -len(scores[i]))  # as k2 requires
    padded = np.zeros((len(order), len(scores[order[0]]), max(s.shape[1] for s in scores)), "f4")
    for row, i in enumerate(order):
        padded[row, : len(scores[i]), : scores[i].shape[1]] = scores[i]
    segments = torch.tensor([[row, 0, len(scores[i])] for row, i in enumerate(order)]).int()
    lattices = k2.intersect_dense_pruned(
        k2.create_fsa_vec([_fsa(graphs[i]) for i in order]).to(device),
        k2.DenseFsaVec(torch.from_numpy(padded).to(device), segments),
        search_beam=beam,
        output_beam=1.0,
        min_active_states=200,
        max_active_states=100_000,
    )
    best = k2.shortest_path(lattices, use_double_scores=True).to("cpu")
    bounds = best.arcs.row_splits(2)[best.arcs.row_splits(1).long()].tolist()
    nodes = best.aux_labels.numpy()
    paths: list[np.ndarray | None] = [None] * len(graphs)
    for row, i in enumerate(order):
        if bounds[row + 1] - bounds[row] == len(scores[i]) + 1:
            paths[i] = nodes[bounds[row] : bounds[row + 1] - 1].astype(np.int64)
    return paths


def _fsa(graph: Any) -> Any:
    # k2 ends every path with an arc labelled -1 into one last state.
    last = len(graph.pdfs)
    exits = [(node, last, -1, 0) for node in graph.finals]
    inner = np.column_stack([graph.arcs, graph.pdfs[graph.arcs[:, 1]], graph.weights.view("i4")])
    arcs = np.concatenate([inner, exits]).astype(np.int32)
    arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
    nodes = np.where(arcs[:, 1] == last, -1, arcs[:, 1]).astype(np.int32)
    return k2.Fsa(torch.from_numpy(arcs), aux_labels=torch.from_numpy(nodes))
