"""One of the peer's training jobs, fed from the same arks. Usage: DIR SYSTEM FOLD

It reads DIR/lengths.json, which speed.py writes beforehand so that the peer's buckets are exact,
and it neither saves checkpoints nor predicts. It writes its count of frames to DIR/frames.FOLD.
"""

import json
import sys
from pathlib import Path

import plain_torch

from earmark.config.files import read_config
from earmark.corpus.datadir import read_corpus
from earmark.systems.dataset import ArkSource, Dataset
from earmark.systems.examples import FeatureExamples, fit_normaliser, schedule_of


def main(folder: Path, system: str, fold: int) -> None:
    config = read_config(folder / "exp/config.yaml")
    settings, source = getattr(config, system), ArkSource(config, folder / "data")
    data = Dataset([u for u in read_corpus(folder / "data/clean") if u.fold != fold], source)
    normaliser = fit_normaliser(data.features(settings.features, u) for u in data.utterances)
    groups = [[u] for u in data.utterances]
    examples = FeatureExamples(
        data, groups, settings, normaliser, data.targets - data.targets.mean()
    )
    lengths = json.loads((folder / "lengths.json").read_bytes())
    examples.lengths = [lengths[u.id] for u in data.utterances]
    frames = plain_torch.train(system, examples, schedule_of(settings))
    (folder / f"frames.{fold}").write_text(str(frames))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
