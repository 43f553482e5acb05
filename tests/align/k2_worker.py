"""Runs the k2 search in k2's own environment, which has no earmark: in.npz out.npz beam."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

search = runpy.run_path(str(Path(__file__).parents[2] / "earmark/align/k2_search.py"))
arrays = np.load(sys.argv[1])
fields, numbers = ("pdfs", "arcs", "weights", "finals"), range(len(arrays.files) // 5)
graphs = [SimpleNamespace(**{f: arrays[f"{f}{n}"] for f in fields}) for n in numbers]
paths = search["best_paths"](graphs, [arrays[f"scores{n}"] for n in numbers], float(sys.argv[3]))
np.savez(sys.argv[2], *[[] if path is None else path for path in paths])
