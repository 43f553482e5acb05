"""Stages 0 to 7, in this process."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import read_rows, write_sheet
from safetensors.numpy import load_file

import earmark
from earmark.augment.stage import augment
from earmark.config import Config
from earmark.config.settings import Pack
from earmark.experiment import pack
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import MODEL, Design
from earmark.experiment.prepare import prepare
from earmark.experiment.queue import Queue, close, open_training
from earmark.experiment.scoring import score
from earmark.experiment.training import run_job
from earmark.features import extract
from earmark.predict.manifest import checksum, write_manifest
from earmark.simulate.corpus import simulate
from earmark.systems.catalog import feature_kinds, spec_of

SYSTEMS = ("blstm_attention", "blstm_hierarchical", "wagner_fischer", "fusion")
SMALL = {
    "folds": 2,
    "augment": {"enabled": False},
    "hmm": {"iterations": 2, "gaussians": 1},
    "train": {"epochs": 2},
    "score": {"resamples": 200, "audit": False},
    "blstm_attention": {"cells": 16},
    "blstm_hierarchical": {"cells": 16},
    "fusion": {"inner_folds": 2},
}


class Study:
    def __init__(self, root, sheet, **settings):
        self.root, self.data, self.exp = root, root / "data", root / "exp"
        self.sheet, self.rows = sheet, read_rows(sheet)
        self.wavs = [sheet.parent / row["audio"] for row in self.rows]
        self.config = config = Config(corpus=sheet, **SMALL | settings)
        data, exp = self.data, self.exp
        prepare(config, "auto", sheet, data / "clean")
        augment(config, data / "clean", exp / "ali", data / "aug")
        for kind in feature_kinds(config):
            extract.begin(config, kind, 1, data / "aug", data / kind)
            extract.extract_shard(config, kind, 1, 1, data / "aug", data / kind)
            extract.merge(1, data / "aug", data / kind)
        open_training(config, data, exp)
        self.run_queue(config, "train")
        close("train", exp)
        score(config, data, exp)

    @classmethod
    def simulated(cls, root):
        sheet = simulate("hypernasality", root / "corpus", speakers=10, items=3)
        rows = read_rows(sheet)
        rows[0]["text"] = "Pete " * 100  # which cannot be aligned
        write_sheet(sheet, rows)
        (root / "lexicon.txt").write_text("zzyzx z ɪ z\n")
        fusion = {"members": ["blstm_attention", "wagner_fischer"], "inner_folds": 2}
        return cls(root, sheet, lexicon=root / "lexicon.txt", systems=SYSTEMS, fusion=fusion)

    def run_queue(self, config, name):
        queue = Queue(self.exp, name)
        for phase in (1, 2, 3):
            for job in range(queue.start_phase(Design(config, self.data, self.exp), phase)):
                run_job(config, name, job + 1, self.data, self.exp)

    def pack(self, system=None):
        """As steps/pack.sh does."""
        config = self.config.model_copy(update={"pack": Pack(system=system)})
        pack.begin(config, self.data, self.exp)
        if Queue(self.exp, "compare").path.exists():
            self.run_queue(config, "compare")
            pack.begin(config, self.data, self.exp)
        self.run_queue(config, "pack")
        pack.end(config, self.data, self.exp)
        return self.exp / "model"

    def packed(self, system=None):
        """A copy of the model, away from the experiment."""
        if not (folder := self.root / f"packed-{system}").exists():
            shutil.copytree(self.pack(system), folder)
        return folder

    def assert_scores_as_in_stage_4(self, system, scratch):
        """Each fold's weights are put in the packed model, which then hears the user's files."""
        folder = shutil.copytree(self.packed(system), scratch / "fold")
        content = json.loads((folder / "model.json").read_text()) | {"probe": None}
        del content["format"], content["checksum"]
        experiment, scale = Experiment(self.config, self.data, self.exp), self.config.scale
        fallbacks = 0
        for fold, held_out in experiment.held_out_by_fold(scale.name, system).items():
            for part in content["scales"][0]["arrays"]:
                weights = experiment.fit(part, fold, scale).directory(self.exp) / MODEL
                copy = shutil.copyfile(weights, folder / f"{part}.safetensors")
                content["checksums"][copy.name] = checksum(copy)
                # A fold may have learnt a limit for wrong prompts where the refit has none.
                content["scales"][0]["arrays"][part] = sorted(load_file(copy))
            write_manifest(folder, content)
            scores = earmark.load_model(folder).score(self.sheet)
            recordings = {Path(each.id).stem: each for each in scores.recordings}
            speakers = {each.id: each for each in scores.speakers}
            for u in (u for u in experiment.tested if u.id in held_out.scores):
                own = recordings[Path(u.name).stem]
                scored = speakers[u.speaker_name] if spec_of(system).unit == "speaker" else own
                assert scored.score == pytest.approx(held_out.scores[u.id], abs=1e-4)
                assert ("fallback" in own.flags) == (u.id in held_out.fallbacks)
                assert ("other-words" in own.flags) == (u.id in held_out.other_words)
                fallbacks += "fallback" in own.flags and u.id not in held_out.other_words
        return fallbacks
