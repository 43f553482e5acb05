"""Small signals and corpora, and running the recipes as a user does."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from earmark.config import Config
from earmark.corpus.datadir import read_corpus
from earmark.experiment.prepare import prepare

ROOT = Path(__file__).parents[1]
RATE = 16000
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

# Few copies, small networks and a short schedule, for tests that are about plumbing.
QUICK = """
systems: [blstm_attention]
folds: 2
hmm: {iterations: 3, gaussians: 1}
train: {epochs: 2}
score: {resamples: 200}
blstm_attention: {cells: 16}
bigru_attention: {cells: 16, layers: 1}
"""


def tone(hertz, seconds=1.0, rate=RATE, level=0.3):
    return level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def voice(seed=0, seconds=1.0, rate=RATE):
    """Syllables of harmonics up to 6 kHz: the same sound at any rate, and another for each seed."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    pitch, phases = random.uniform(100, 200), random.uniform(0, 7, 60)
    harmonics = [k for k in range(1, 60) if k * pitch < min(6000, 0.45 * rate)]
    buzz = sum(np.sin(2 * np.pi * k * pitch * time + phases[k]) / k for k in harmonics)
    return 0.15 * buzz * (0.02 + np.sin(2 * np.pi * 2 * time) ** 2)


def pcm(samples):
    return np.round(np.asarray(samples) * 32767).astype(np.int16)


def peak_hertz(samples):
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples))))
    return spectrum.argmax() * RATE / len(samples)


def write_wav(path, samples, rate=RATE, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)
    return path


def write_sheet(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        writer = csv.DictWriter(file, columns, **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def plain_rows(folder, speakers=("a", "b", "c", "d")):
    """One recording and one score for each speaker."""
    return [
        {"audio": write_wav(folder / f"{n}.wav", voice(n)).name, "speaker": name, "score": n / 2}
        for n, name in enumerate(speakers)
    ]


def prepared(corpus, out=None, **settings):
    """Stage 0, in this process."""
    out = out or corpus.parent / "clean"
    prepare(Config(**{"folds": 2} | settings), "auto", corpus, out)
    return read_corpus(out)


def run(*command, check=True, **options):
    options = {"env": ENVIRONMENT, "text": True, "capture_output": True} | options
    result = subprocess.run(list(map(str, command)), **options)
    assert "Traceback" not in str(result.stderr), result.stderr
    assert (result.returncode == 0) == check, f"{result.stdout}\n{result.stderr}"
    return result


def recipe(name, *arguments, **options):
    return run(ROOT / "egs" / name / "run.sh", *arguments, **options)


def quick_config(folder, extra=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "quick.yaml").write_text(QUICK + extra)
    return folder / "quick.yaml"
