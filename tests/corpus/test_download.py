import io
import tarfile

import pytest

from earmark.corpus.speechocean762 import download
from earmark.errors import UserError

CORPUS = {"so/train/wav.scp": b"a a.wav\n", "so/resource/scores.json": b"{}"}


def served(folder, members):
    """Bytes are a file's, and text is a link's target."""
    with tarfile.open(folder / "served.tar.gz", "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return (folder / "served.tar.gz").as_uri()


def test_it_unpacks_without_the_filters_that_python_3_11_2_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr(tarfile.TarFile, "extractall", lambda self, path=".", members=None: None)
    url = served(tmp_path, CORPUS | {"so/scores.json": "resource/scores.json"})
    download(url, tmp_path / "data/so")
    assert (tmp_path / "data/so/train/wav.scp").read_bytes() == b"a a.wav\n"
    assert (tmp_path / "data/so/scores.json").read_bytes() == b"{}"


def test_a_download_outlives_a_failed_unpacking_and_is_not_fetched_again(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    url = served(tmp_path, CORPUS)
    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(tarfile, "open", full_disk)
        download(url, tmp_path / "data/so")
    (kept,) = (tmp_path / "data").iterdir()
    (tmp_path / "served.tar.gz").unlink()
    download(url, tmp_path / "data/so")
    assert (tmp_path / "data/so/train/wav.scp").exists() and kept.exists()


@pytest.mark.parametrize("name", ["../../escaped", "{}/escaped"])
def test_an_archive_that_names_a_place_outside_is_refused(tmp_path, name):
    url = served(tmp_path, CORPUS | {name.format(tmp_path): b"x"})
    with pytest.raises(UserError, match="outside the corpus"):
        download(url, tmp_path / "data/so")
    assert not (tmp_path / "escaped").exists() and not (tmp_path / "data/so").exists()


def test_links_lead_nowhere(tmp_path):
    links = {"so/out": str(tmp_path), "so/out/escaped": b"x", "so/loop": "loop"}
    download(served(tmp_path, CORPUS | links), tmp_path / "data/so")
    assert not (tmp_path / "escaped").exists()
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
