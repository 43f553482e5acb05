#!/usr/bin/env python3
"""Put the two papers' claims to the test on PVQD's severity ratings, at their own schedules.

Each arm is a run of a paper's recipe on the same three speaker folds. This takes hours. Run it
again to resume. DIR/PAPERS.md is written after each arm, from the arms that have finished.
"""

import argparse
import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import yaml

from earmark.align.cutting.script import alternatives
from earmark.corpus.sheets import write_tsv
from earmark.corpus.tables import read_table
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.evaluate.comparison import Column, Judged
from earmark.evaluate.formatting import figure, table
from earmark.evaluate.predictions import PREDICTIONS, Line, read_lines
from earmark.evaluate.sample import Sample
from earmark.experiment.study import run_study
from earmark.ratings.table import RATINGS, Ratings
from earmark.store.atomic import write_text
from earmark.store.paths import SHELL_TREE

RECIPE = Path(__file__).resolve().parent
SENTENCES = (RECIPE / "conf" / "sentences.txt").read_text().splitlines()
METRICS = {"pearson": "r", "mae": "MAE"}
ATTENTION, NO_COPIES = "blstm_attention", "no copies"
SHORTENED = "the same, scored from fewer"


class Arm(NamedTuple):
    name: str
    against: str  # the arm that it is compared with
    system: str = ATTENTION
    augment: dict[str, Any] = {}  # noqa: RUF012
    recipe: str = "hypernasality"
    all_items: bool = False


ARMS = (  # the cheapest answers come first
    Arm(ATTENTION, NO_COPIES),
    Arm(NO_COPIES, "", augment={"enabled": False}),
    Arm("all six sentences", NO_COPIES, augment={"enabled": False}, all_items=True),
    Arm("blstm_mean", ATTENTION, "blstm_mean"),
    *(
        Arm(f"{kind.replace('_', '-')} copies alone", NO_COPIES, augment={"kinds": [kind]})
        for kind in ("noise", "speed", "word_speed", "vtlp")
    ),
    Arm("bigru_attention", ATTENTION, "bigru_attention", recipe="intelligibility"),
    Arm("blstm_final", ATTENTION, "blstm_final"),
    Arm("blstm_framewise", ATTENTION, "blstm_framewise"),
    Arm("ffdnn", ATTENTION, "ffdnn"),
)


