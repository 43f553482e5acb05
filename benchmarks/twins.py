"""How many twins are found, how many honest takes are taken for twins, and what the check costs.

Usage: python benchmarks/twins.py SCRATCH [CLEAN...]. Each CLEAN is a study's data/clean. With none,
it times stage 0 on the usual simulated corpus and on ten times as much.
"""

import io
import resource
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import soxr
from scaling import corpus
from timing import hardware, stages

from earmark.corpus.audio import decode
from earmark.corpus.clips import cut_clip
from earmark.corpus.datadir import read_corpus
from earmark.corpus.pcm import read_pcm, to_pcm
from earmark.corpus.twins import MarkSet, TwinIndex, mark_of, print_of
from earmark.corpus.utterance import RATE
from earmark.evaluate.formatting import table

COPIES, RUNS = 100, 3
RANDOM = np.random.default_rng(1)

Change = Callable[[np.ndarray], np.ndarray]


def coded(scratch: Path, format: str, codec: str, kbits: int) -> Change:
    def change(pcm: np.ndarray) -> np.ndarray:
        with av.open(file := io.BytesIO(), "w", format=format) as container:
            stream = container.add_stream(codec, rate=RATE, layout="mono", bit_rate=1000 * kbits)
            assert isinstance(stream, av.AudioStream)
            frame = av.AudioFrame.from_ndarray(pcm[None].copy(), format="s16", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        (scratch / "coded").write_bytes(file.getvalue())
        return cut_clip(decode(scratch / "coded"))[0]

    return change


def trimmed(pcm: np.ndarray) -> np.ndarray:
    start, end = RANDOM.integers(len(pcm) // 3, size=2)
    return pcm[start : len(pcm) - end]


def changes(scratch: Path) -> dict[str, Change]:
    mp3 = coded(scratch, "mp3", "libmp3lame", 32)
    return {
        "inverted, at −20 dB": lambda pcm: to_pcm(-0.1 * pcm),
        "through 8 kHz": lambda pcm: to_pcm(soxr.resample(soxr.resample(1.0 * pcm, 2, 1), 1, 2)),
        "MP3, 32 kbit/s": mp3,
        "AAC, 24 kbit/s": coded(scratch, "adts", "aac", 24),
        "Opus, 24 kbit/s": coded(scratch, "ogg", "libopus", 24),
        "Opus, 12 kbit/s": coded(scratch, "ogg", "libopus", 12),
        "trimmed by up to a third at each end": trimmed,
        "so trimmed, padded, and MP3": lambda pcm: mp3(np.pad(trimmed(pcm), RATE // 2)),
    }


def accuracy(scratch: Path, clean: Path) -> list[str]:
    """Copies of random clips, each first shortened by up to 25 ms, against the whole corpus."""
    utterances = read_corpus(clean)
    clips, index = [read_pcm(u.audio) for u in utterances], TwinIndex[int]()
    first = list(range(len(clips)))  # of each clip and its twins
    for number, pcm in enumerate(clips):
        if (twin := index.add(number, print_of(pcm))) is not None:
            first[number] = first[twin]
            print(f"{clean}: {utterances[number].name} is a twin of {utterances[twin].name}")
    marks = [mark_of(pcm) for pcm in clips]
    earlier, whole = MarkSet(marks[: len(clips) // 2]), MarkSet(marks)
    honest = [pcm for n, pcm in enumerate(clips) if n >= len(clips) // 2 and first[n] == n]
    cells = [
        f"{len(clips):,}",
        str(len(clips) - len(set(first))),
        f"{sum(earlier.find(pcm) is not None for pcm in honest)} of {len(honest):,}",
    ]
    for change in changes(scratch).values():
        found = np.zeros(2, int)
        for number in RANDOM.choice(len(clips), COPIES, replace=False):
            copy = change(clips[number][RANDOM.integers(RATE // 40) :])
            answers = index.find(print_of(copy)), whole.find(copy)
            found += [answer is not None and first[answer] == first[number] for answer in answers]
        cells.append(f"{found[0]} ({found[1]})")
    return cells


def cost(scratch: Path, speakers: int) -> list[str]:
    """The least processor time of a few runs, taken in turns."""
    sheet, runs = corpus(scratch / str(speakers), speakers), []
    for check in ("false", "true") * RUNS:
        (config := scratch / "twins.yaml").write_text(f"twins: {{check: {check}}}\n")
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        study = scratch / str(speakers) / "study"
        shutil.rmtree(study, ignore_errors=True)
        run = stages("hypernasality", study, 0, 0, "--corpus", sheet, "--config", config)
        runs.append((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, run.megabytes))
    off, on = min(runs[::2]), min(runs[1::2])
    cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (off, on)]
    return [str(speakers), *cells, f"{on[0] / off[0] - 1:+.0%}"]


def main(scratch: Path, *folders: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    if folders:
        names = ["clips", "twins among them", "marks matched wrongly", *changes(scratch)]
        columns = [names, *(accuracy(scratch, folder) for folder in folders)]
        print(table(["", *map(str, folders)], [list(row) for row in zip(*columns, strict=True)]))
    else:
        rows = [cost(scratch, speakers) for speakers in (38, 380)]
        print(hardware(), "\n")
        print(table(["speakers", "without the check", "with it", "added"], rows))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
