"""Stage 3 of the pretrained models, timed whole, beside CTranslate2 and plain transformers.

Run it on an idle machine, after `pip install ctranslate2`. It takes about four minutes.
Each side runs one single-threaded job on each of two cores, and start-up counts. The peers are
handed the speech already trimmed, and write nothing.
"""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from timing import ROOT, Cost, hardware, measure, stages
from tokenizers import Tokenizer

from earmark.config import FrontEnd
from earmark.corpus.tables import read_table, write_speakers, write_table
from earmark.corpus.utterance import RATE
from earmark.features.pretrained.arithmetic import arithmetic
from earmark.features.pretrained.names import fetch, read_json
from earmark.features.pretrained.waveform import speech_samples, windows
from earmark.phonetics.prompts import words_of
from earmark.simulate.corpus import simulate

CORES = 2
WHISPER, WAV2VEC2 = "openai/whisper-small", "facebook/wav2vec2-base-960h"
MINUTES = {"short words": 5, "sentences": 20, "passages": 10 * CORES}  # a passage for each core
_PATHS = [str(ROOT / "benchmarks/avx2_alone"), *filter(None, [os.getenv("PYTHONPATH")])]
AVX2 = [f"PYTHONPATH={os.pathsep.join(_PATHS)}"]
PEER = [sys.executable, ROOT / "benchmarks/plain_pretrained.py"]

Speech = tuple[np.ndarray, str]


def compose(sentences: Sequence[Speech], kind: str, minutes: float) -> list[Speech]:
    """Words are the sentences' first 0.6 s, and passages are sentences end to end."""
    chosen: list[Speech] = []
    left = minutes * 60 * RATE
    for pcm, text in cycle(sentences):
        if left <= 0 and len(chosen) >= CORES:
            break
        if kind == "short words":
            start = int((np.abs(pcm) > pcm.max() / 10).argmax())
            pcm, text = pcm[start : start + int(0.6 * RATE)], text.split()[0]
        chosen.append((pcm, text))
        left -= len(pcm)
    if kind != "passages":
        return chosen
    parts = [chosen[core::CORES] for core in range(CORES)]
    for part in parts:
        while sum(len(pcm) for pcm, _ in part) > minutes / CORES * 60 * RATE:
            part.pop()  # an utterance may not last over ten minutes
    return [(np.concatenate([p for p, _ in x]), " ".join(t for _, t in x)) for x in parts]


def write_data(speech: Sequence[Speech], data: Path) -> None:
    (data / "wav").mkdir(parents=True)
    ids, rng = [f"u{n:05d}" for n in range(len(speech))], np.random.default_rng(0)
    for id, (pcm, _) in zip(ids, speech, strict=True):
        unique = pcm ^ rng.integers(2, size=len(pcm), dtype=np.int16)  # lest a repeat be reused
        soundfile.write(data / f"wav/{id}.wav", unique, RATE)
    write_table(data / "wav.scp", {id: str(data / f"wav/{id}.wav") for id in ids})
    write_table(data / "text", {id: text for id, (_, text) in zip(ids, speech, strict=True)})
    write_speakers(data, {id: id for id in ids})


def cut(speech: Sequence[Speech]) -> Iterator[tuple[np.ndarray, str]]:
    """The windows that earmark hears, each with its share of the prompt."""
    for pcm, text in speech:
        parts = windows(speech_samples(pcm, FrontEnd()))
        shares = np.array_split(words_of(text, "en"), len(parts))
        yield from zip(parts, (" " + " ".join(x).capitalize() for x in shares), strict=True)


def write_work(speech: Sequence[Speech], model: str, folder: Path) -> float:
    """The peer's inputs for each core. For Whisper, the operations that either side must do."""
    parts, operations = list(cut(speech)), 0.0
    config = read_json(fetch(model) / "config.json")
    tokeniser = Tokenizer.from_file(str(fetch(WHISPER) / "tokenizer.json"))
    names = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>"]
    for core in range(CORES):
        arrays: dict[str, Any] = {"preamble": list(map(tokeniser.token_to_id, names))}
        for index, (samples, text) in enumerate(parts[core::CORES]):
            tokens = tokeniser.encode(text, add_special_tokens=False).ids
            arrays |= {f"samples{index}": samples, f"tokens{index}": tokens}
            if model == WHISPER:
                operations += whisper_operations(config, len(samples) / RATE * 50, len(tokens))
        np.savez(folder / f"work{core}.npz", count=len(parts[core::CORES]), **arrays)
    return operations


def whisper_operations(config: dict[str, int], frames: float, tokens: int) -> float:
    width, rows = config["d_model"], tokens + 4
    encoder = config["encoder_layers"] * frames * (12 * width + 2 * frames)
    decoder = config["decoder_layers"] * (2 * frames * width + rows * (14 * width + 2 * frames))
    ends = frames * (3 * width + 6 * config["num_mel_bins"]) + tokens * config["vocab_size"]
    return 2 * width * (encoder + decoder + ends)


