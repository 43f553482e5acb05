"""Each stage's time and memory: on the usual corpus, on ten times as much, and on long passages.

Run it on an idle machine, with an empty SCRATCH, after another run has warmed the caches.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from timing import ROOT, hardware, measure, stages

from earmark.config import Config
from earmark.corpus.pcm import read_pcm, write_pcm
from earmark.corpus.utterance import RATE
from earmark.evaluate.formatting import table
from earmark.experiment.needs import needs_copies
from earmark.simulate.corpus import simulate

OPTIONS = ["--folds", 2, "--epochs", 1]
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


def main(scratch: Path, system: str, speakers: int) -> None:
    usual, options = corpus(scratch / "usual", speakers), [*OPTIONS, "--systems", system]
    sheets = {"usual": usual, "tenfold": corpus(scratch / "tenfold", 10 * speakers)}
    sheets["passages"] = with_passages(usual)
    rows = []
    has_copies = needs_copies(Config(systems=(system,)))
    for stage in range(8) if has_copies else (0, *range(3, 8)):
        costs = [
            stages("hypernasality", scratch / name, stage, stage, "--corpus", sheet, *options)
            for name, sheet in sheets.items()
        ]
        cells = [f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB" for cost in costs]
        rows.append(
            [str(stage), *cells[:2], f"{costs[1].seconds / costs[0].seconds:.1f}×", cells[2]]
        )
    print(hardware(), "\n")
    sizes = [f"{speakers} speakers", f"{10 * speakers} speakers"]
    print(table(["stage", *sizes, "ratio", f"{speakers} and two passages"], rows), "\n")
    if not has_copies:
        return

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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--system", default="blstm_attention")
    parser.add_argument("--speakers", type=int, default=38)
    args = parser.parse_args()
    main(args.scratch.absolute(), args.system, args.speakers)