class Test(NamedTuple):
    dir: Path
    items: int

    @property
    def arms(self) -> list[Arm]:
        return [arm for arm in ARMS if not (arm.all_items and self.items == len(SENTENCES))]

    def folder(self, arm: Arm) -> Path:
        return self.dir / f"items{self.items}" / arm.name.replace(" ", "_")

    def predictions(self, arm: Arm) -> Path:
        return self.folder(arm) / "exp" / arm.system / PREDICTIONS

    def run(self, arm: Arm, **options: object) -> None:
        folder = self.folder(arm)
        self._write_sheets(folder, len(SENTENCES) if arm.all_items else self.items)
        config = yaml.safe_load((SHELL_TREE / "egs" / arm.recipe / "conf/paper.yaml").read_text())
        config["augment"] = config.get("augment", {}) | arm.augment
        config |= {
            "scale": [{"name": "severity", "high": 100}],
            "language": "en",
            "folds": 3,
            "systems": [arm.system],
            "corpus": "corpus.tsv",
            "ratings": "ratings.tsv",
            "score": {"audit": False},
        }
        write_text(folder / "arm.yaml", yaml.safe_dump(config))
        run_study(arm.recipe, folder, config=folder / "arm.yaml", stop_stage=5, **options)

    def _write_sheets(self, folder: Path, items: int) -> None:
        """Every arm has the same speakers, and so the same folds."""

        def among(first: int) -> list[dict[str, str]]:
            texts = _texts(first)
            return [take for take in takes if take["text"] in texts]

        with (self.dir / "cut/data/cuts/corpus.csv").open(encoding="utf-8") as file:
            takes = list(csv.DictReader(file))
        speakers = {take["speaker"] for take in among(self.items)}
        kept = [list(take.values()) for take in among(items) if take["speaker"] in speakers]
        write_tsv(folder / "corpus.tsv", list(takes[0]), kept)
        rows = Ratings.read(self.dir / "cut/data/clean" / RATINGS).rows
        rated = [(r.id, r.rater, r.value) for r in rows if r.scale == "severity"]
        write_tsv(folder / "ratings.tsv", ("speaker", "rater", "score"), rated)

    def write_table(self) -> str:
        text = "\n\n".join(self._describe()) + "\n"
        write_text(self.dir / "PAPERS.md", text)
        return text

    def _describe(self) -> Iterator[str]:
        done = [arm for arm in self.arms if self.predictions(arm).is_file()]
        lines, rows = {arm.name: read_lines(self.predictions(arm)) for arm in done}, list(done)
        for arm in (arm for arm in done if arm.all_items):
            # The second paper trained on all items, and left some out only when it predicted.
            said, kept = read_table(self.folder(arm) / "data/clean/text"), _texts(self.items)
            lines[SHORTENED] = [line for line in lines[arm.name] if said[line.utt] in kept]
            rows.insert(rows.index(arm) + 1, Arm(SHORTENED, arm.name))
        if done:
            judged = _judge(lines)
            yield (
                f"Severity, from 0 to 100, for {judged.speakers} speakers in three folds. Each arm"
                f" hears the first {self.items} of the six sentences, unless its name says"
                " otherwise. A difference is the arm minus the one that it is compared with."
                " The 95% intervals come from resampling speakers, alike for every arm. Each arm"
                " was trained once, so they leave out the luck of training."
            )
            gaps = [f"difference in {title}" for title in METRICS.values()]
            header = ["arm", *(f"speaker {t}" for t in METRICS.values()), "compared with", *gaps]
            yield table(header, [_row(judged, arm) for arm in rows])
        if waiting := [arm.name for arm in self.arms if arm not in done]:
            yield f"These arms have not finished: {', '.join(waiting)}."


def _texts(first: int) -> set[str]:
    return {text for line in SENTENCES[:first] for text in alternatives(line)}


def _judge(tables: dict[str, list[Line]]) -> Judged:
    """Arms differ in their utterances, so each speaker's mean stands as one."""
    columns, ratings = {}, {}
    for name, lines in tables.items():
        scores = defaultdict(list)
        for line in lines:
            if line.rating is not None and line.prediction is not None:
                scores[line.speaker].append(line.prediction)
                ratings[line.speaker] = line.rating
        columns[name] = Column({s: fmean(own) for s, own in scores.items()}, ("speaker",))
    speakers = [Utterance(s, s, s, s, num_samples=1) for s in sorted(ratings)]
    return Judged(Sample(speakers, ratings, 2000, 0), columns)


def _row(judged: Judged, arm: Arm) -> list[str]:
    own = [figure(judged.systems[arm.name]["speaker"][metric]) for metric in METRICS]
    if arm.against not in judged.systems:
        return [arm.name, *own, "", "", ""]
    gaps = [figure(judged.lead(arm.name, arm.against, "speaker", m), signed=True) for m in METRICS]
    return [arm.name, *own, arm.against, *gaps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for the arms and the table")
    parser.add_argument("--corpus", type=Path, help="as for run.sh; without it, only the table")
    parser.add_argument(
        "--items", type=int, choices=range(1, 7), default=6, help="sentences for each speaker"
    )
    parser.add_argument("--cmd", default="run.py", help="the job runner")
    args = parser.parse_args()
    test = Test(args.dir.resolve(), args.items)
    if args.corpus:
        run_study(RECIPE, test.dir / "cut", corpus=args.corpus, stop_stage=0)
        for arm in test.arms:
            if not test.predictions(arm).is_file():
                print(f"\nArm: {arm.name}", flush=True)
                test.run(arm, cmd=args.cmd)
                test.write_table()
    print(test.write_table())


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(str(error))
