"""Each stage's time and memory: on the usual corpus, on ten times as much, and on long passages.

Usage: python benchmarks/scaling.py SCRATCH. Run it on an idle machine, after speed.py.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from timing import ROOT, hardware, measure, stages

from earmark.corpus.pcm import read_pcm, write_pcm
from earmark.corpus.utterance import RATE
from earmark.evaluate.formatting import table
from earmark.simulate.corpus import simulate

OPTIONS = ["--systems", "blstm_attention", "--folds", 2, "--epochs", 1]
PASSAGE_S = 300


def corpus(folder: Path, speakers: int) -> Path:
    sheet = folder / "corpus/corpus.csv"
    return sheet if sheet.exists() else simulate("hypernasality", sheet.parent, speakers=speakers)


def with_passages(sheet: Path) -> Path:
    """The same corpus, and two speakers' sentences over and over for five minutes each."""
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    for speaker in (rows[0]["speaker"], rows[-1]["speaker"]):
        own = [row for row in rows if row["speaker"] == speaker]
        sentences = np.concatenate([read_pcm(sheet.parent / row["audio"]) for row in own])
        repeats = -(-PASSAGE_S * RATE // len(sentences))
        with (sheet.parent / f"{speaker}-passage.wav").open("wb") as file:
            write_pcm(file, np.tile(sentences, repeats))
        text = " ".join([row["text"] for row in own] * repeats)
        rows.append(own[0] | {"audio": f"{speaker}-passage.wav", "text": text})
    with (longer := sheet.with_name("passages.csv")).open("w", newline="") as out:
        writer = csv.DictWriter(out, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return longer


def main(scratch: Path) -> None:
    usual = corpus(scratch / "usual", 38)
    sheets = {"usual": usual, "tenfold": corpus(scratch / "tenfold", 380)}
    sheets["passages"] = with_passages(usual)
    rows = []
    for stage in range(8):
        costs = [
            stages("hypernasality", scratch / name, stage, stage, "--corpus", sheet, *OPTIONS)
            for name, sheet in sheets.items()
        ]
        cells = [f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB" for cost in costs]
        rows.append(
            [str(stage), *cells[:2], f"{costs[1].seconds / costs[0].seconds:.1f}×", cells[2]]
        )
    print(hardware(), "\n")
    print(
        table(["stage", "38 speakers", "380 speakers", "ratio", "38 and two passages"], rows), "\n"
    )

    for command in (
        ["earmark", "--help"],
        [ROOT / "egs/hypernasality/run.sh", "--help"],
        ["earmark", "ppd", "pastu", "bastu"],
        ["earmark", "pseudowords", "--speakers", 126],
        ["earmark", "render", scratch / "tenfold/data/aug", "s001-01-wsp1"],
        ["earmark", "data", "validate", scratch / "tenfold/data/mfcc"],
    ):
        seconds = min(measure(command).seconds for _ in range(2))
        print(f"{seconds:5.2f} s", *(getattr(word, "name", word) for word in command))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
