"""The peer for stages 2 and 3: 27 versions to MFCCs with lhotse. Usage: DIR JOB JOBS OUT.ark

It is written to be fast. Each utterance is decoded once and transformed as an array, which spares
lhotse's per-cut reading, and the noise and the warped filterbanks are made once.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import kaldiio
import numpy as np
import torch
from lhotse import Mfcc, MfccConfig, load_manifest
from lhotse.augmentation import Speed
from torchaudio.compliance.kaldi import get_mel_banks

from earmark.config import Augment
from earmark.corpus.ctm import Token, read_ctm

RATE = 16000
SETTINGS = Augment()
SPEEDS = [Speed(factor) for factor in SETTINGS.speeds]
RANDOM = np.random.default_rng(0)
NOISES = RANDOM.standard_normal((2, 1, 60 * RATE), np.float32)


def extractor(warp: float = 1.0) -> Mfcc:
    mfcc = Mfcc(MfccConfig(frame_length=0.02))
    banks, _ = get_mel_banks(23, 512, RATE, 20, 0, 100, -500, warp)
    mfcc.extractor._fb.data = torch.nn.functional.pad(banks, (0, 1)).T.contiguous()
    return mfcc


def waveforms(samples: np.ndarray, words: list[Token]) -> Iterator[np.ndarray]:
    yield samples
    for noise in NOISES[:, :, : samples.shape[1]]:
        for snr in SETTINGS.snrs_db:
            yield samples + noise * np.float32(samples.std() / 10 ** (snr / 20))
    for speed in SPEEDS:
        yield speed(samples, RATE)
    pieces = np.split(samples, [round(t * RATE) for w in words for t in (w.start, w.end)], axis=1)
    for _ in SPEEDS:
        sped = [SPEEDS[RANDOM.integers(8)](p, RATE) if n % 2 else p for n, p in enumerate(pieces)]
        yield np.concatenate(sped, axis=1)


@torch.inference_mode()
def main(folder: Path, job: int, jobs: int, out: Path) -> None:
    recordings = list(load_manifest(folder / "data/clean/recordings.jsonl.gz"))[job::jobs]
    words = read_ctm(folder / "exp/ali/words.ctm")
    plain, warped = extractor(), [extractor(warp) for warp in SETTINGS.warps]
    with out.open("wb") as ark:
        for recording in recordings:
            samples = recording.load_audio()
            matrices = [
                plain.extract(each, RATE) for each in waveforms(samples, words[recording.id])
            ]
            matrices += [each.extract(samples, RATE) for each in warped]
            kaldiio.save_ark(ark, {f"{recording.id}-{n}": m for n, m in enumerate(matrices)})


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
