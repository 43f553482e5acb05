"""How fast a packed model scores, and how far gain, format and end silence move its scores.

python benchmarks/scoring.py exp/model corpus.csv
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import av
import numpy as np
import soundfile
import soxr

from earmark import Model, load_model
from earmark.corpus.pcm import FULL_SCALE, frame_powers
from earmark.corpus.sheets import write_tsv
from earmark.corpus.utterance import RATE
from earmark.evaluate.formatting import table
from earmark.jobs.cores import available_cores
from earmark.predict.inputs import Inputs, Log
from earmark.predict.takes import Take, read_takes

PAD = 12_432  # 0.777 s: not a whole number of frames, which would flatter the result

Change = Callable[[np.ndarray, Path], Path]


def saved(
    samples: np.ndarray, stem: Path, suffix: str = ".wav", subtype: str = "PCM_16", rate: int = RATE
) -> Path:
    samples = soxr.resample(samples, RATE, rate) if rate != RATE else samples
    soundfile.write(stem.with_suffix(suffix), samples / max(abs(samples).max(), 1), rate, subtype)
    return stem.with_suffix(suffix)


def as_mp3(samples: np.ndarray, stem: Path) -> Path:
    """At 44.1 kHz. libsndfile's level spans 320 to 32 kbit/s."""
    wide, path = soxr.resample(samples, RATE, 44_100), stem.with_suffix(".mp3")
    level = (320 - 128) / (320 - 32)
    soundfile.write(path, wide, 44_100, bitrate_mode="CONSTANT", compression_level=level)
    return path


def as_m4a(samples: np.ndarray, stem: Path) -> Path:
    """At 44.1 kHz."""
    wide = soxr.resample(samples, RATE, 44_100).astype(np.float32)[None]
    frame = av.AudioFrame.from_ndarray(wide, format="fltp", layout="mono")
    frame.sample_rate = 44_100
    with av.open(stem.with_suffix(".m4a"), "w") as container:
        stream = container.add_stream("aac", rate=44_100, layout="mono", bit_rate=128_000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return stem.with_suffix(".m4a")


def with_room_noise(samples: np.ndarray, stem: Path) -> Path:
    """With the spectrum and level of the recording's quietest 100 ms."""
    size, samples = RATE // 10, np.trim_zeros(samples)
    quietest = samples[frame_powers(samples, size).argmin() * size :][:size]
    shape = abs(np.fft.rfft(quietest * np.hanning(size), 2 * RATE))
    noise = np.fft.irfft(shape * np.exp(2j * np.pi * np.random.default_rng(0).random(len(shape))))
    noise *= quietest.std() / max(noise.std(), 1e-12)
    return saved(np.concatenate([noise[:PAD], samples, noise[-PAD:]]), stem)


def with_hiss(samples: np.ndarray, stem: Path) -> Path:
    """White noise 60 dB below the peak, whatever the recording's own background is."""
    hiss = np.random.default_rng(0).normal(0, abs(samples).max() / 1000, (2, PAD))
    return saved(np.concatenate([hiss[0], samples, hiss[1]]), stem)


CHANGES: dict[str, Change] = {
    "-20 dB, 24-bit": lambda x, stem: saved(x / 10, stem, subtype="PCM_24"),
    "-20 dB, 16-bit": lambda x, stem: saved(x / 10, stem),
    "peak at full scale": lambda x, stem: saved(0.99 * x / abs(x).max(), stem),
    "44.1 kHz WAV": partial(saved, rate=44_100),
    "FLAC": partial(saved, suffix=".flac"),
    "MP3, 128 kbit/s": as_mp3,
    "M4A, 128 kbit/s": as_m4a,
    "0.777 s of zeros at each end": lambda x, stem: saved(np.pad(x, PAD), stem),
    "0.777 s of room noise at each end": with_room_noise,
    "0.777 s of faint hiss at each end": with_hiss,
}


def scores_after(change: Change, model: Model, takes: list[Take], folder: Path) -> np.ndarray:
    rows = [
        (change(take.pcm / FULL_SCALE, folder / str(number)).name, take.item.text)
        for number, take in enumerate(takes)
    ]
    write_tsv(folder / "changed.tsv", ("audio", "text"), rows)
    scores = model.score(folder / "changed.tsv")
    if scores.errors:
        sys.exit("\n".join(scores.errors))
    return np.array([recording.score for recording in scores.recordings]).reshape(len(takes), -1)


def print_invariance(model: Model, takes: list[Take], folder: Path) -> None:
    """With several scales, a recording's move is its largest on any."""
    spans = np.array([scale.high - scale.low for scale in model.scales])
    plain, rows = scores_after(saved, model, takes, folder), []
    for name, change in CHANGES.items():
        moves = abs(scores_after(change, model, takes, folder) - plain)
        moves = (moves * 4 / spans).max(axis=1)
        figures = [f"{move:.3f}" for move in np.quantile(moves, [0.5, 0.95, 1])]
        worst = Path(takes[moves.argmax()].item.id).name
        rows.append([name, *figures, str((moves >= 0.1).sum()), worst])
    print(f"\nHow far the scores of {len(takes)} recordings move, on a scale of 0 to 4:\n")
    print(table(["change", "median", "95%", "most", "by 0.1 or more", "moved most"], rows))


def timed(*arguments: object) -> tuple[float, float]:
    """CPU and wall seconds of one `earmark score`, from its start to its exit."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "earmark", "score", *map(str, arguments)]
    subprocess.run(command, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", type=Path, help="a sheet, or a folder of audio")
    parser.add_argument("--sample", type=int, default=100, help="recordings to change")
    parser.add_argument("--runs", type=int, default=5, help="cold starts")
    args = parser.parse_args()

    model, listed = load_model(args.model), Inputs()
    listed.read([args.corpus])
    sample = listed.items[:: max(len(listed.items) // args.sample, 1)][: args.sample]
    takes = list(read_takes(sample, model.manifest.usual, Log(listed.problems.messages)))
    every = read_takes(listed.items, model.manifest.usual, Log())
    seconds = sum(take.utterance.duration for take in every)
    listed.problems.raise_if_any()

    with tempfile.TemporaryDirectory() as scratch:
        one = saved(takes[0].pcm / FULL_SCALE, Path(scratch, "one"))
        runs = [timed(args.model, one, f"--text={takes[0].item.text}") for _ in range(args.runs)]
        cpu, wall = map(median, zip(*runs, strict=True))
        print(f"{model.system}, one file: {cpu:.2f} s of CPU, {wall:.2f} s of wall time")
        start_up, (cpu, wall) = cpu, timed(args.model, args.corpus, "--nj=1")
        print(
            f"{len(listed.items)} recordings ({seconds:.0f} s), start-up included:"
            f" {seconds / cpu:.0f}x real time in CPU time, {seconds / wall:.0f}x in wall time;"
            f" {seconds / (cpu - start_up):.0f}x in CPU time after start-up"
        )
        _, wall = timed(args.model, args.corpus)
        print(f"On all {available_cores()} cores: {seconds / wall:.0f}x real time in wall time")
        print_invariance(model, takes, Path(scratch))


if __name__ == "__main__":
    main()
