"""Sites that are left out, speakers presumed typical, and `earmark adapt`."""

import json

import numpy as np
import pytest
from helpers import plain_rows, prepared, read_rows, voice, write_sheet, write_wav
from packing import Study

import earmark
from earmark.corpus.tables import read_table
from earmark.corpus.utterance import PRESUMED
from earmark.errors import UserError
from earmark.experiment.adapt import adapt
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import REFIT
from earmark.predict.manifest import read_manifest
from earmark.simulate.corpus import simulate

SYSTEM = "blstm_attention"


def rows_of(sheet):
    return [row | {"audio": sheet.parent / row["audio"]} for row in read_rows(sheet)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("sites")
    rows = rows_of(simulate("hypernasality", root / "made", speakers=15, items=1))
    rows = [
        row | {"site": "ABC"[n % 3], "group": "control" if n < 6 else "patient"}
        for n, row in enumerate(rows)
    ]
    others = [
        {"audio": write_wav(root / f"{n}.wav", voice(n)), "speaker": f"adult {n // 3}", "age": 40}
        for n in range(9)
    ]
    others += [{"audio": "absent.wav", "speaker": "child", "age": 7}]
    others += [{"audio": "absent.wav", "speaker": "ill", "age": 70, "group": "patient"}]
    others = [row | {"text": "Other words"} for row in others]
    typical = {"corpus": write_sheet(root / "others.csv", others), "speakers": 2, "items": 2}
    return Study(root, write_sheet(root / "corpus.csv", rows), systems=[SYSTEM], typical=typical)


@pytest.fixture(scope="module")
def experiment(study):
    return Experiment(study.config, study.data, study.exp)


def at_sites(folder, sites):
    rows = plain_rows(folder, "abcdef"[: len(sites)])
    return write_sheet(
        folder / "c.csv", [r | {"site": s} for r, s in zip(rows, sites, strict=True)]
    )


def test_folds_by_site_hold_one_site_each(tmp_path):
    speech = prepared(at_sites(tmp_path, ["York", "Leeds", "york", "Hull"]), folds="site")
    assert {u.speaker: u.fold for u in speech} == {"a": 1, "c": 1, "d": 2, "b": 3}


@pytest.mark.parametrize(
    ("sites", "message"),
    [(["", "", ""], "no site column"), ("AAA", "one site"), (["A", "B", "NA"], "no site for c")],
)
def test_folds_by_site_need_sites(tmp_path, sites, message):
    with pytest.raises(UserError, match=message):
        prepared(at_sites(tmp_path, sites), folds="site")


def test_a_models_intervals_come_from_sites_that_it_had_not_heard(study, experiment):
    model, scale = earmark.load_model(study.packed()), study.config.scale
    errors = []
    for fit in experiment.site_fits(SYSTEM, scale):
        train, test = ({u.metadata["site"] for u in side} for side in experiment.split(fit))
        assert len(test) == 1 and train == set("ABC") - test
        scores = json.loads((fit.directory(study.exp) / "held_out.json").read_text())["scores"]
        errors += [(s, abs(s - experiment.targets[scale.name][id])) for id, s in scores.items()]
    intervals = model.intervals[scale.name]
    assert intervals.sites == 3 and len(errors) == 15
    # Of 15 speakers, the 90% bound is the largest error.
    assert max(size / intervals.recording.at(score) for score, size in errors) == pytest.approx(1)
    assert "each site is judged by intervals set without it" in card_of(model.folder)


def card_of(folder):
    return (folder / "README.md").read_text()


def test_presumed_speakers_get_the_training_controls_mean(study, experiment):
    scale, presumed = study.config.scale, experiment.presumed
    assert len(presumed) == 4 and {u.speaker_name[:13] for u in presumed} == {"typical_adult"}
    for fold in (1, 2, REFIT):
        given = experiment.training_targets(experiment.fit(SYSTEM, fold, scale))[scale.name]
        controls = [u for u in experiment.corpus if u.is_control and u.fold != fold]
        mean = np.mean([experiment.targets[scale.name][u.id] for u in controls])
        assert [given[u.id] for u in presumed] == pytest.approx([mean] * 4)
        assert not any(u.id in given for u in experiment.corpus if u.fold == fold)


def test_presumed_speakers_are_in_no_result_and_are_called_assumed(study, experiment):
    (results,) = earmark.read_results(study.exp).values()
    assert results.corpus.speakers == results.speakers == 15
    assert "typical" not in (study.exp / SYSTEM / "predictions.tsv").read_text()
    model = earmark.load_model(study.packed())
    assert "Other words" not in model.manifest.prompts
    for text in ((study.exp / "RESULTS.md").read_text(), card_of(model.folder)):
        assert "assumed, not rated" in text


def test_presumed_speakers_may_come_from_a_kaldi_directory_under_a_root(tmp_path):
    (train := tmp_path / "root/train").mkdir(parents=True)
    write_wav(tmp_path / "root/WAVE/1.wav", voice(50))
    for name, line in {
        "wav.scp": "u WAVE/1.wav",
        "utt2spk": "u 0007",
        "spk2age": "0007 30",
    }.items():
        (train / name).write_text(line)
    rows = [row | {"group": "control", "split": "train"} for row in plain_rows(tmp_path)]
    rows[0]["split"] = "test"
    speech = prepared(write_sheet(tmp_path / "c.csv", rows), typical={"corpus": train.parent})
    assert [u.speaker for u in speech if u.fold == PRESUMED] == ["typical_0007"]
    assert read_table(tmp_path / "clean/spk2split")["typical_0007"] == "train"


@pytest.mark.parametrize(("group", "message"), [("control", "would leak"), ("", "no rated contr")])
def test_presumed_speakers_need_controls_and_must_be_other_people(tmp_path, group, message):
    rows = [row | {"group": group} for row in plain_rows(tmp_path)]
    others = write_sheet(tmp_path / "others.csv", [{"audio": "0.wav", "speaker": "z"}])
    with pytest.raises(UserError, match=message):
        prepared(write_sheet(tmp_path / "c.csv", rows), typical={"corpus": others})


def new_site(model, folder, shift, speakers=6):
    """Raters who agree with the model, but for a constant."""
    made = simulate("hypernasality", folder / "made", speakers=speakers, items=1, seed=7)
    wavs = [row["audio"] for row in rows_of(made)]
    scores = [each.score for each in model.score(*wavs).recordings]
    rows = [
        {"audio": wav, "speaker": f"Okafor {n}", "score": min(score + shift, 4)}
        for n, (wav, score) in enumerate(zip(wavs, scores, strict=True))
    ]
    return write_sheet(folder / "site.csv", rows), wavs, np.array(scores)


def test_adapting_removes_an_offset_and_says_so(study, tmp_path):
    model = earmark.load_model(study.packed())
    sheet, wavs, before = new_site(model, tmp_path, shift=2)
    (found,) = adapt(model.folder, sheet, tmp_path / "new").values()
    scores = earmark.load_model(tmp_path / "new").score(*wavs)
    assert 1.5 < found.offset < 2
    for each in (scores.recordings, scores.speakers):
        assert [one.score for one in each] == pytest.approx((before + found.offset).clip(0, 4))
    assert f"{found.offset:+.2f}" in card_of(tmp_path / "new")
    files = list((tmp_path / "new").rglob("*"))
    assert not any(b"Okafor" in path.read_bytes() or path.suffix == ".wav" for path in files)
    with pytest.raises(UserError, match="already learnt from recordings of Okafor"):
        adapt(tmp_path / "new", sheet, tmp_path / "again")


def test_adapting_changes_nothing_unless_it_helps(study, tmp_path):
    model = earmark.load_model(study.packed())
    adapt(model.folder, new_site(model, tmp_path, shift=0.05)[0], tmp_path / "new")
    assert read_manifest(tmp_path / "new") == model.manifest
    assert "Nothing was changed" in card_of(tmp_path / "new")


def test_adapting_refuses_training_speakers_too_few_and_its_own_folder(study, tmp_path):
    folder = study.packed()
    few = new_site(earmark.load_model(folder), tmp_path, 0, speakers=3)[0]
    for sheet, out, message in [
        (study.sheet, tmp_path / "new", "already learnt"),
        (few, tmp_path / "new", "fewer than 5"),
        (few, folder, "another --dir"),
    ]:
        with pytest.raises(UserError, match=message):
            adapt(folder, sheet, out)
    assert not list(tmp_path.glob("*new*"))
