"""`nasality.corpus` must not hold the speakers that the study tests."""

from dataclasses import replace

import pytest
import soxr
from helpers import RATE, prepared, write_sheet, write_wav

from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.errors import UserError
from earmark.simulate.corpus import simulate
from earmark.systems.other_corpus import check_apart


@pytest.fixture(scope="module")
def study(tiny_sheet, tmp_path_factory):
    return prepared(tiny_sheet, tmp_path_factory.mktemp("study") / "clean")


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    return simulate("hypernasality", tmp_path_factory.mktemp("others"), speakers=9, items=1, seed=5)


def config(other, **settings):
    return Config(systems=["nasality"], nasality={"corpus": other}, **settings)


def naming(others, folder, names):
    takes = sorted(others.parent.rglob("*.wav"))
    rows = [{"audio": a, "speaker": n, "text": "hi"} for a, n in zip(takes, names, strict=False)]
    return config(write_sheet(folder / "other.csv", rows))


def test_a_controls_recording_is_found_renamed_and_encoded_again(study, tmp_path):
    control = next(u for u in study if u.is_control)
    copy = soxr.resample(read_pcm(control.audio)[160:] / 50_000, RATE, 44100)
    write_wav(tmp_path / "x.mp3", copy, 44100, "MPEG_LAYER_III")
    sheet = write_sheet(tmp_path / "o.csv", [{"audio": "x.mp3", "speaker": "x", "text": "hi"}])
    with pytest.raises(UserError, match=f"o.csv:2: .*recording {control.name}.*twins"):
        check_apart(config(sheet), study)
    check_apart(config(sheet, twins={"check": False}), study)
    check_apart(Config(systems=["gop"], nasality={"corpus": sheet}), study)


def test_other_people_who_are_numbered_alike_pass(study, others):
    check_apart(config(others), study)


def test_a_telling_name_is_refused_without_a_shared_recording(study, others, tmp_path):
    named = [replace(study[0], speaker_name="Ada Byron"), *study[1:]]
    with pytest.raises(UserError, match="also has a speaker ada byron"):
        check_apart(naming(others, tmp_path, ["x", "ada byron"]), named)


def test_numbers_tell_when_they_are_those_of_the_controls(study, others, tmp_path):
    chosen = sorted({u.speaker_name for u in study})[1::3]
    grouped = [replace(u, group="control" if u.speaker_name in chosen else "cleft") for u in study]
    with pytest.raises(UserError, match="also has a speaker"):
        check_apart(naming(others, tmp_path, chosen), grouped)


def test_the_corpus_under_test_is_refused_whatever_the_settings(study, tiny_sheet):
    with pytest.raises(UserError, match="corpus under test"):
        check_apart(config(tiny_sheet, corpus=tiny_sheet, twins={"check": False}), study)
