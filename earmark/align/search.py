"""Best paths through graphs: with k2 where it imports, and with kaldi-decoder otherwise."""

import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import kaldi_decoder
import kaldifst
import numpy as np

from earmark.align.graph import Graph

BEAMS = (200.0, 5000.0)  # log likelihood; the second is for the few that find no end in the first

Paths = list[np.ndarray | None]


def best_paths(graphs: list[Graph], scores: list[np.ndarray]) -> Paths:
    """Each graph's node at each frame of its [frames, pdfs] scores, or None if no path ends."""
    paths: Paths = [None] * len(graphs)
    for beam in BEAMS:
        if unfinished := [i for i, path in enumerate(paths) if path is None]:
            found = _search()(
                [graphs[i] for i in unfinished], [scores[i] for i in unfinished], beam
            )
            for i, path in zip(unfinished, found, strict=True):
                paths[i] = path
    return paths


@cache
def _search() -> Callable[[list[Graph], list[np.ndarray], float], Paths]:
    if find_spec("k2"):
        try:
            from earmark.align import k2_search

            return k2_search.best_paths
        except Exception as error:  # built for another torch, it can fail in any way
            reason = str(error).strip().split("\n")[0]
            print(f"k2 does not import ({reason}), so kaldi-decoder searches.", file=sys.stderr)
    return decoder_paths


def decoder_paths(graphs: list[Graph], scores: list[np.ndarray], beam: float) -> Paths:
    return [_decode(graph, each, beam) for graph, each in zip(graphs, scores, strict=True)]


def _decode(graph: Graph, scores: np.ndarray, beam: float) -> np.ndarray | None:
    # Input label 0 would be epsilon, so the decoder reads label n from column n - 1.
    labels = (graph.pdfs + 1).tolist()
    arcs = zip(graph.arcs.tolist(), graph.weights.tolist(), strict=True)
    lines = [f"{source} {to} {labels[to]} {to} {-weight}" for (source, to), weight in arcs]
    fst = kaldifst.compile("\n".join([*lines, *map(str, graph.finals)]), keep_state_numbering=True)
    options = kaldi_decoder.FasterDecoderOptions(beam=beam, max_active=2000, min_active=20)
    decoder = kaldi_decoder.FasterDecoder(fst, options)
    decoder.decode(kaldi_decoder.DecodableCtc(scores))
    if not decoder.reached_final():
        return None
    return np.array(kaldifst.get_linear_symbol_sequence(decoder.get_best_path()[1])[2])
