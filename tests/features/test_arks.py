import kaldiio
import numpy as np
import pytest

from earmark.config import Config
from earmark.errors import UserError
from earmark.features.arks import FeatureTable, read_entry
from earmark.systems.embeddings import embedding_files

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


@pytest.mark.parametrize("options", [{}, {"text": True}, {"compression_method": 2}])
@pytest.mark.parametrize(
    ("ranges", "rows", "columns"),
    [
        ("[3:5]", [3, 4, 5], range(5)),
        ("[3:3,1:2]", [3], [1, 2]),
        ("[:,4:4]", range(20), [4]),
        ("[18:22,:]", [18, 19], range(5)),  # Kaldi forgives three rows too many
    ],
)
def test_ranges_include_both_ends_as_in_kaldi(tmp_path, options, ranges, rows, columns):
    location = saved(tmp_path, **options) + ranges
    (tmp_path / "feats.scp").write_text(f"k {location}\n")
    expected = pytest.approx(MATRIX[np.ix_(rows, columns)], abs=0.03)
    assert read_entry(location, [tmp_path]) == expected
    assert FeatureTable(tmp_path)["k"] == expected


@pytest.mark.parametrize(
    "ranges", ["[18:23]", "[20:21]", "[:,0:5]", "[5:3]", "[3]", "[]", "[-1:2]", "[:,:,:]"]
)
def test_a_range_that_kaldi_refuses_is_refused(tmp_path, ranges):
    with pytest.raises(UserError, match=r"is no range of .* 20 by 5"):
        read_entry(saved(tmp_path) + ranges, [tmp_path])


def test_an_ark_of_x_vectors_named_with_a_range_is_read_and_stamped(tmp_path):
    kaldiio.save_ark(str(tmp_path / "x.ark"), {"k": np.arange(8, dtype=np.float32)})
    (tmp_path / "x.scp").write_text("k x.ark:2[3:5]\n")
    assert read_entry("x.ark:2[3:5]", [tmp_path]).tolist() == [3, 4, 5]
    config = Config(xvector={"embeddings": tmp_path / "x.scp"})
    assert embedding_files(config) == [tmp_path / "x.scp", tmp_path / "x.ark"]
