import pytest

from earmark.errors import UserError
from earmark.store.stamps import Freshness, Stamp


def test_a_default_that_changed_since_format_1_does_not_make_an_old_fit_stale(tmp_path):
    Stamp(4, {"encoder.max_examples": 8000}, complete=True, format=1).write(path := tmp_path / "s")
    assert Freshness({"encoder.max_examples": None}).require(path, 4).format == 1
    with pytest.raises(UserError, match="now says 500"):
        Freshness({"encoder.max_examples": 500}).require(path, 4)
