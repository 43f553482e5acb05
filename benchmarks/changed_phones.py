"""Do the phones that a simulated speaker truly changed get the worst scores?

Usage: python benchmarks/changed_phones.py CORPUS DIR/exp

CORPUS is from `earmark simulate intelligibility`, and DIR is a run of that recipe on it. Each
system's held-out phone scores are set against the simulator's truth, which no system has seen. The
AUC is the chance that a changed phone scores worse than one that was said as written. "Within"
compares only the phones of one speaker, so that knowing who is severe does not help.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from earmark.evaluate.results import read_results
from earmark.experiment.details import PHONES
from earmark.simulate.corpus import CHANGES


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def kind_of(change: dict[str, str]) -> str:
    if change["said"] != change["phone"]:
        return "dropped" if change["said"] == "-" else "replaced"
    return "distorted" if float(change["distortion"]) else "intact"


def aucs(kinds: np.ndarray, badness: np.ndarray, speakers: np.ndarray) -> dict[str, str]:
    changed, members = kinds != "intact", [np.flatnonzero(speakers == s) for s in set(speakers)]
    members.sort(key=min)

    def auc(rows: np.ndarray) -> float:
        return roc_auc_score(changed[rows], badness[rows])

    def of_speakers(drawn: np.ndarray) -> float:
        return auc(np.concatenate([members[number] for number in drawn]))

    everyone = np.arange(len(members))
    drawn = bootstrap([everyone], of_speakers, n_resamples=500, method="percentile", random_state=0)
    low, high = drawn.confidence_interval
    within = np.mean([auc(rows) for rows in members if 0 < changed[rows].mean() < 1])
    found = {
        "AUC": f"{of_speakers(everyone):.3f} [{low:.2f}, {high:.2f}]",
        "within": f"{within:.3f}",
    }
    for kind in ("dropped", "replaced", "distorted"):
        found[kind] = f"{auc(np.flatnonzero(~changed | (kinds == kind))):.3f}"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    truth = {(row["utt"], row["number"]): row for row in read_rows(args.corpus / CHANGES)}
    (results,) = read_results(args.exp).values()
    for system, kind in results.parts["phone"].kinds.items():
        rows = read_rows(args.exp / system / PHONES)
        changes = [truth[row["utt"], row["phone_position"]] for row in rows]
        assert [row["phone"] for row in rows] == [change["phone"] for change in changes]
        kinds = np.array([kind_of(change) for change in changes])
        speakers = np.array([row["speaker"] for row in rows])
        print(f"{len(rows):,} of {len(truth):,} phones, {np.mean(kinds != 'intact'):.0%} changed")
        for title, column, sign in [
            (f"{system} ({kind})", "score", -1 if kind == "raw" else 1),
            ("the listeners", "rating", 1),
        ]:
            badness = sign * np.array([float(row[column]) for row in rows])
            print(f"  {title}:", *(f"{k} {v};" for k, v in aucs(kinds, badness, speakers).items()))


if __name__ == "__main__":
    main()
