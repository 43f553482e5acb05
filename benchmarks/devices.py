"""Whether a GPU agrees with the CPU and with itself, and how much sooner it finishes.

Usage: python benchmarks/devices.py SCRATCH [--model NAME] [--parts agreement speed pretrained]
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import torch
import yaml
from timing import ENVIRONMENT, hardware, stages

from earmark.config import Config
from earmark.evaluate.formatting import table
from earmark.experiment.fits import MODEL
from earmark.simulate.corpus import simulate
from earmark.systems.catalog import CATALOG

VISIBLE = {"CPU": "", "GPU": os.environ.get("CUDA_VISIBLE_DEVICES", "0")}


def seconds(
    device: str, recipe: str, folder: Path, first: int, last: int, *options: object
) -> float:
    """Nothing is reused from an earlier run."""
    ENVIRONMENT["CUDA_VISIBLE_DEVICES"] = VISIBLE[device]
    made = {3: ["data/encoder", "data/rooms"], 4: [f"exp/{name}" for name in CATALOG]}
    for path in made.get(first, []):
        shutil.rmtree(folder / path, ignore_errors=True)
    return stages(recipe, folder, first, last, *options).seconds


def predictions(folder: Path, system: str) -> np.ndarray:
    with (folder / "exp" / system / "predictions.tsv").open() as file:
        return np.array([float(row["prediction"]) for row in csv.DictReader(file, delimiter="\t")])


def configured(folder: Path, **settings: object) -> list[object]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings))
    return ["--config", folder / "settings.yaml"]


def scored(device: str, folder: Path, sheet: Path) -> np.ndarray:
    command = ["earmark", "score", str(folder / "exp/model"), str(sheet), "--format", "json"]
    environment = ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": VISIBLE[device]}
    output = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
    return np.array([each["score"] for each in json.loads(output)["recordings"]])


def agreement(scratch: Path, model: str) -> None:
    """Without dropout, since each device draws its own masks."""
    folder, names = scratch / "agreement", Config.networks()
    plain = {name: {"dropout": 0} for name in names if name != "xvector"}
    options = configured(folder, systems=names, folds=2, **plain)
    seconds("CPU", "hypernasality", folder, 0, 3, *options, "--epochs", 1)
    runs, weights = [], []
    for device in ("CPU", "GPU", "GPU"):
        seconds(device, "hypernasality", folder, 4, 5)
        runs.append({name: predictions(folder, name) for name in names})
        weights.append({n: (folder / "exp" / n / "fold1" / MODEL).read_bytes() for n in names})
    rows = []
    for name in names:
        gaps = abs(runs[1][name] - runs[0][name])
        repeats = weights[1][name] == weights[2][name] and (runs[1][name] == runs[2][name]).all()
        rows.append([name, f"{np.median(gaps):.6f}", f"{gaps.max():.6f}", str(repeats)])
    print(table(["network", "median gap", "largest gap", "same bytes twice"], rows), "\n")


def speed(scratch: Path, model: str) -> None:
    for recipe in ("hypernasality", "intelligibility"):
        seconds("CPU", recipe, scratch / recipe, 0, 3)
        for device in VISIBLE:
            taken = seconds(device, recipe, scratch / recipe, 4, 4)
            print(f"{recipe}, stage 4, {device}: {taken:.0f} s", flush=True)


def pretrained(scratch: Path, model: str) -> None:
    folder, systems = scratch / "pretrained", ["encoder", "gop", "fusion"]
    sheet = simulate("hypernasality", folder / "corpus")
    options = configured(folder, systems=systems, encoder={"model": model}, gop={"model": model})
    seconds("CPU", "hypernasality", folder, 0, 2, *options, "--corpus", sheet)
    runs = []
    for device in ("CPU", "GPU", "GPU"):
        print(f"stage 3, {device}: {seconds(device, 'hypernasality', folder, 3, 3):.0f} s")
        seconds(device, "hypernasality", folder, 4, 5)
        runs.append(np.stack([predictions(folder, name) for name in systems]))
    for name, gaps in zip(systems, abs(runs[1] - runs[0]), strict=True):
        print(f"{name}, largest gap: {gaps.max():.6f}")
    print("same bytes twice:", (runs[1] == runs[2]).all())
    seconds("GPU", "hypernasality", folder, 7, 7)
    (few := sheet.with_name("few.csv")).write_text("\n".join(sheet.read_text().split("\n")[:21]))
    gaps = abs(scored("GPU", folder, few) - scored("CPU", folder, few))
    print(f"earmark score, largest gap: {gaps.max():.6f}\n")


def main() -> None:
    parts = {part.__name__: part for part in (agreement, speed, pretrained)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--model", default=Config().encoder.model)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch sees no GPU")
    print(f"{hardware()}; {torch.cuda.get_device_name()}; torch {torch.__version__}\n")
    for name in args.parts:
        parts[name](args.scratch.absolute(), args.model)


if __name__ == "__main__":
    main()
