"""Do one piece of a stage's work. For the scripts in steps/, not for use by hand."""

import argparse
import gc
import inspect
import os
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn

STEPS = {
    "configure": "earmark.experiment.configure:configure",
    "cores": "earmark.jobs.cores:print_cores",
    "download_speechocean762": "earmark.corpus.speechocean762:download",
    "prepare": "earmark.experiment.prepare:prepare",
    "leftovers": "earmark.experiment.leftovers:print_leftovers",
    "needs_copies": "earmark.experiment.needs:print_needs_copies",
    "align_begin": "earmark.align.stage:begin",
    "align_train": "earmark.align.jobs:train",
    "align_shard": "earmark.align.jobs:align_shard",
    "align_merge": "earmark.align.stage:merge",
    "augment": "earmark.augment.stage:augment",
    "features_list": "earmark.experiment.needs:print_feature_kinds",
    "features_begin": "earmark.features.extract:begin",
    "features_shard": "earmark.features.extract:extract_shard",
    "features_merge": "earmark.features.extract:merge",
    "train_begin": "earmark.experiment.queue:open_training",
    "fits_phase": "earmark.experiment.queue:start_phase",
    "fits_job": "earmark.experiment.training:run_job",
    "fits_end": "earmark.experiment.queue:close",
    "score": "earmark.experiment.scoring:score",
    "report": "earmark.experiment.reporting:report",
    "replay_scoring": "earmark.experiment.export:replay_scoring",
    "replay_report": "earmark.experiment.export:replay_report",
    "pack_begin": "earmark.experiment.pack:begin",
    "pack_end": "earmark.experiment.pack:end",
}
RESOLVED_CONFIG = Path("exp/config.yaml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", default="", help=f"default: {RESOLVED_CONFIG}, if it exists")
    parser.add_argument("name", choices=STEPS, metavar="STEP")
    parser.add_argument("words", nargs=argparse.REMAINDER, help="its function's arguments")


def run(args: argparse.Namespace) -> NoReturn:
    """Each word is converted by its parameter's annotation; `config` comes from the file."""
    gc.set_threshold(200_000)  # importing torch makes many objects and little garbage
    function, words = resolve_name(STEPS[args.name]), iter(args.words)
    values = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "config":
            values.append(_config(args.config))
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            values.append(parameter.annotation(next(words)))
    function(*values, *words)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # unloading torch would add half a second to every job


def _config(path: str) -> object:
    from earmark.config import Config
    from earmark.config.files import read_config

    return (
        read_config(Path(path or RESOLVED_CONFIG)) if path or RESOLVED_CONFIG.exists() else Config()
    )
