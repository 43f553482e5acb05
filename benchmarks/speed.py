"""Whole stages beside the best plain PyTorch and lhotse, on an hour of simulated speech.

Usage: python benchmarks/speed.py SCRATCH. Run it on an idle machine; it takes about ten minutes.
Each side runs one single-threaded job on each of two cores.
"""

import json
import sys
import timeit
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import ROOT, Cost, hardware, measure, stages

from earmark.config.files import read_config
from earmark.corpus.datadir import read_corpus
from earmark.corpus.tables import read_table
from earmark.evaluate.formatting import table
from earmark.simulate.corpus import simulate
from earmark.systems.dataset import ArkSource, Dataset

CORES = 2
PAPER = ["--config", "conf/paper.yaml", "--folds", CORES, "--nj", CORES]

# The matrix products of one frame: forward, and twice that backward, less the first layer's input.
BLSTM_FLOP = 2 * 2 * 4 * 128 * (2 * 39 + 3 * 128)
BIGRU_FLOP = 2 * 2 * 3 * 100 * (2 * 40 + 3 * (3 * 100 + 2 * 200)) + 2 * 3 * 3 * 100 * 100


def sgemm_peak() -> float:
    """FLOP/s of one core."""
    square = np.ones((1536, 1536), np.float32)
    with threadpool_limits(1):
        return 2 * 1536**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=10))


def prepare(recipe: str, folder: Path, speakers: int) -> None:
    if not (folder / "exp/ali/words.ctm").exists():
        sheet = simulate(recipe, folder / "corpus", speakers=speakers, seed=1)
        stages(recipe, folder, 0, 1, "--corpus", sheet, *PAPER)


def row(
    work: str, amounts: tuple[float, float], costs: tuple[Cost, Cost], peak: float = 0
) -> list[str]:
    ours, peer = (amount / cost.seconds for amount, cost in zip(amounts, costs, strict=True))
    return [
        work,
        f"{ours:,.0f} ({costs[0].seconds:.0f} s)",
        f"{peer:,.0f} ({costs[1].seconds:.0f} s)",
        f"{ours / peer:.2f}×",
        f"{ours / peak:.0%}" if peak else "–",
        f"{costs[0].megabytes:,.0f} / {costs[1].megabytes:,.0f}",
    ]


def features(folder: Path) -> list[str]:
    ours = stages("hypernasality", folder, 2, 3, "--nj", CORES)
    script = [sys.executable, ROOT / "benchmarks/plain_lhotse.py", folder]
    peer = measure(*([*script, job, CORES, folder / f"peer.{job}.ark"] for job in range(CORES)))
    seconds = sum(map(float, read_table(folder / "data/aug/utt2dur").values()))
    return row("27 versions to MFCCs, × real time", (seconds, seconds), (ours, peer))


def training(recipe: str, folder: Path, system: str, epochs: int, peak: float) -> list[str]:
    """`peak` is the frames a second that both cores' sgemm would allow."""
    ours = stages(recipe, folder, 4, 4, "--systems", system, "--epochs", epochs)
    config = read_config(folder / "exp/config.yaml")
    data = Dataset(read_corpus(folder / "data/clean"), ArkSource(config, folder / "data"))
    kind = getattr(config, system).features
    lengths = {
        u.id: [len(data.features(kind, u, v)) for v in range(len(data.lengths(kind, u)))]
        for u in data.utterances
    }
    (folder / "lengths.json").write_text(json.dumps(lengths))
    folds = range(1, CORES + 1)
    script = [sys.executable, ROOT / "benchmarks/plain_job.py", folder, system]
    peer = measure(*([*script, fold] for fold in folds))
    our_frames = epochs * (CORES - 1) * sum(map(sum, lengths.values()))
    peer_frames = sum(int((folder / f"frames.{fold}").read_text()) for fold in folds)
    return row(f"{system} training, frames/s", (our_frames, peer_frames), (ours, peer), peak)


def warm_the_compile_cache(folder: Path) -> None:
    sheet = simulate("hypernasality", folder / "corpus", speakers=4, items=1)
    options = ["--corpus", sheet, "--systems", "blstm_attention bigru_attention", "--epochs", 1]
    stages("hypernasality", folder, 0, 4, *options, "--folds", CORES)


def main(scratch: Path) -> None:
    children, adults = scratch / "hypernasality", scratch / "intelligibility"
    warm_the_compile_cache(scratch / "warm")
    prepare("hypernasality", children, speakers=74)
    prepare("intelligibility", adults, speakers=50)
    stages("intelligibility", adults, 2, 3, "--systems", "bigru_attention")
    peak = sgemm_peak()
    rows = [
        features(children),
        training("hypernasality", children, "blstm_attention", 1, CORES * peak / BLSTM_FLOP),
        training("intelligibility", adults, "bigru_attention", 5, CORES * peak / BIGRU_FLOP),
    ]
    print(f"{hardware()}; sgemm peak {peak / 1e9:.0f} GFLOP/s a core\n")
    print(table(["work", "earmark", "peer", "ratio", "of NumPy's sgemm", "MB, ours / peer"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
