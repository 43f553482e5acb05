"""Stage 7: refit one system on all training speakers, and pack it for `earmark score`."""

import json
import shutil
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from earmark import __version__
from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.errors import UserError
from earmark.evaluate.comparison import most_accurate
from earmark.evaluate.markdown import label
from earmark.experiment.calibration import calibrate
from earmark.experiment.card import Card, describe_intervals
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import MODEL, REFIT, Fit
from earmark.experiment.held_out import HeldOut
from earmark.experiment.queue import Queue
from earmark.experiment.scoring import RESULTS_STAMP
from earmark.predict.manifest import CARD, Manifest, checksum, weights_name, write_manifest
from earmark.predict.screening import Usual, measure
from earmark.predict.settings import pack_settings
from earmark.store.atomic import write_text
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP, files_under
from earmark.systems.catalog import parts_of
from earmark.wording import count

FOLDER = "model"
MODEL_STAMP = "model.stamp.json"  # beside the folder, since a stamp names this machine's files


class Choice:
    """The system to pack, from an experiment whose stages 4 and 5 are up to date."""

    def __init__(self, config: Config, data: Path, exp: Path) -> None:
        self.experiment = Experiment(config, data, exp)
        if not (exp / RESULTS_STAMP).exists():
            raise UserError(f"{exp} has no results to choose a system by. Run with --stage 5.")
        self.experiment.freshness.require(exp / RESULTS_STAMP, 5)
        self.results: dict[str, Any] = json.loads((exp / "results.json").read_bytes())

        candidates = _candidates(config, [fit.system for fit in self.experiment.fits])
        self.measured = "systems" in self.results
        self.name = most_accurate(self.results, candidates) if self.measured else candidates[0]
        self.rivals = len(candidates) - 1 if self.measured else 0

    def rmse(self, name: str) -> float:
        return self.results["systems"][name]["speaker"]["rmse"]["value"]

    def not_beaten(self) -> list[str]:
        probes = [name for name, setup in self.results["setup"].items() if setup["probe"]]
        beaten_by = (p for p in probes if self.measured and self.rmse(p) <= self.rmse(self.name))
        return [label(self.results, name) for name in beaten_by]


def _candidates(config: Config, trained: list[str]) -> list[str]:
    named = config.pack.system
    if named and named not in trained:
        raise UserError(
            f"pack.system is {named}, which has no held-out errors to set its intervals by."
            " Add it to --systems, and re-run with --stage 3."
        )
    names = [named] if named else list(dict.fromkeys(trained))
    if config.xvector.embeddings:
        names = [name for name in names if "xvector" not in parts_of(name, config)]
    if not names:
        raise UserError(
            "xvector reads the training corpus's own embeddings, so it cannot score new speech."
            " Pack another system, or stop with --stop-stage 6."
        )
    return names


def begin(config: Config, data: Path, exp: Path) -> None:
    choice = Choice(config, data, exp)
    reason = ", as pack.system says" if config.pack.system else ""
    if choice.rivals:
        reason = f", whose held-out speaker RMSE is the lowest ({choice.rmse(choice.name):.3f})"
    print(f"Refitting {choice.name}{reason}")
    Queue(exp, "pack").open(choice.experiment, [Fit(choice.name, REFIT)])


def end(config: Config, data: Path, exp: Path) -> None:
    choice, output = Choice(config, data, exp), Output(exp, MODEL_STAMP)
    experiment, name = choice.experiment, choice.name
    refits = {part: Fit(part, REFIT).directory(exp) for part in parts_of(name, config)}
    inputs = {exp / RESULTS_STAMP: 5} | {refit / STAMP: 7 for refit in refits.values()}
    folder = output.begin(output.stamp(7, config.settings("pack"), experiment.freshness, inputs))
    (folder := folder / FOLDER).mkdir()

    for part, refit in refits.items():
        shutil.copyfile(refit / MODEL, folder / weights_name(part))
    stored, bundled = pack_settings(name, experiment.pinned_config, folder)
    training, _ = experiment.split(Fit(name, REFIT))
    manifest = Manifest(
        earmark=__version__,
        system=name,
        simulated=any(u.simulated for u in experiment.corpus),
        calibrated=HeldOut.read(refits[name]).calibrated,
        not_beaten=tuple(choice.not_beaten()),
        intervals=calibrate(experiment, name),
        usual=Usual.of(measure(read_pcm(u.audio), u.quality) for u in training),
        config=stored,
        bundled=bundled,
        checksums={str(path.relative_to(folder)): checksum(path) for path in files_under(folder)},
    )
    write_manifest(folder, manifest.model_dump(mode="json"))
    vectors = max(_stored_vectors(refit / MODEL) for refit in refits.values())
    card = Card(manifest, config, choice.results, training, choice.rivals, vectors)
    write_text(folder / CARD, card.text())
    output.commit()
    Queue(exp, "pack").path.unlink(missing_ok=True)

    if manifest.intervals.enough_items:
        print(describe_intervals(manifest.intervals, config.scale), end="\n\n")
    for caution in manifest.cautions():
        print(caution)
    speakers = count(len({u.speaker for u in training}), "speaker")
    print(f"{exp / FOLDER}: {name}, fitted on {speakers}. Its {CARD} is the model card.")


def _stored_vectors(model: Path) -> int:
    """A system keeps any vectors of single training utterances under the name `examples`."""
    state = load_file(model)
    return max((len(state[key]) for key in state if key.split(".")[-1] == "examples"), default=0)
