"""Models by name: fetched whole, loaded with no request, and kept when the hub's model changes."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import torch
from helpers import ENVIRONMENT, quick_config, recipe, run
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file
from tiny_models import buzz, save_wav2vec2, save_whisper

from earmark.config import Config
from earmark.errors import UserError
from earmark.features.kinds import make_extractor
from earmark.features.pretrained.names import locate, pin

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


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub with one model, the files in `folder`, which notes every file that is asked for."""
    state = SimpleNamespace(folder=tmp_path / "published", asked=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.asked.append(name := self.path.rpartition("/")[2])
            file = state.folder / name
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if file.is_file() else 404)
            if not file.is_file():
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", OLD)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(state.cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)  # whatever the environment says
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


def extract(name, **settings):
    config = Config(encoder={"model": name}, **settings)
    return make_extractor("encoder", config).extract(buzz(0.3), "we saw")


@pytest.mark.parametrize("save", [save_whisper, save_wav2vec2])
@pytest.mark.parametrize("pickled", [False, True])
def test_pinning_fetches_the_whole_model_and_then_the_hub_is_never_asked(hub, save, pickled):
    folder, weights = save(hub.folder), hub.folder / "model.safetensors"
    expected = extract(folder)
    tensors = {key: torch.tensor(each) for key, each in load_file(weights).items()}
    torch.save(tensors, hub.folder / "pytorch_model.bin")
    (hub.folder / "tf_model.h5").write_text("not needed")
    if pickled:
        weights.unlink()

    assert pin("lab/ears") == f"lab/ears@{OLD}"
    assert "tf_model.h5" not in hub.asked
    assert ("pytorch_model.bin" in hub.asked) == pickled
    hub.asked.clear()
    for name in ("lab/ears", f"lab/ears@{OLD}"):
        assert pin(name) == f"lab/ears@{OLD}"
        assert extract(name) == pytest.approx(expected, abs=1e-5)
    assert not hub.asked


def test_a_model_that_is_partly_cached_is_completed_or_its_lack_is_named(hub, monkeypatch):
    save_whisper(hub.folder)
    pin("lab/ears")
    next(hub.cache.rglob("model.safetensors")).unlink()
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(UserError, match=r"model\.safetensors is not in the cache"):
            pin("lab/ears")
    pin("lab/ears")
    assert next(hub.cache.rglob("model.safetensors")).is_file()


def test_a_model_of_many_languages_takes_the_vocabulary_and_adapter_of_ours(hub, tmp_path):
    def save(folder):
        save_wav2vec2(folder, do_stable_layer_norm=True, adapter_attn_dim=4)
        return load_file(folder / "model.safetensors")

    weights, alone = save(hub.folder), tmp_path / "french"
    adapter = {k: 1 - v for k, v in weights.items() if "adapter_layer" in k or "lm_head" in k}
    letters = json.loads((hub.folder / "vocab.json").read_text())
    backwards = {"<pad>": 0} | {k: len(letters) - n for k, n in letters.items() if n}
    nested = {"eng": letters, "fra": backwards, "deu": letters}
    (hub.folder / "vocab.json").write_text(json.dumps(nested))
    save_file(adapter, hub.folder / "adapter.fra.safetensors")
    save_file(save(alone) | adapter, alone / "model.safetensors", {"format": "pt"})
    (alone / "vocab.json").write_text(json.dumps(backwards))

    pin("lab/ears", "fr")
    hub.asked.clear()
    expected = extract(str(alone), language="fr")
    assert extract("lab/ears", language="fr") == pytest.approx(expected, abs=1e-5)
    assert not hub.asked
    with pytest.raises(UserError, match='not exactly one for "es"'):
        extract("lab/ears", language="es")
