"""Make the tutorial's files, from synthetic children's voices: python docs/make_example.py OUT"""

import csv
import sys
from pathlib import Path

import numpy as np
import soundfile

from earmark.simulate.hypernasality import make_speakers
from earmark.simulate.script import Item, schedule
from earmark.simulate.synthesiser import SAMPLE_RATE, record
from earmark.simulate.voices import Voice

GROUP, PROMPTS = 20, 4  # children in each group, and sentences for each
VISITS = {"2026-01-12": 3.5, "2026-04-20": 3.0, "2026-09-07": 1.0}  # Ada's true hypernasality
STUDY = """\
scale: {name: hypernasality, labels: [normal, borderline, mild, moderate, severe]}
systems: [encoder]
"""


def write_sitting(path: Path, voice: Voice, items: list[Item], random: np.random.Generator) -> None:
    path.parent.mkdir(exist_ok=True)
    takes = [record(schedule(item.words, voice, random), voice, random) for item in items]
    pauses = [np.pad(take, SAMPLE_RATE // 4) for take in takes]
    soundfile.write(path, np.concatenate(pauses), SAMPLE_RATE)


def write_sheet(path: Path, rows: list[dict[str, object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main(out: Path) -> None:
    out.mkdir()
    random, cast = np.random.default_rng(0), make_speakers(4 * GROUP, PROMPTS, seed=0)
    controls, patients = ([s for s in cast if s.control == each] for each in (True, False))
    rows: list[dict[str, object]] = []
    for number, child in enumerate(controls[:GROUP] + patients[:GROUP], 1):
        name, group = f"s{number:02d}", "control" if child.control else "patient"
        write_sitting(out / f"sittings/{name}.wav", child.voice, child.items, random)
        ratings = {f"score_{n}": child.items[0].cells[f"score_{n}"] for n in (1, 2, 3)}
        facts = {"group": group, "age": child.voice.age, "simulated": "yes"}
        rows.append({"speaker": name, **ratings, **facts})
    write_sheet(out / "ratings.csv", rows)

    rows = []
    for visit, severity in VISITS.items():
        items = min(patients, key=lambda each: abs(each.severity - severity)).items
        write_sitting(out / f"ada/{visit}.wav", patients[-1].voice, items, random)
        rows.append({"audio": f"ada/{visit}.wav", "speaker": "Ada", "visit": visit})
    write_sheet(out / "visits.csv", rows)
    (out / "prompts.txt").write_text("".join(f"{each.cells['text']}\n" for each in cast[0].items))
    (out / "study.yaml").write_text(STUDY)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that does not exist yet: python docs/make_example.py example")
    main(Path(sys.argv[1]))
