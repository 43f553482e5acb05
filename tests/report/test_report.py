import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
import yaml
from helpers import QUICK, read_rows, write_sheet
from safetensors.numpy import load_file

from earmark.align import jobs as align_jobs
from earmark.align import stage as align
from earmark.augment.stage import augment
from earmark.config import Config
from earmark.config.settings import Scoring
from earmark.corpus.ctm import Token
from earmark.errors import UserError
from earmark.evaluate.predictions import read_lines
from earmark.evaluate.results import read_results
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import Design
from earmark.experiment.leftovers import print_leftovers
from earmark.experiment.prepare import prepare
from earmark.experiment.queue import Queue, open_training
from earmark.experiment.reporting import attention_of, report
from earmark.experiment.scoring import gather, score
from earmark.experiment.training import run_job
from earmark.features import extract
from earmark.phonetics.phones import PHONE_CLASSES
from earmark.report import speakers as report_speakers
from earmark.report.attention import Attended, class_means
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source

HOSTILE = r"<script>document.body.remove()</script> $\x$ =1+1"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def build(folder, sheet, edit, **settings):
    """Stages 0 to 6 in this process, on the sheet's rows as `edit` leaves them."""
    rows = [edit(row | {"audio": sheet.parent / row["audio"]}) for row in read_rows(sheet)]
    config = Config(**yaml.safe_load(QUICK) | {"augment": {"enabled": False}} | settings)
    data, exp = folder / "data", folder / "exp"
    clean, ali = data / "clean", exp / "ali"
    prepare(config, "auto", write_sheet(folder / "corpus.csv", list(filter(None, rows))), clean)
    align.begin(config, 1, clean, ali)
    align_jobs.train(config, clean, ali)
    align_jobs.align_shard(config, 1, 1, clean, ali)
    align.merge(1, ali)
    augment(config, clean, ali, data / "aug")
    extract.begin(config, "mfcc", 1, data / "aug", data / "mfcc")
    extract.extract_shard(config, "mfcc", 1, 1, data / "aug", data / "mfcc")
    extract.merge(1, data / "aug", data / "mfcc")
    open_training(config, data, exp)
    for phase in (1, 2, 3):
        for job in range(Queue(exp, "train").start_phase(Design(config, data, exp), phase)):
            run_job(config, "train", job + 1, data, exp)
    score(config, data, exp)
    report(config, data, exp)
    return config, data, exp


def page_of(exp):
    return Page((exp / "report.html").read_text(encoding="utf-8"))


def figures_of(exp):
    return {path.stem for path in exp.glob("figures/*.png") if path.with_suffix(".pdf").exists()}


def only(row, *columns):
    return {column: row[column] for column in ("audio", "speaker", *columns)}


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_sheet):
    def edit(row):
        rating = np.mean([float(row[f"score_{n}"]) for n in range(1, 6)])
        extra = {r"$\y$<i>": f"{30 + 9 * rating:.1f}", "ward": HOSTILE * (row["speaker"] < "s005")}
        return row | extra | {"speaker": f"Person{row['speaker']}"}

    folder, scale = tmp_path_factory.mktemp("study"), {"name": r"$\x$ <u>", "ordinal": True}
    systems = ["blstm_attention", "bigru_attention"]
    return build(folder, tiny_sheet, edit, systems=systems, scale=scale)


def test_every_figure_is_in_the_page_and_nothing_is_fetched(study):
    exp = study[2]
    assert figures_of(exp) == {
        *("systems", "prediction", "bland_altman", "audit", "items_needed"),
        *("attention", "phone_classes", "self_attention"),
    }
    assert [link[:15] for link in page_of(exp).links] == ["data:image/png;"] * 8
    assert "Simulated corpus" in page_of(exp).text


def test_a_confound_is_named_in_the_page_and_in_the_results(study):
    exp = study[2]
    assert r"The column “$\y$<i>” alone predicts the rating" in page_of(exp).text
    assert "&lt;i>” alone predicts the rating" in (exp / "RESULTS.md").read_text(encoding="utf-8")
    assert len(read_rows(exp / "audit/non_speech/predictions.tsv", "\t")) == 36


