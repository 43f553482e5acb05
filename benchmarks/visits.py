"""How often a change is claimed where there is none, and how small a true one is found.

    python benchmarks/visits.py DIR [--speakers N]

DIR is a finished run, with its packed model in DIR/exp/model. Each held-out speaker's sitting is
halved at random, and the second half is passed through a room of their own, which is none of the
rooms that earmark trains or measures with. The model of the speaker's fold scores both halves, and
the packed model's margin judges them. The halves share no prompt. To try the allowance for rooms
alone, the second half is also compared with itself as it was recorded.
"""

import argparse
from collections import defaultdict
from contextlib import chdir
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from other_rooms import reverberation

from earmark.config.files import read_config
from earmark.corpus.pcm import read_pcm
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.evaluate.formatting import table
from earmark.experiment.calibration import fold_scorer
from earmark.experiment.finished import Experiment
from earmark.predict.manifest import ScaleModel, read_manifest
from earmark.predict.results import Change, RecordingScore
from earmark.predict.takes import BatchSource
from earmark.predict.visits import compare
from earmark.ratings.table import speaker_scores

POWER = 0.8
HEADER = ["scale", "change claimed", "median margin", "score's change found 80% of the time"]
HEADER += ["in the listeners' points"]


def recording(utterance: Utterance, score: float) -> RecordingScore:
    return RecordingScore("", score, None, None, "", "", (), "", (), utterance.text)


def halves(
    experiment: Experiment, models: tuple[ScaleModel, ...], speakers: int | None
) -> dict[str, dict[str, list[Change]]]:
    """By what is compared and by scale, for each sitting."""
    random, source = np.random.default_rng(0), BatchSource(experiment.pinned_config)
    scorer = cache(partial(fold_scorer, experiment))
    held_out = {m.scale.name: experiment.pooled(m.scale.name, m.system).scores for m in models}
    sittings = [own for own in by_sitting(experiment.tested).values() if len(own) > 1]
    found: dict[str, dict[str, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for number in random.permutation(len(sittings))[:speakers]:
        own = [sittings[number][n] for n in random.permutation(len(sittings[number]))]
        room, half = reverberation(random), len(own) // 2
        pcm = {u.id: room(read_pcm(u.audio)) for u in own[half:]}
        moved = [replace(u, num_samples=len(pcm[u.id])) for u in own[half:]]
        with source.holding(pcm):
            for model in models:
                name = model.scale.name
                heard = scorer(model.scale, model.system, own[0].fold).score_alone(moved, source)
                after = list(map(recording, moved, heard.scores.tolist()))
                for case, takes in (("Two halves", own[:half]), ("The same takes", own[half:])):
                    before = [recording(u, held_out[name][u.id]) for u in takes]
                    found[case][name].append(compare(model, before, after, len(models)))
    return found


def row(experiment: Experiment, model: ScaleModel, changes: list[Change]) -> list[str]:
    scale = model.scale
    differences, margins = np.array([(each.difference, each.margin) for each in changes], float).T
    # A true change, either way, is added to what the room and the prompts did.
    smallest = np.quantile([margins - differences, margins + differences], POWER)
    # Scores move less than ratings do, by the slope of the one on the other.
    ratings = speaker_scores(experiment.tested, experiment.targets[scale.name])
    scores = speaker_scores(experiment.tested, experiment.pooled(scale.name, model.system).scores)
    slope = np.polyfit(list(ratings.values()), [scores[each] for each in ratings], 1)[0]
    figures = (np.median(margins), smallest, smallest / slope)
    return [
        scale.name,
        f"{np.mean(abs(differences) > margins):.1%}",
        *map("{:.3g}".format, figures),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--speakers", type=int, help="a sample of so many; default: all")
    args = parser.parse_args()
    with chdir(args.dir):
        experiment = Experiment(read_config(Path("exp/config.yaml")), Path("data"), Path("exp"))
        models = read_manifest(Path("exp/model")).scales
        if not all(model.rooms and model.intervals.spread for model in models):
            parser.error("this model has no margin for a change")
        for case, found in halves(experiment, models, args.speakers).items():
            claims = [[c.verdict in ("better", "worse") for c in own] for own in found.values()]
            claimed = np.any(claims, axis=0)
            print(f"{case}: a change on any scale in {claimed.sum()} of {len(claimed)} sittings.\n")
            print(table(HEADER, [row(experiment, m, found[m.scale.name]) for m in models]), "\n")


if __name__ == "__main__":
    main()
