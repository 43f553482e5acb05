"""The peers of benchmarks/pretrained.py, each on one core.

Usage: plain_pretrained.py ctranslate2|transformers MODEL WORK.npz | convert MODEL OUT | peak FILE
The speech comes trimmed and cut into windows, each with its tokens.
"""

import sys
import timeit
from pathlib import Path

import numpy as np


def ctranslate2(model: str, work: str) -> None:
    """One window at a time, since a batch would have to be padded."""
    from ctranslate2 import StorageView, models

    whisper, arrays = models.Whisper(model, compute_type="int8", intra_threads=1), np.load(work)
    preamble, filters = arrays["preamble"].tolist(), np.load(Path(model, "filters.npy"))
    for index in range(arrays["count"]):
        samples, tokens = (
            np.pad(arrays[f"samples{index}"], 200, "reflect"),
            arrays[f"tokens{index}"],
        )
        frames = np.lib.stride_tricks.sliding_window_view(samples, 400)[:-160:160]
        powers = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
        logs = np.log10((filters @ powers.T).clip(1e-10))[None]
        mels = ((logs.clip(logs.max() - 8) + 4) / 4).astype(np.float32)
        encoded = whisper.encode(StorageView.from_array(mels))
        whisper.align(encoded, preamble, [tokens.tolist()], [mels.shape[2]])


def convert(model: str, out: str) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoFeatureExtractor, logging

    logging.disable_progress_bar()
    TransformersConverter(model).convert(out, quantization="int8", force=True)
    np.save(Path(out, "filters.npy"), AutoFeatureExtractor.from_pretrained(model).mel_filters.T)


def transformers(model: str, work: str) -> None:
    import torch
    from transformers import AutoFeatureExtractor, AutoModelForCTC, logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    network, arrays = AutoModelForCTC.from_pretrained(model), np.load(work)
    prepare = AutoFeatureExtractor.from_pretrained(model)
    with torch.inference_mode():
        for index in range(arrays["count"]):
            inputs = prepare(arrays[f"samples{index}"], sampling_rate=16000, return_tensors="pt")
            network(**inputs, output_hidden_states=True)


def peak(file: str) -> None:
    """Write the operations a second of oneDNN's bare int8 product, at its best."""
    import torch

    rows, inputs, outputs, onednn = 512, 768, 3072, torch.ops.onednn
    weights = onednn.qlinear_prepack(torch.ones(outputs, inputs, dtype=torch.int8), [rows, inputs])
    arguments = [torch.ones(rows, inputs, dtype=torch.uint8), 1.0, 0, weights, torch.ones(outputs)]
    arguments += [torch.zeros(1, dtype=torch.long), None, 1.0, 0, torch.float32, "none", [], ""]
    best = min(timeit.repeat(lambda: onednn.qlinear_pointwise(*arguments), number=1, repeat=50))
    Path(file).write_text(str(2 * rows * inputs * outputs / best))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
