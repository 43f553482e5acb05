"""What 8-bit products cost: a run's held-out speakers are scored again in float32.

    python benchmarks/precision.py DIR [--speakers N]

DIR is a finished run of `encoder`. Its first scale is judged against the raters' mean.
"""

import argparse
from pathlib import Path

import numpy as np

from earmark.config.files import read_config
from earmark.corpus.pcm import read_pcm
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.evaluate.formatting import table
from earmark.experiment.calibration import fold_scorer
from earmark.experiment.finished import Experiment
from earmark.jobs.cores import available_cores
from earmark.jobs.forks import spread
from earmark.predict.probe import in_float32

HEADER = ["score of", "number", "r in 8 bits", "r in float32", "median move", "moved by over 1%"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--speakers", type=int, help="a sample of so many; default: all")
    args = parser.parse_args()

    dir = args.dir
    run = Experiment(read_config(dir / "exp/config.yaml"), dir / "data", dir / "exp")
    scale, source = run.config.scale, in_float32(run.pinned_config)
    rounded, ratings = run.pooled(scale.name, "encoder").scores, run.targets[scale.name]
    sittings = list(by_sitting(u for u in run.tested if u.id in ratings).values())
    order = np.random.default_rng(0).permutation(len(sittings))[: args.speakers]

    def scores(own: list[Utterance]) -> np.ndarray:
        with source.holding({u.id: read_pcm(u.audio) for u in own}):
            exact = fold_scorer(run, scale, "encoder", own[0].fold).score(own, source).scores
        return np.c_[[(ratings[u.id], rounded[u.id]) for u in own], exact]

    found = list(spread(scores, [sittings[n] for n in order], available_cores()))
    levels = {"an utterance": np.vstack(found), "a speaker": np.array([x.mean(0) for x in found])}
    rows = []
    for level, each in levels.items():
        columns = np.transpose(each)
        moves = abs(columns[1] - columns[2]) / (scale.high - scale.low)
        correlations = map("{:.4f}".format, np.corrcoef(columns)[0, 1:])
        shares = f"{np.median(moves):.2%}", f"{np.mean(moves > 0.01):.1%}"
        rows.append([level, str(len(moves)), *correlations, *shares])
    print(table(HEADER, rows))


if __name__ == "__main__":
    main()
