"""What `earmark adapt` gains or loses at a new site, from predictions with each site left out.

    python benchmarks/adapting.py DIR [--system fusion]

DIR is a finished run on a corpus with sites. For each site, the intervals are set by the other
sites, a few speakers are drawn to adapt on, and the rest of the site judges the result. A true
offset is made by adding to every score of the site, as another room might.
"""

import argparse
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np

from earmark.config import Scale
from earmark.config.files import read_config
from earmark.evaluate.formatting import table
from earmark.experiment.finished import Experiment
from earmark.experiment.held_out import HeldOut
from earmark.predict.correction import correct
from earmark.predict.intervals import Errors, Margin, margins
from earmark.ratings.table import speaker_scores

OFFSETS = (0, 0.1, 0.2)  # of the scale
FEWEST_JUDGES = 5  # speakers of a site who must be left over
HEADER = ["scale", "true offset", "adapted", "offset removed", "RMSE before", "RMSE after"]
HEADER += ["coverage before", "coverage after"]


def by_site(experiment: Experiment, system: str, scale: Scale) -> Iterator[np.ndarray]:
    """For each site, [2, speakers]: their scores and their ratings."""
    fits = experiment.site_fits(system, scale)
    if experiment.config.folds == "site":
        fits = [experiment.fit(system, fold, scale) for fold in experiment.tested_folds]
    for fit in fits:
        tested, scores = (
            experiment.split(fit)[1],
            HeldOut.read(fit.directory(experiment.exp)).scores,
        )
        ratings = speaker_scores(tested, experiment.targets[scale.name])
        means = speaker_scores(tested, scores)
        yield np.array([[means[speaker] for speaker in ratings], list(ratings.values())])


def draw(
    site: np.ndarray, margin: Margin, scale: Scale, offset: float, chosen: np.ndarray
) -> list[float]:
    """Whether it adapted, by how much, and the others' RMSE and coverage before and after."""
    scores, ratings = np.clip(site[0] + offset, scale.low, scale.high), site[1]
    halves = np.array([margin.at(score) for score in scores])
    found = correct((ratings - scores)[chosen], halves[chosen])
    adapted = np.clip(scores + found.offset, scale.low, scale.high)
    before, after, halves = (
        np.delete(x, chosen) for x in (ratings - scores, ratings - adapted, halves)
    )
    errors = [np.sqrt(np.mean(each**2)) for each in (before, after)]
    held = [(abs(before) <= halves).mean(), (abs(after) <= halves * found.stretch).mean()]
    return [found.offset != 0, -found.offset, *errors, *held]


def rows(sites: list[np.ndarray], scale: Scale, speakers: int, draws: int) -> Iterator[list[str]]:
    for offset in np.multiply(OFFSETS, scale.high - scale.low):
        random, found = np.random.default_rng(0), []
        for site in (each for each in sites if each.shape[1] >= speakers + FEWEST_JUDGES):
            scores, ratings = np.hstack([other for other in sites if other is not site])
            errors = Errors(np.arange(len(scores)), scores, abs(scores - ratings))
            (margin,) = margins({1: errors}, np.ones(len(scores), bool))
            for _ in range(draws):
                chosen = random.choice(site.shape[1], speakers, replace=False)
                found.append(draw(site, margin, scale, offset, chosen))
        adapted, removed, *rmse, before, after = np.mean(found, axis=0)
        cells = [f"{offset:g}", f"{adapted:.0%}", f"{removed / offset:.0%}" if offset else ""]
        yield [scale.name, *cells, *(f"{e:.2f}" for e in rmse), f"{before:.0%}", f"{after:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--system", default="fusion")
    parser.add_argument("--speakers", type=int, default=10, help="to adapt on")
    parser.add_argument("--draws", type=int, default=300, help="for each site")
    args, found = parser.parse_args(), list[list[str]]()
    with chdir(args.dir):
        experiment = Experiment(read_config(Path("exp/config.yaml")), Path("data"), Path("exp"))
        for scale in experiment.config.scales:
            if not (sites := list(by_site(experiment, args.system, scale))):
                parser.error(f"{args.dir} left no sites out")
            found += rows(sites, scale, args.speakers, args.draws)
    print(table(HEADER, found))


if __name__ == "__main__":
    main()
