"""Nothing is computed twice, and what is reused has the bytes of a fresh run."""

import re
import shutil

import pytest
from helpers import quick_config, read_rows, recipe, write_sheet
from tiny_models import save_whisper

from earmark.store.cache import Cache, Piece, PieceWriter, share

MADE = ["data/*/*.ark", "exp/*/fold*/model.safetensors", "exp/*/predictions.tsv", "exp/ali/*.ctm"]
FEW_COPIES = "augment: {snrs_db: [10], speeds: [0.9], warps: [1.1]}\n"


def made(folder):
    files = [path for pattern in MADE for path in folder.glob(pattern)]
    assert len(files) >= 4
    return {path.relative_to(folder): path.read_bytes() for path in files}


def extracted(printed):
    return {k: int(n) for k, n in re.findall(r"data/(\w+): features .* (\d+) extracted", printed)}


@pytest.fixture(scope="module")
def rows(tiny_sheet):
    return [row | {"audio": tiny_sheet.parent / row["audio"]} for row in read_rows(tiny_sheet)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Runs stages 0 to 4 or 5 on some rows, in a folder, and returns what they printed."""
    root = tmp_path_factory.mktemp("shared")
    config = quick_config(root, f"encoder: {{model: {save_whisper(root / 'ears')}}}\n{FEW_COPIES}")

    def run(folder, rows, *options, last=5):
        folder.mkdir(exist_ok=True)
        sheet = write_sheet(folder / "corpus.csv", rows)
        fixed = "--dir", folder, "--corpus", sheet, "--config", config, "--nj", 1
        return recipe("hypernasality", *fixed, "--stop-stage", last, *options).stdout

    return run


@pytest.fixture(scope="module")
def first(study, rows, tmp_path_factory):
    """`encoder` on all but three speakers."""
    folder = tmp_path_factory.mktemp("first")
    return folder, study(folder, rows[:-12], "--systems", "encoder", "--cache", folder / "cache")


def test_encoder_alone_trains_no_hmm_and_extracts_no_mfcc(first):
    folder, printed = first
    assert extracted(printed) == {"encoder": 24, "rooms": 24}
    assert not any((folder / name).exists() for name in ("exp/ali", "data/aug", "data/mfcc"))


def test_new_speakers_and_ratings_cost_only_the_new_speech(first, study, rows, tmp_path):
    again = shutil.copytree(first[0], tmp_path / "again", ignore=shutil.ignore_patterns("cache"))
    edited = [rows[0] | {"score_1": 4 - float(rows[0]["score_1"]) or 1}, *rows[1:]]
    assert extracted(study(again, edited)) == {"encoder": 12, "rooms": 12}
    fresh = study(tmp_path / "fresh", edited, "--systems", "encoder")
    assert extracted(fresh) == {"encoder": 36, "rooms": 36}
    assert made(again) == made(tmp_path / "fresh")


def test_a_cache_serves_another_experiment_with_other_folds(first, study, rows, tmp_path):
    options = "--systems", "encoder", "--cache", first[0] / "cache", "--folds", 3, "--seed", 5
    assert extracted(study(tmp_path, rows[:-12], *options, last=3)) == {"encoder": 0, "rooms": 0}
    ark = "data/encoder/feats.1.ark"
    assert (tmp_path / ark).read_bytes() == (first[0] / ark).read_bytes()


def test_a_new_system_or_rating_repeats_only_what_it_changes(first, study, rows, tmp_path):
    folder = shutil.copytree(first[0], tmp_path / "more")
    printed = study(folder, rows[:-12], "--systems", "encoder blstm_attention", last=4)
    assert extracted(printed) == {"encoder": 0, "rooms": 0, "mfcc": 24 * 6}
    assert "4 fits finished, of which 2 needed no new training" in printed

    # Too small a change to move a fold, so the model that tests this speaker has not changed.
    edited = [rows[0] | {"score_1": abs(float(rows[0]["score_1"]) - 0.001)}, *rows[1:-12]]
    printed = study(folder, edited)
    assert extracted(printed) == {"encoder": 0, "rooms": 0, "mfcc": 0}
    assert "exp/ali: unchanged" in printed
    assert "4 fits finished, of which 2 needed no new training" in printed
    study(tmp_path / "fresh", edited, "--systems", "encoder blstm_attention")
    assert made(folder) == made(tmp_path / "fresh")


def test_a_damaged_or_missing_piece_of_a_cache_is_never_used(tmp_path):
    with (tmp_path / "own").open("wb") as file:
        writer = PieceWriter(file)
        for key in "abc":
            writer.add(key, Piece(key.encode() * 4, "1"))
    writer.write_index(tmp_path / "own")
    share(Cache([tmp_path]), ["a", "b", "c"], tmp_path / "shared")
    (pieces,) = (path for path in (tmp_path / "shared").iterdir() if not path.suffix)
    pieces.write_bytes(b"aaaabXbbcc")
    cache = Cache([tmp_path / "shared"])
    assert [cache.get(key) for key in "abcd"] == [Piece(b"aaaa", "1"), None, None, None]
