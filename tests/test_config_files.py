"""Configs as people write them, and as they go wrong."""

import os
from pathlib import Path

import pytest
import yaml

from earmark.config import Config, files
from earmark.config.base import Section, UserPath
from earmark.config.files import Layers
from earmark.errors import UserError

LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
MERGED_LAUGHS = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(12)
)


def read(folder, *texts):
    layers = Layers()
    for number, text in enumerate(texts):
        path = folder / str(number) / "c.yaml"
        path.parent.mkdir()
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        layers.add_file(path, path.parent)
    return layers.config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nfolds: \x01\n", ":2: .*control character, U.0001"),
        ('seed: 1\nlexicon: "a\\0b"\n', ":2: .*control character"),
        ('seed: 1\nlexicon: "\\UFFFFFFFF"\n', ":2: a backslash"),
        ("folds: 2\nseed: 2024-13-01\n", ":2: seed is 2024-13-01"),
        ("folds: 2\nseed: !!int x\n", ":2: seed is x"),
        ("folds: 2\nseed: " + "9" * 5000, ":2: seed is 999"),
        ("seed: 1\nlexicon: ~nouser/l.txt\n", ":2: lexicon .* ~nouser is nobody's home"),
        (LAUGHS, r":\d: .*aliases"),
        (MERGED_LAUGHS, r":\d: .*aliases"),
        ("seed: 1\ntrain: &a {epochs: *a}\n", ":2: this alias stands for what holds it"),
        ("seed: 1\nsystems: &a [*a]\n", ":2: this alias stands for what holds it"),
        ("seed: 1\ntrain: &a {<<: *a}\n", ":2: this alias stands for what holds it"),
        ("seed: 1\nsystems: " + "[" * 600, ":2: this is nested too deeply"),
        ("seed: 1\n[a]: 1\n", ":2: a key is text"),
        ("seed: 1\ntrain: {<<: 3}\n", ":2: << takes"),
        ("seed: 1\nscales: {name: a}\n", r":2: scales is not a setting. Did you mean scale\?"),
        ("scale:\n- name: a\n- name: b\n  low: x\n", ":4: scale.low is x"),
        ("scale:\n  name: a\n  hihg: 3\n", r":3: scale.hihg is not .* high\?"),
        ("- seed\n", ":1: a config is lines"),
        ("augment:\n  speeds:\n  - 0.9\n  - 7\n", ":4: augment.speeds is 7"),
        (b"RIFF\x24\x08\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x80>\x00", ":"),
        (bytes(300_000), ": this is not a small text file"),
    ],
    ids=lambda value: "",
)
def test_an_odd_config_gets_one_short_line_with_its_place(tmp_path, text, message):
    with pytest.raises(UserError, match=f"c.yaml{message}") as refusal:
        read(tmp_path, text)
    assert "\n" not in str(refusal.value)
    assert len(str(refusal.value)) < 400 + len(str(tmp_path))


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_a_config_that_is_no_file_is_refused(tmp_path, make):
    make(tmp_path / "c.yaml")
    with pytest.raises(UserError, match=r"c.yaml: this is not a small text file"):
        files.read_config(tmp_path / "c.yaml")


def test_aliases_and_merge_keys_work(tmp_path):
    config = read(
        tmp_path,
        "blstm_mean: &small {cells: 8, epochs: &few 3}\nblstm_final: *small\n"
        "blstm_attention: {epochs: 4, <<: [{cells: 9}, *small]}\nffdnn: {epochs: *few}\n",
        "blstm_final: {cells: 5}",
    )
    networks = config.blstm_mean, config.blstm_final, config.blstm_attention
    assert [(each.cells, each.epochs) for each in networks] == [(8, 3), (5, 3), (9, 4)]
    assert config.ffdnn.epochs == 3


def test_values_mean_what_they_look_like_and_survive_saving(tmp_path):
    text = (
        "train: {epochs: 010, learning_rate: 1e-5, versions: all}\naugment: {enabled: no}\n"
        "folds: loso\nencoder: {model: 2024-01-13}\npack: {system: no}\ngop: {model: 2024}"
    )
    config = read(tmp_path, text)
    assert (config.train.epochs, config.train.learning_rate) == (10, 1e-5)
    assert (config.encoder.model, config.gop.model) == ("2024-01-13", "2024")
    assert (config.augment.enabled, config.pack.system) == (False, "no")
    assert type(config.pack.system) is type(config.folds) is type(config.train.versions) is str
    (tmp_path / "saved.yaml").write_text(yaml.safe_dump(config.model_dump(mode="json")))
    assert files.read_config(tmp_path / "saved.yaml") == config


def test_a_list_of_scales_replaces_the_recipes_and_ratings_count_from_the_file(tmp_path):
    recipe = "scale: {name: nasality, high: 9}"
    config = read(tmp_path, recipe, "scale: [{name: a}, {name: b}]\nratings: [r.csv]")
    assert [(scale.name, scale.high) for scale in config.scales] == [("a", 4), ("b", 4)]
    assert str(tmp_path / "1/r.csv") in repr(config.ratings)


class Sheet(Section):
    path: UserPath
    rows: int = 0


class WithLists(Config):
    sheets: Sheet | tuple[UserPath | Sheet, ...] = ()
    headers: dict[str, str] = {}  # noqa: RUF012


@pytest.fixture
def with_lists(monkeypatch):
    monkeypatch.setattr(files, "Config", WithLists)


def test_paths_inside_lists_count_from_their_own_file(tmp_path, with_lists):
    config = read(tmp_path, "sheets: [a.csv, {path: b.csv}, ~/c.csv]", "lexicon: l.txt")
    first, second, third = config.sheets
    assert (first, second.path) == (tmp_path / "0/a.csv", tmp_path / "0/b.csv")
    assert (third, config.lexicon) == (Path.home() / "c.csv", tmp_path / "1/l.txt")


@pytest.mark.parametrize(
    ("between", "rows"), [("sheets: {path: b}", 3), ("sheets: [{path: b, rows: 2}]", 0)]
)
def test_only_a_section_merges_with_a_section(tmp_path, with_lists, between, rows):
    config = read(tmp_path, "sheets: {path: a, rows: 3}", between, "sheets: {path: c}")
    assert config.sheets == Sheet(path=tmp_path / "2/c", rows=rows)


def test_a_users_headers_are_any_text(tmp_path, with_lists):
    config = read(tmp_path, "headers: {Q1.2: a, no: b, 1.10: c, 2024-13-01: d, ~: e, '<<': f}")
    assert list(config.headers) == ["Q1.2", "no", "1.10", "2024-13-01", "~", "<<"]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("path: b\n  rows: many", ":4: sheets.rows is many: .*"),
        ("path: b\n  row: 2", r":4: sheets.row is not a setting. Did you mean rows\?"),
        ("rows: 2", ":3: sheets lacks path. Add it."),
    ],
)
def test_a_fault_inside_a_list_has_its_own_line(tmp_path, with_lists, item, message):
    with pytest.raises(UserError, match=f"^[^\n]*1/c.yaml{message}$"):
        read(tmp_path, "sheets: [a, {path: b, rows: 1}]", f"sheets:\n- a.csv\n- {item}\n")
