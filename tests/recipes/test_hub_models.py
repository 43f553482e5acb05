"""A recipe with a model by name, from a Hugging Face cache in which the model then changes."""

import json
import shutil

import pytest
from helpers import ENVIRONMENT, quick_config, recipe, run
from safetensors.numpy import load_file, save_file
from tiny_models import save_whisper

from earmark.errors import UserError
from earmark.features.pretrained.names import locate

OLD, NEW = "a" * 40, "b" * 40
SETTINGS = """
encoder: {model: lab/ears, copies: true}
gop: {model: lab/ears}
fusion: {inner_folds: 2}
augment: {snrs_db: [], speeds: [0.9], warps: [1.1]}
"""


def test_a_packed_model_keeps_the_commit_that_it_was_fitted_on(tmp_path, tiny_sheet):
    repository, study = tmp_path / "hub/models--lab--ears", tmp_path / "study"
    save_whisper(old := repository / "snapshots" / OLD)
    (main := repository / "refs/main").parent.mkdir()
    main.write_text(OLD)
    offline = {"env": ENVIRONMENT | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}}

    def stages(first, last, *options, check=True):
        options = ["--dir", study, "--stage", first, "--stop-stage", last, "--nj", 1, *options]
        return recipe("hypernasality", *options, check=check, **offline)

    def scores():
        command = ["earmark", "score", study / "exp/model", tiny_sheet, "--format", "json"]
        return json.loads(run(*command, **offline).stdout)["recordings"]

    config = quick_config(tmp_path, SETTINGS)
    stages(0, 5, "--corpus", tiny_sheet, "--config", config, "--systems", "encoder gop fusion")
    assert f"lab/ears@{OLD}" in (study / "exp/RESULTS.md").read_text()
    versions = (study / "data/encoder/feats.scp").read_text()
    assert "-sp0.9 " in versions
    assert "vtlp" not in versions

    stages(7, 7)
    assert f"lab/ears@{OLD}" in (study / "exp/model/README.md").read_text()
    before = scores()
    weights = shutil.copytree(old, old.with_name(NEW)) / "model.safetensors"
    save_file({k: -v for k, v in load_file(weights).items()}, weights, {"format": "pt"})
    main.write_text(NEW)
    assert scores() == before

    stages(3, 3)
    assert "--stage 4" in stages(5, 5, check=False).stderr


def test_a_folder_never_passes_for_a_revision_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate("lab/ears@v2") == ("lab/ears", "v2")
    (tmp_path / "lab/ears").mkdir(parents=True)
    assert locate("lab/ears") == ("lab/ears", None)
    with pytest.raises(UserError, match="in place of"):
        locate("lab/ears@v2")
