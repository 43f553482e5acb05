import csv
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
import soundfile

from earmark.errors import UserError
from earmark.phonetics.lexicon import words_of
from earmark.phonetics.phones import is_vowel
from earmark.phonetics.ppd import load_costs, typed_ppd
from earmark.simulate.corpus import simulate


@pytest.fixture(scope="module", params=["hypernasality", "intelligibility"])
def corpus(request, tmp_path_factory):
    sheet = simulate(request.param, tmp_path_factory.mktemp("corpus"), items=6)
    with sheet.open(encoding="utf-8") as file:
        return sheet.parent, list(csv.DictReader(file))


def read_ctm(path):
    spans = defaultdict(list)
    for utt, _, start, duration, token in map(str.split, path.read_text("utf-8").splitlines()):
        first = round(float(start) * 16000)
        spans[f"wav/{utt}.wav"].append((first, first + round(float(duration) * 16000), token))
    return spans


def decibels(samples):
    return 10 * np.log10(np.mean(samples**2))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_every_row_is_marked_simulated_and_has_its_own_wav(corpus):
    folder, rows = corpus
    assert (folder / "SIMULATED").exists()
    assert {row["simulated"] for row in rows} == {"yes"}
    assert len(rows) == len(list(folder.glob("wav/*")))
    infos = [soundfile.info(folder / row["audio"]) for row in rows]
    assert {(i.samplerate, i.channels, i.subtype) for i in infos} == {(16000, 1, "PCM_16")}


def test_true_boundaries_tile_the_recording_and_match_the_sound(corpus):
    folder, rows = corpus
    phones, words = read_ctm(folder / "truth/phones.ctm"), read_ctm(folder / "truth/words.ctm")
    for row in rows:
        audio, _ = soundfile.read(folder / row["audio"])
        spans = phones[row["audio"]]
        assert (spans[0][0], spans[-1][1]) == (0, len(audio))
        assert all(a[1] == b[0] for a, b in pairwise(spans))
        assert all(0.15 <= (end - start) / 16000 <= 0.5 for start, end, _ in (spans[0], spans[-1]))
        assert [word for _, _, word in words[row["audio"]]] == words_of(row["text"], "en")
        vowels = np.concatenate([audio[start:end] for start, end, p in spans if is_vowel(p)])
        assert decibels(vowels) > decibels(audio[: spans[0][1]]) + 15


def test_length_level_noise_age_and_sex_do_not_give_the_rating_away(corpus):
    folder, rows = corpus
    costs, speakers = load_costs(), defaultdict(list)
    for row in rows:
        audio, _ = soundfile.read(folder / row["audio"])
        scores = [float(row[c]) for c in row if c.startswith("score_")]
        scores += [typed_ppd(row["text"], row[c], costs) for c in row if c.startswith("heard_")]
        level, noise = decibels(audio), decibels(audio[:2000])
        traits = [len(audio), level, noise, level - noise, int(row["age"]), row["sex"] == "f"]
        speakers[row["speaker"]].append([np.mean(scores), *traits])
    means = [np.mean(recordings, axis=0) for recordings in speakers.values()]
    assert np.abs(np.corrcoef(means, rowvar=False)[0, 1:]).max() < 0.25


@pytest.mark.parametrize("kind", ["hypernasality", "intelligibility"])
def test_a_seed_fixes_every_byte_and_no_old_file_survives(tmp_path, kind):
    simulate(kind, tmp_path / "a", speakers=2, items=2)
    simulate(kind, tmp_path / "b", speakers=3, items=3, seed=1)
    assert contents(tmp_path / "a").items().isdisjoint(contents(tmp_path / "b").items())
    simulate(kind, tmp_path / "b", speakers=2, items=2)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("name", ["corpus.csv", "wav/s001-01.wav", "truth/words.ctm", "SIMULATED"])
def test_a_file_that_is_not_ours_is_never_replaced(tmp_path, name, simulated_before):
    if simulated_before:
        simulate("hypernasality", tmp_path, speakers=1, items=1)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("a real study")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="not written by the simulator"):
        simulate("hypernasality", tmp_path, speakers=1, items=1)
    assert contents(tmp_path) == before


def test_an_interrupted_run_leaves_no_sheet_and_can_be_run_again(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "notes.txt").write_text("mine")
    simulate("hypernasality", tmp_path, speakers=1, items=2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("earmark.simulate.corpus._word_lines", interrupt)
        simulate("hypernasality", tmp_path, speakers=1, items=2)
    assert not (tmp_path / "corpus.csv").exists()
    assert simulate("hypernasality", tmp_path, speakers=1, items=2).exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("kind", ["hypernasality", "intelligibility"])
@pytest.mark.parametrize("size", [{"speakers": 0}, {"items": 0}, {"items": 53}])
def test_impossible_sizes_are_refused_before_anything_is_written(tmp_path, kind, size):
    with pytest.raises(UserError, match="--"):
        simulate(kind, tmp_path / "out", **size)
    assert not (tmp_path / "out").exists()