def compare(
    speech: Sequence[Speech], model: str, limits: list[str], scratch: Path
) -> tuple[Cost, Cost, float]:
    shutil.rmtree(folder := scratch / "trial", ignore_errors=True)
    write_data(speech, folder / "data/clean")
    operations = write_work(speech, model, folder)
    settings = f"encoder: {{model: {model}}}\nfront_end: {{silent_tail: false}}"  # like the peer
    (config := folder / "config.yaml").write_text(settings)
    options = ["--kind", "encoder", "--nj", CORES, "--config", config, "--log-dir", folder / "log"]
    step = [ROOT / "steps/make_feats.sh", *options, folder / "data/clean", folder / "data/encoder"]
    ours = measure(["env", *limits, *step])
    peer = ["ctranslate2", scratch / "ct2"] if model == WHISPER else ["transformers", fetch(model)]
    works = [folder / f"work{core}.npz" for core in range(CORES)]
    return ours, measure(*(["env", *limits, *PEER, *peer, work] for work in works)), operations


def rows(sentences: Sequence[Speech], size: float, scratch: Path) -> Iterator[list[str]]:
    for name, model, limits, share, kinds in [
        ("whisper-small", WHISPER, [], 1, list(MINUTES)),
        ("whisper-small, AVX2 alone", WHISPER, AVX2, 0.2, list(MINUTES)),
        ("wav2vec2-base-960h", WAV2VEC2, [], 0.1, ["sentences"]),
    ]:
        if limits and arithmetic() != "int8-vnni":  # there is nothing to hide
            continue
        if model == WHISPER:
            measure(["env", *limits, *PEER, "peak", scratch / "peak"])
        peak = float((scratch / "peak").read_text())
        # A word for each core shows what starting costs, once the first run has converted weights.
        for _ in range(2 if model == WHISPER else 1):
            idle = compare(compose(sentences, "short words", 0), model, limits, scratch)
        for kind in kinds:
            speech = compose(sentences, kind, MINUTES[kind] * share * size)
            ours, peer, operations = compare(speech, model, limits, scratch)
            seconds = sum(len(pcm) for pcm, _ in speech) / RATE
            busy = [max(a.seconds - b.seconds, 1e-3) for a, b in [(ours, idle[0]), (peer, idle[1])]]
            yield [
                name,
                f"{kind}, {seconds / 60:.1f} min",
                *(f"{seconds / CORES / x.seconds:.1f} ({x.seconds:.1f} s)" for x in (ours, peer)),
                f"{peer.seconds / ours.seconds:.2f}×",
                f"{busy[1] / busy[0]:.2f}×",
                f"{operations / CORES / ours.seconds / peak:.0%} of {peak / 1e9:.0f} G/s"
                if operations
                else "–",
                f"{ours.megabytes:,.0f} / {peer.megabytes:,.0f}",
            ]


def prepare(scratch: Path) -> Path:
    """Pack a model, and convert the weights for the peer."""
    if not (scratch / "study/exp/model").is_dir():
        sheet = simulate("hypernasality", scratch / "corpus", speakers=12, items=4, seed=1)
        options = ["--corpus", sheet, "--systems", "encoder", "--folds", 2]
        stages("hypernasality", scratch / "study", 0, 7, *options)
    if not (scratch / "ct2/filters.npy").is_file():
        # In another process, since this one's memory would count in its children's peaks.
        measure([*PEER, "convert", fetch(WHISPER), scratch / "ct2"])
    return scratch / "study"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder to work in")
    parser.add_argument("--data", type=Path, help="a data/clean of English; default: simulated")
    parser.add_argument("--size", type=float, default=1, help="scales the amounts of speech")
    parser.add_argument("--model", type=Path, help="to score one file with; default: a new one")
    args = parser.parse_args()

    scratch = args.scratch.absolute()
    study = prepare(scratch)
    data = args.data or study / "data/clean"
    files, texts = read_table(data / "wav.scp"), read_table(data / "text")
    ids = [id for id in files if texts.get(id)]
    ids = ids[:: -(-len(ids) // 600)]
    sentences = [(soundfile.read(files[id], dtype="int16")[0], texts[id]) for id in ids]

    print(f"{hardware()}, {arithmetic()}; {args.data or 'simulated speech'}\n")
    header = ["model", "speech", "earmark, × real time a core", "peer", "ratio", "less start-up"]
    header += ["share of the int8 peak", "MiB, ours / peer's"]
    print("|", " | ".join(header), "|\n" + "| --- " * len(header) + "|")
    for row in rows(sentences, args.size, scratch):
        print("|", " | ".join(row), "|", flush=True)

    model = args.model or study / "exp/model"
    command = ["earmark", "score", model, files[ids[0]], "--text", texts[ids[0]]]
    seconds, megabytes = sorted(measure(command) for _ in range(3))[1]
    print(f"\nOne file from a cold start: {seconds:.2f} s and {megabytes:,.0f} MiB (median of 3).")


if __name__ == "__main__":
    main()
