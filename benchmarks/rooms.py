"""How far held-out speakers' scores move in rooms that other tools than earmark's have made.

    python benchmarks/rooms.py NOISE DIR... [--system encoder] [--speakers N]

NOISE is a folder of recorded noise. Each DIR is a finished run, of one corpus and one pretrained
model. A speaker's sentences all pass through one room, and are scored by their fold's model.
"""

import argparse
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
from other_rooms import conditions

from earmark.align.cutting.script import held_vowel
from earmark.config.files import read_config
from earmark.corpus.pcm import read_pcm
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.evaluate.formatting import table
from earmark.experiment.calibration import fold_scorer
from earmark.experiment.finished import Experiment
from earmark.jobs.cores import available_cores
from earmark.jobs.forks import spread
from earmark.predict.takes import BatchSource


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noise", type=Path)
    parser.add_argument("dirs", type=Path, nargs="+")
    parser.add_argument("--system", default="encoder")
    parser.add_argument("--speakers", type=int, help="a sample of so many; default: all")
    args = parser.parse_args()

    runs = {
        dir.name: Experiment(read_config(dir / "exp/config.yaml"), dir / "data", dir / "exp")
        for dir in args.dirs
    }
    first, rooms = next(iter(runs.values())), conditions(args.noise)
    source, scorers = BatchSource(first.pinned_config), {}
    for name, run in runs.items():
        scorers[name] = cache(partial(fold_scorer, run))
    spoken = (u for u in first.tested if not held_vowel(u.text, first.config.language))
    sittings = list(by_sitting(spoken).values())
    chosen = np.random.default_rng(0).permutation(len(sittings))[: args.speakers].tolist()

    def moves(number: int) -> dict[tuple[str, str], list[float]]:
        own: list[Utterance] = sittings[number]
        found = defaultdict(list)
        for draw in rooms.values():
            room = draw(np.random.default_rng([1, number]))
            with source.holding({u.id: room(read_pcm(u.audio)) for u in own}):
                for name, run in runs.items():
                    for scale in run.config.scales:
                        before = run.pooled(scale.name, args.system).scores
                        after = scorers[name](scale, args.system, own[0].fold).score(own, source)
                        move = after.scores.mean() - np.mean([before[u.id] for u in own])
                        found[name, scale.name].append(move)
        return found

    found = list(spread(moves, chosen, available_cores()))
    rows = [
        [*key, *map("{:.1f}".format, np.sqrt(np.mean([np.square(x[key]) for x in found], axis=0)))]
        for key in found[0]
    ]
    print(f"Root mean square moves of {len(found)} speakers' scores\n")
    print(table(["run", "scale", *rooms], rows))


if __name__ == "__main__":
    main()
