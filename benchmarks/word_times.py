"""How close are a run's word times to those of an independent aligner?

Usage: python benchmarks/word_times.py DIR/data/clean/wav.scp DIR/exp/encoder/phones.tsv

It needs `pip install pocketsphinx`, whose English model has never heard the corpus. Times come from
held-out speakers. A word is well rated if its phones' mean rating is at least --least; a word
without ratings counts. pocketsphinx errs too, so it is also compared with itself, on the same
speech played a tenth faster.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import soxr
from pocketsphinx import Decoder

from earmark.corpus.pcm import frame_powers, read_pcm, to_pcm
from earmark.corpus.tables import read_table
from earmark.corpus.utterance import RATE

FASTER = 1.1
PAD_S = 0.3
Word = list[dict[str, str]]  # its phones' rows


def read_words(path: Path) -> dict[str, list[Word]]:
    found: dict[str, dict[str, Word]] = defaultdict(lambda: defaultdict(list))
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            found[row["utt"]][row["position"]].append(row)
    return {name: list(words.values()) for name, words in found.items()}


def align(decoder: Decoder, pcm: np.ndarray, words: list[str]) -> np.ndarray | None:
    """[words, 2] in seconds. None if it lacks a word or finds no path."""
    if not all(map(decoder.lookup_word, words)):
        return None
    # Without a stretch of the room at each end, it takes a tightly cut clip's margins for speech.
    size = RATE // 20
    room = pcm[frame_powers(pcm, size).argmin() * size :][:size]
    room = np.resize(np.concatenate([room, room[::-1]]), round(PAD_S * RATE))
    decoder.set_align_text(" ".join(words))
    decoder.start_utt()
    decoder.process_raw(np.concatenate([room, pcm, room]).tobytes(), full_utt=True)
    decoder.end_utt()
    spoken = [x for x in decoder.seg() or [] if x.word[0] not in "<[("]
    times = np.array([(x.start_frame, x.end_frame + 1) for x in spoken]) / 100 - PAD_S
    return times if len(times) == len(words) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scp", type=Path)
    parser.add_argument("phones", type=Path)
    parser.add_argument("--least", type=float, default=1.9)
    parser.add_argument("--utterances", type=int, default=300, help="taken at even steps")
    args = parser.parse_args()
    audio, scored = read_table(args.scp), read_words(args.phones)
    decoder = Decoder(
        lm=None, bestpath=False, loglevel="FATAL", beam=1e-80, wbeam=1e-60, pbeam=1e-80
    )
    errors: dict[str, list[np.ndarray]] = {"earmark": [], "pocketsphinx, faster": []}
    names = sorted(scored)[:: max(len(scored) // args.utterances, 1)]
    for name in names:
        words, pcm = scored[name], read_pcm(Path(audio[name]))
        labels = [word[0]["word"] for word in words]
        if (theirs := align(decoder, pcm, labels)) is None:
            continue
        well = [
            np.mean([float(x["rating"] or "inf") for x in word]) >= args.least for word in words
        ]
        ours = [
            (float(word[0]["start"] or "nan"), float(word[-1]["end"] or "nan")) for word in words
        ]
        errors["earmark"].append((ours - theirs)[well])
        faster = to_pcm(soxr.resample(pcm.astype(np.float32), RATE * FASTER, RATE))
        if (again := align(decoder, faster, labels)) is not None:
            errors["pocketsphinx, faster"].append((again * FASTER - theirs)[well])
    for title, each in errors.items():
        sizes = np.abs(np.concatenate(each)).round(3)
        print(f"{title}: {len(sizes):,} words in {len(each)} of {len(names)} utterances")
        for limit in 0.05, 0.1:
            close = sizes <= limit
            print(
                f"  within {1000 * limit:.0f} ms: starts {close[:, 0].mean():.1%},"
                f" ends {close[:, 1].mean():.1%}, both {close.all(axis=1).mean():.1%}"
            )


if __name__ == "__main__":
    main()