def test_chromium_shows_the_page_with_users_text_as_text(study, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and os.environ.get("CI") != "true":
        pytest.skip("Chromium is not on the PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    places = [f"--user-data-dir={tmp_path}", f"--print-to-pdf={tmp_path}/report.pdf"]
    command = [chromium, *flags.split(), *places, (study[2] / "report.html").as_uri()]
    page = Page(subprocess.check_output(command, encoding="utf-8", timeout=180))
    assert HOSTILE in page.text
    assert not page.tags & {"script", "i", "u", "audio"}
    assert (tmp_path / "report.pdf").read_bytes().count(b"/Subtype /Image") >= 8


def test_no_shared_file_names_a_speaker_and_the_key_does(study):
    exp = study[2]
    for name in ("report.html", "RESULTS.md", "results.json", "results.tex"):
        assert "persons0" not in (exp / name).read_text(encoding="utf-8").casefold()
    key = {row["number"]: row["speaker"] for row in read_rows(exp / "speaker_key.tsv", "\t")}
    assert len(key) == 9 and list(key.values()) != sorted(key.values())

    number, rating = re.search(r"(?:Patient|Control) (\d)4(\d\.\d\d)", page_of(exp).text).groups()
    rows = read_rows(exp / "blstm_attention/predictions.tsv", "\t")
    own = [float(row["rating"]) for row in rows if row["speaker"] == key[number]]
    assert float(rating) == pytest.approx(np.mean(own), abs=0.006)

    experiment = Experiment(*study)
    (speakers,) = report_speakers.tested_speakers(gather(experiment)).values()
    attention = attention_of(experiment, "blstm_attention", experiment.config.scale, {})
    assert all("Person" not in "".join(each.caption) for each in attention.examples(speakers))


def test_a_second_run_writes_the_same_bytes(study):
    files = [study[2] / "report.html", *study[2].glob("figures/*")]
    before = [file.read_bytes() for file in files]
    report(*study)
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize(("file", "stage"), [("results.json", 5), ("ali/phones.ctm", 1)])
def test_a_stale_input_is_refused(study, file, stage):
    path = study[2] / file
    original = path.read_bytes()
    path.write_bytes(original + b"\n")
    try:
        with pytest.raises(UserError, match=f"--stage {stage}"):
            report(*study)
    finally:
        path.write_bytes(original)


def test_attention_comes_from_the_model_that_held_the_speaker_out(study):
    config, _, exp = study
    experiment, data = Experiment(*study), Dataset([], Source(config))
    attention = attention_of(experiment, "blstm_attention", config.scale, {})
    for speaker in report_speakers.tested_speakers(gather(experiment))[config.scale.name]:
        utterance = speaker.utterances[0]
        system = make_system("blstm_attention", config)
        system.state = load_file(exp / f"blstm_attention/fold{utterance.fold}/model.safetensors")
        weights = system.attention(data, utterance)[1]
        assert attention.of(speaker, utterance).weights == pytest.approx(weights / weights.mean())


def test_attention_on_one_vowel_goes_to_its_class():
    phones = [Token(0, 0.6, "sil"), Token(0.6, 0.7, "IY1"), Token(0.7, 0.9, "s")]
    item = Attended(None, None, phones, np.arange(50, 90) / 100, np.repeat([0.0, 4, 0, 0], 10))
    means = zip(PHONE_CLASSES, class_means([item]), strict=True)
    found = {name: mean for name, mean in means if np.isfinite(mean)}
    assert found == {"silence": 0, "high vowel": 4, "unvoiced consonant": 0}


def test_six_speakers_with_visits_on_a_fixed_split_without_text_or_groups(tmp_path, tiny_sheet):
    def edit(row):
        number, visit = int(row["speaker"][1:]), int(row["audio"].stem[-1]) % 2 + 1
        extra = {"split": "test" if number > 4 else "train", "visit": visit}
        return only(row, "score_1") | extra if number <= 6 else None

    exp = build(tmp_path, tiny_sheet, edit)[2]
    assert figures_of(exp) == {"systems", "prediction", "bland_altman", "audit", "attention"}
    assert ", visit 2" in page_of(exp).text
    assert "a fixed split" in page_of(exp).text
    assert "Simulated" not in page_of(exp).text


def test_a_speaker_system_with_the_audit_off_and_an_old_report_beside_new_results(
    tmp_path, tiny_sheet, capsys
):
    settings = {"xvector": {"width": 8, "head_epochs": 2}, "score": {"audit": False}}
    built = build(
        tmp_path, tiny_sheet, lambda r: only(r, "score_1"), systems=["xvector"], **settings
    )
    exp = built[2]
    assert figures_of(exp) == {"systems", "prediction", "bland_altman"}
    assert "The audit was turned off" in page_of(exp).text
    assert "audit" not in json.loads((exp / "results.json").read_bytes())

    config, data, _ = built
    print_leftovers(config, exp)
    assert not capsys.readouterr().err
    score(changed := config.model_copy(update={"score": Scoring(resamples=200)}), data, exp)
    print_leftovers(changed, exp)
    assert "report.html" in capsys.readouterr().err and (exp / "report.html").exists()


def test_without_ratings_the_page_lists_the_scores(tmp_path, tiny_sheet):
    exp = build(tmp_path, tiny_sheet, lambda r: only(r, "text"), systems=["wagner_fischer"])[2]
    assert "no tested recording has a rating" in page_of(exp).text
    assert "Speaker 9" in page_of(exp).text


def test_children_and_adults_each_get_their_own_bias(tmp_path, tiny_sheet):
    ages = {f"s{number:03}": 17 if number <= 4 else 18 for number in range(1, 10)}
    exp = build(
        tmp_path,
        tiny_sheet,
        lambda row: only(row, "score_1") | {"age": ages[row["speaker"]]},
        systems=["blstm_attention"],
    )[2]
    subgroups = json.loads((exp / "results.json").read_bytes())["subgroups"]
    rows = read_rows(exp / "blstm_attention/predictions.tsv", "\t")
    for title, age in (("children", 17), ("adults", 18)):
        own = [row for row in rows if ages[row["speaker"]] == age]
        bias = np.mean([float(row["prediction"]) - float(row["rating"]) for row in own])
        found = subgroups[title]["accuracy"]["blstm_attention"]["bias"]["value"]
        assert found == pytest.approx(bias, abs=1e-4)
        assert f"{bias:+.2f}".replace("-", "−") in page_of(exp).text.partition(title)[2]


def test_a_stack_with_a_member_that_hears_whole_speakers_is_a_speaker_system(tmp_path, tiny_sheet):
    settings = {"xvector": {"width": 8, "head_epochs": 2}, "fusion": {"inner_folds": 2}}
    exp = build(
        tmp_path,
        tiny_sheet,
        lambda r: only(r, "score_1"),
        systems=["xvector", "fusion"],
        **settings,
    )[2]
    results = json.loads((exp / "results.json").read_bytes())
    assert list(results["systems"]["fusion"]) == ["speaker"] and results["reduction"] == {}
    assert "sem" not in results["agreement"]["systems"]["fusion"]


def test_two_scales_and_two_seeds_share_one_report(tmp_path, tiny_sheet):
    def edit(row):
        effort = "" if row["speaker"] == "s003" else row["score_2"]
        return only(row) | {"nasality": row["score_1"], "effort": effort}

    scales = [{"name": "nasality"}, {"name": "effort"}]
    config, data, exp = build(tmp_path, tiny_sheet, edit, scale=scales, seed="0 7")
    nasality, effort = read_results(exp).values()
    assert (nasality.speakers, effort.speakers) == (9, 8)
    assert page_of(exp).text.index("All scales") < page_of(exp).text.index("How well")

    for seed, folder in ((0, "."), (0, "seed0"), (7, "seed7")):
        lines = read_lines(exp / "blstm_attention" / folder / "predictions.tsv")
        assert len(lines) == 72
        rated = [each for each in lines if each.scale == "effort" and each.rating is not None]
        error = np.mean([abs(each.prediction - each.rating) for each in rated])
        spread = effort.seeds["blstm_attention"]["utterance"]["mae"]
        assert spread.by_seed[seed] == pytest.approx(error, abs=1e-5) and spread.sd > 0

    with pytest.raises(UserError, match="--stage 5"):
        report(config.model_copy(update={"seeds": (0,)}), data, exp)
    shutil.rmtree(exp / "ali")
    score(config, data, exp)
    assert "stage 1" not in (exp / "RESULTS.md").read_text(encoding="utf-8")
