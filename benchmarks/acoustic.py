"""The acoustic measures beside Praat's, and how far another recording chain moves them.

It takes the data/clean of a PVQD run, and about a minute. Times are CPU times on one core.
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr
from plain_praat import readings
from scipy.signal import fftconvolve
from timing import hardware

from earmark.corpus.datadir import read_corpus
from earmark.corpus.pcm import read_pcm, to_pcm
from earmark.corpus.utterance import RATE
from earmark.features.acoustic import MEASURES, is_sustained, measure

RANDOM = np.random.default_rng(0)


def through_mp3(pcm: np.ndarray, rate: int, compression: float) -> np.ndarray:
    file, samples = io.BytesIO(), soxr.resample(0.9 * pcm / np.abs(pcm).max(), RATE, rate)
    options = {"bitrate_mode": "CONSTANT", "compression_level": compression}
    soundfile.write(file, samples, rate, format="MP3", **options)
    file.seek(0)
    return soxr.resample(soundfile.read(file)[0], rate, RATE) * 32767


def in_a_room(pcm: np.ndarray) -> np.ndarray:
    """The reverberation lasts 0.5 s, and is as strong as the direct sound."""
    response = RANDOM.normal(size=RATE // 2) * np.logspace(0, -3, RATE // 2)
    response /= np.linalg.norm(response)
    response[0] = 1
    return fftconvolve(pcm, response) / 2


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "12 dB quieter": lambda pcm: pcm / 4,
    "faint hiss before": lambda pcm: np.append(RANDOM.normal(size=12_345), pcm),
    "MP3, 128 kbit/s": lambda pcm: through_mp3(pcm, 44_100, 2 / 3),
    "MP3, 40 kbit/s": lambda pcm: through_mp3(pcm, RATE, 0.8),
    "noise at 20 dB": lambda pcm: pcm + RANDOM.normal(size=len(pcm)) * pcm.std() / 10,
    "reverberation": in_a_room,
}


def timed(analyse: Callable[[np.ndarray], object], sounds: list[np.ndarray]) -> tuple[list, float]:
    """The results, and milliseconds for each second of sound."""
    analyse(sounds[0])
    started = time.process_time()
    results = list(map(analyse, sounds))
    return results, 1000 * (time.process_time() - started) * RATE / sum(map(len, sounds))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def compare(task: str, sounds: list[np.ndarray]) -> None:
    (rows, ours), (oracle, theirs) = timed(measure, sounds), timed(readings, sounds)
    held = sum(map(is_sustained, rows))
    print(f"\n{task}: {held} of {len(sounds)} taken for held vowels")
    print(f"ms for a second of sound: earmark {ours:.1f}, Praat {theirs:.1f}\n")
    measures = [(n, each) for n, each in enumerate(MEASURES) if each.task in (task, "both")]

    print_row("measure", "both have", "Praat's median", "median difference", "90% within", "r")
    for column, each in measures:
        if each.key in oracle[0]:
            pairs = np.array([np.array(rows)[:, column], [one[each.key] for one in oracle]])
            own, other = pairs[:, np.isfinite(pairs).all(axis=0)]
            spread, r = np.percentile(abs(own - other), 90), np.corrcoef(own, other)[0, 1]
            figures = f"{np.median(other):.2f}", f"{np.median(own - other):+.2f}", f"{spread:.2f}"
            print_row(each.key, len(own), *figures, f"{r:.3f}")

    moves = [
        np.array([measure(to_pcm(change(pcm.astype(float)))) for pcm in sounds]) - rows
        for change in CHANGES.values()
    ]
    print()
    print_row("nine in ten move by at most", *CHANGES)
    for column, each in measures:
        print_row(each.key, *(f"{np.nanpercentile(abs(m[:, column]), 90):.2f}" for m in moves))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--takes", type=int, default=40, help="of each task, evenly spaced")
    arguments = parser.parse_args()
    print(hardware())
    corpus = read_corpus(arguments.data)
    for task in ("vowel", "speech"):
        own = [u for u in corpus if u.text.startswith("/") == (task == "vowel")]
        chosen = np.linspace(0, len(own) - 1, arguments.takes).astype(int)
        compare(task, [read_pcm(own[index].audio) for index in chosen])


if __name__ == "__main__":
    main()
