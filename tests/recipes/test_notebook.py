import pytest
from helpers import quick_config

import earmark


def test_a_study_is_run_and_read_from_python(tmp_path, tiny_sheet, capsys):
    options = {"corpus": tiny_sheet, "config": quick_config(tmp_path), "systems": ["gop"]}
    results = earmark.run_study("hypernasality", tmp_path, **options, seed=[0, 1], stop_stage=5)
    assert "Stage 5" in capsys.readouterr().out
    assert results == earmark.read_results(tmp_path / "exp")
    (scale,) = results.values()
    by_seed = scale.seeds["gop"]["speaker"]["rmse"].by_seed
    assert list(by_seed) == [0, 1]
    assert by_seed[0] == pytest.approx(scale.systems["gop"]["speaker"]["rmse"].value)
    with pytest.raises(earmark.UserError, match="Did you mean gop"):
        earmark.run_study("hypernasality", tmp_path, systems="gopp")
