import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import prepared, run

from earmark.align import search
from earmark.align.training import FrontEnd, train_hmms
from earmark.config import Config, Hmm
from earmark.corpus.pcm import read_pcm


@pytest.fixture(scope="module")
def problems(tmp_path_factory, tiny_sheet):
    """Graphs and scores of simulated speech. The first has too few frames for its prompt."""
    front_end = FrontEnd(Config())
    corpus = prepared(tiny_sheet, tmp_path_factory.mktemp("search") / "clean")
    heard = [front_end(read_pcm(u.audio), u.text) for u in corpus]
    hmms = train_hmms(heard, Hmm(iterations=4, gaussians=2), lambda done: None)
    scores = [hmms.log_likelihoods(each.frames) for each in heard]
    return [hmms.graph(each.pronunciations) for each in heard], [scores[0][:5], *scores[1:]]


def exhaustive(graph, scores):
    best, (sources, targets) = np.r_[0, np.full(len(graph.pdfs) - 1, -np.inf)], graph.arcs.T
    for frame in scores:
        reached = np.full(len(best), -np.inf)
        np.maximum.at(reached, targets, best[sources] + graph.weights)
        best = reached + frame[graph.pdfs]
    return best[graph.finals].max()


def test_the_decoder_finds_the_path_that_an_exhaustive_search_does(problems):
    paths = search.decoder_paths(*problems, search.BEAMS[-1])
    assert paths[0] is None
    for graph, scores, path in list(zip(*problems, paths, strict=True))[1:8]:
        weight = dict(zip(map(tuple, graph.arcs.tolist()), graph.weights.tolist(), strict=True))
        total = sum(map(weight.__getitem__, zip([0, *path], path, strict=False)))
        total += scores[np.arange(len(path)), graph.pdfs[path]].sum(dtype=float)
        assert total == pytest.approx(exhaustive(graph, scores), abs=0.01)


@pytest.mark.skipif(not os.environ.get("K2_PYTHON"), reason="K2_PYTHON names no Python that has k2")
@pytest.mark.parametrize("beam", search.BEAMS)
def test_k2_finds_the_same_paths_as_kaldi_decoder(problems, tmp_path, beam):
    arrays = {f"scores{n}": scores for n, scores in enumerate(problems[1])}
    for n, graph in enumerate(problems[0]):
        arrays |= {f"{f}{n}": getattr(graph, f) for f in ("pdfs", "arcs", "weights", "finals")}
    np.savez(tmp_path / "in.npz", **arrays)
    worker = Path(__file__).with_name("k2_worker.py")
    run(os.environ["K2_PYTHON"], worker, tmp_path / "in.npz", tmp_path / "out.npz", beam)
    found = np.load(tmp_path / "out.npz")
    expected = [[] if p is None else p.tolist() for p in search.decoder_paths(*problems, beam)]
    assert [found[f"arr_{n}"].tolist() for n in range(len(expected))] == expected
    assert sum(map(bool, expected)) >= 34


def test_a_k2_that_fails_to_import_costs_one_line(problems, tmp_path, monkeypatch, capsys):
    (tmp_path / "k2.py").write_text("raise OSError('undefined symbol\\nand more')")
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("k2", "earmark.align.k2_search"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    search._search.cache_clear()
    assert len(search.best_paths(*problems)[1]) == len(problems[1][1])
    assert capsys.readouterr().err.count("\n") == 1
    search._search.cache_clear()
