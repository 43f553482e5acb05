from types import SimpleNamespace

import pytest

from earmark.config import Config, Scale
from earmark.errors import UserError
from earmark.predict.manifest import Probe
from earmark.predict.probe import check_probe


@pytest.mark.parametrize(("in_float32", "loads"), [(2.02, True), (2.2, False)])
def test_another_processors_rounding_is_told_from_a_changed_model(in_float32, loads):
    probe = Probe(text="", scores={"score": 2.0}, float32_scores={"score": 2.02}, versions={})
    manifest = SimpleNamespace(
        probe=probe, scales=[SimpleNamespace(scale=Scale(), calibrated=True)]
    )

    def check():
        here = object()
        score = lambda source: {"score": 2.05 if source is here else in_float32}  # noqa: E731
        return check_probe(manifest, Config(), score, here, "model")

    if loads:
        assert check() is None
    else:
        with pytest.raises(UserError, match=r"gets 2.200 for score, and got 2.020"):
            check()
