"""`earmark evaluate` and `earmark export`."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from helpers import quick_config, read_rows, recipe, run, write_sheet, write_wav

import earmark
from earmark.errors import UserError
from earmark.experiment.export import export
from earmark.experiment.outside import evaluate
from earmark.simulate.corpus import simulate

FEW = "score: {resamples: 200}\n"


def rows_of(sheet):
    return [row | {"audio": sheet.parent / row["audio"]} for row in read_rows(sheet)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    sheet = simulate("hypernasality", folder / "corpus", speakers=12, items=3)
    config = quick_config(folder, "augment: {enabled: false}\n")
    recipe(
        "hypernasality", "--dir", folder, "--corpus", sheet, "--config", config, "--systems", "gop"
    )
    return folder


@pytest.fixture(scope="module")
def other_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    rows = rows_of(simulate("hypernasality", folder / "made", speakers=8, items=3, seed=7))
    named = [
        row | {"utt": f"Okafor take {n}", "speaker": f"Okafor {row['speaker']}"}
        for n, row in enumerate(rows)
    ]
    (folder / "few.yaml").write_text(FEW)
    return write_sheet(folder / "corpus.csv", named)


@pytest.fixture(scope="module")
def judged(study, other_site, tmp_path_factory):
    """A model on its own, beside a reviewer's table that is right but for a constant."""
    folder = tmp_path_factory.mktemp("judged")
    model = shutil.copytree(study / "exp/model", folder / "model")
    rows = read_rows(other_site)
    table = [
        {"utt": r["utt"], "prediction": sum(float(r[f"score_{n}"]) for n in range(1, 6)) / 5 + 0.25}
        for r in rows
    ]
    baseline = write_sheet(folder / "my baseline.csv", [*table, {"utt": "ghost", "prediction": 1}])
    options = "--config", other_site.with_name("few.yaml"), "--dir", folder / "out"
    return folder / "out", run("earmark", "evaluate", model, baseline, other_site, *options)


def test_a_model_and_a_table_are_judged_together_on_another_site(study, other_site, judged):
    out, printed = judged
    results = json.loads((out / "results.json").read_bytes())
    assert results["systems"]["my_baseline"]["speaker"]["rmse"]["value"] == pytest.approx(0.25)
    assert results["differences"]["gop"]["my_baseline"]["speaker"]["rmse"]["value"] > 0
    assert results["coverage"]["gop"]["speaker"]["items"] == 8 and "audit" in results
    assert "ghost" in printed.stderr and "Controls:" in printed.stdout
    assert "trained on" not in printed.stdout + printed.stderr
    assert (out / "report.html").is_file() and not list(out.rglob("*.wav"))
    assert results["parts"]["phone"]["kinds"] == {"gop": "calibrated"}
    assert read_rows(out / "phones.tsv", "\t")

    table = read_rows(out / "predictions.tsv", "\t")
    assert list(table[0]) == ["utt", "speaker", "fold", "rating", "prediction"]
    scored = earmark.load_model(study / "exp/model").score(other_site).recordings
    assert {r["utt"]: float(r["prediction"]) for r in table} == pytest.approx(
        {each.id: each.score for each in scored}, abs=1e-6
    )


def test_recordings_that_were_trained_on_or_flagged_are_counted(study, other_site, tmp_path):
    mixed = [*rows_of(other_site), *rows_of(study / "corpus/corpus.csv")[:3]]
    clipped = np.clip(30 * soundfile.read(mixed[0]["audio"])[0], -0.5, 0.5)
    mixed[0] |= {"audio": write_wav(tmp_path / "clipped.wav", clipped)}
    sheet, config = write_sheet(tmp_path / "mixed.csv", mixed), other_site.with_name("few.yaml")
    evaluate([study / "exp/model"], sheet, tmp_path / "out", config_file=config)
    text = (tmp_path / "out/RESULTS.md").read_text()
    assert "was trained on 3 of these 27 recordings" in text and "1 recording as clipped" in text


def test_stage_5s_own_table_gives_stage_5s_figures(study, tmp_path):
    (config := tmp_path / "few.yaml").write_text(FEW)
    table, sheet = study / "exp/gop/predictions.tsv", study / "corpus/corpus.csv"
    (again,) = evaluate([table], sheet, tmp_path / "out", config_file=config).values()
    (first,) = earmark.read_results(study / "exp").values()
    for name in ("gop", "length"):
        figures = (each.systems[name]["speaker"]["rmse"].model_dump() for each in (again, first))
        assert next(figures) == pytest.approx(next(figures), abs=1e-5)
    with pytest.raises(UserError, match="is an input"):
        evaluate([tmp_path / "out/predictions.tsv"], sheet, tmp_path / "out")


def test_ratings_on_another_scale_than_the_models_are_refused(study, other_site, tmp_path):
    (config := tmp_path / "ten.yaml").write_text("scale: {high: 10}\n")
    with pytest.raises(UserError, match=r"from 0 to 4.*another scale"):
        evaluate([study / "exp/model"], other_site, tmp_path / "out", config_file=config)
    assert not list(tmp_path.rglob("*.wav"))


@pytest.mark.parametrize("kind", ["experiment", "evaluation"])
def test_an_export_repeats_the_results_and_names_nobody(kind, study, judged, tmp_path):
    source, exp = (study, study / "exp") if kind == "experiment" else (judged[0], judged[0])
    export(source, out := tmp_path / "for review")
    everything = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert not any(word in everything for word in (b"Okafor", b"s001", b".wav", b"RIFF"))
    assert str(study).encode() not in everything

    (out / "exp/RESULTS.md").unlink()
    if kind == "experiment":
        recipe("hypernasality", "--dir", out, "--stage", 5, "--stop-stage", 6)
    else:
        run(out / "run.sh")
    assert (out / "exp/RESULTS.md").read_text() == (exp / "RESULTS.md").read_text()
    assert (out / "exp/report.html").is_file()
    with pytest.raises(UserError, match="not empty"):
        export(source, out)
