"""What a model's name means."""

from pathlib import Path

import pytest

from earmark.errors import UserError
from earmark.predict import ready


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
