"""What a model's name means."""

from pathlib import Path

import pytest

from earmark.errors import UserError
from earmark.features.pretrained.names import is_pinned
from earmark.predict import ready
from earmark.predict.manifest import read_manifest
from earmark.predict.settings import unpack_settings


def test_a_name_means_the_ready_made_model_unless_the_user_has_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ready, "HOME", tmp_path / "home")
    (tmp_path / "home/voice").mkdir(parents=True)
    Path("voice").mkdir()  # of recordings, say
    assert ready.find_model("voice") == tmp_path / "home/voice"
    assert ready.find_model("exp/voice") == Path("exp/voice") and not capsys.readouterr().err
    Path("voice/model.json").touch()
    assert ready.find_model("voice") == Path("voice")
    assert "not the ready-made" in capsys.readouterr().err
    with pytest.raises(UserError, match="no real, rated speech"):
        ready.find_model("hypernasality")


@pytest.mark.parametrize(
    ("name", "scales", "credit"),
    [
        ("voice", "severity roughness breathiness strain pitch loudness", "Walden"),
        ("pronunciation", "accuracy fluency prosody", "Zhang"),
    ],
)
def test_a_ready_made_model_is_whole_small_credited_and_holds_no_recording(name, scales, credit):
    folder = ready.find_model(name)
    manifest = read_manifest(folder)
    assert [each.scale.name for each in manifest.scales] == scales.split()
    assert sum(file.stat().st_size for file in folder.iterdir()) < 10e6
    assert credit in (folder / "README.md").read_text() and not manifest.simulated
    assert set(manifest.checksums) == {"encoder.safetensors", "probe.safetensors"}
    assert is_pinned(unpack_settings(manifest, folder).encoder.model)
