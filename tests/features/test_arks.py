import kaldiio
import numpy as np
import pytest

from earmark.errors import UserError
from earmark.features.arks import read_entry

MATRIX = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)


def saved(folder, **options):
    kaldiio.save_ark(str(folder / "a.ark"), {"k": MATRIX}, scp=str(folder / "a.scp"), **options)
    return (folder / "a.scp").read_text().split(maxsplit=1)[1].strip()


@pytest.mark.parametrize("options", [{}, {"text": True}, {"compression_method": 2}])
def test_binary_text_and_compressed_arks_are_read(tmp_path, options):
    assert read_entry(saved(tmp_path, **options), [tmp_path]) == pytest.approx(MATRIX, abs=0.03)


def test_pickles_and_pipes_are_refused(tmp_path):
    with pytest.raises(UserError, match="pickled"):
        read_entry(saved(tmp_path, write_function="pickle"), [tmp_path])
    with pytest.raises(UserError, match=r"Only a wav.scp"):
        read_entry(f"touch {tmp_path}/ran |", [tmp_path])
    assert not (tmp_path / "ran").exists()


def test_an_ark_cut_short_is_refused(tmp_path):
    location = saved(tmp_path)
    (tmp_path / "a.ark").write_bytes((tmp_path / "a.ark").read_bytes()[:-40])
    with pytest.raises(UserError, match="not a whole matrix"):
        read_entry(location, [tmp_path])
