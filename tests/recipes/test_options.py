import functools
import http.server
import json
import shutil
import tarfile
import threading

import pytest
import yaml
from helpers import (
    ENVIRONMENT,
    ROOT,
    plain_rows,
    read_rows,
    recipe,
    run,
    voice,
    write_sheet,
    write_wav,
)

from earmark.corpus.tables import read_table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--stage", "abc"], "whole number"),
        (["--stage"], "needs a value"),
        (["--corpus", "--stage", "1"], "needs a value"),
        (["--stge", "1"], "no option --stge"),
        (["--nj=0"], "at least 1"),
        (["--stage", "9"], "last stage"),
        (["--stage", "3", "--stop_stage=2"], "comes before"),
        (["corpus.csv"], "expected 0 arguments"),
    ],
)
def test_a_usage_error_makes_nothing(tmp_path, arguments, message):
    result = recipe("hypernasality", "--dir", tmp_path / "d", *arguments, check=False)
    assert result.returncode == 2 and message in result.stderr and not (tmp_path / "d").exists()


def test_help_shows_live_defaults_without_an_environment():
    bare = {"PATH": "/usr/bin:/bin"}
    assert "(default: 3)" in recipe("intelligibility", "--help", env=bare).stdout
    paper = recipe("intelligibility", "--config", "conf/paper.yaml", "--help", env=bare).stdout
    assert "(default: 10)" in paper and "(default: 200)" in paper


def test_a_dir_remembers_its_study_and_leaves_the_users_files_alone(tmp_path):
    study = tmp_path / "my study"
    write_sheet(study / "s.csv", plain_rows(study))
    write_wav(study / "data/take.wav", voice())
    before = {path: path.read_bytes() for path in study.rglob("*.*")}
    first = ["--corpus", "s.csv", "--dir", ".", "--folds=2", "--config", "conf/paper.yaml"]
    recipe("hypernasality", *first, "--stop-stage", 0, cwd=study)
    (study / "data/clean/notes.txt").write_text("mine")

    for wrong in (["--systems", "blstm_atention"], ["--folds", "$(touch x)"], ["--corpus", "no"]):
        recipe("hypernasality", "--dir", study, *wrong, check=False)
    bare = recipe("hypernasality", "--dir", study, "--stop-stage", 0, cwd=tmp_path)
    assert "--corpus s.csv" in bare.stderr and "--folds 2" in bare.stderr
    assert "4 utterances, 4 speakers" in bare.stdout and not (study / "data/simulated").exists()
    assert yaml.safe_load((study / "exp/config.yaml").read_text())["train"]["versions"] == "all"
    assert all(path.read_bytes() == content for path, content in before.items())
    assert (study / "data/clean/notes.txt").read_text() == "mine"
    assert "hypernasality recipe" in recipe("intelligibility", "--dir", study, check=False).stderr


def test_a_users_own_data_clean_is_not_replaced(tmp_path):
    sheet = write_sheet(tmp_path / "s.csv", plain_rows(tmp_path))
    (tmp_path / "data/clean").mkdir(parents=True)
    (tmp_path / "data/clean/text").write_text("mine")
    result = recipe("hypernasality", "--dir", tmp_path, "--corpus", sheet, check=False)
    assert "not written by earmark" in result.stderr
    assert (tmp_path / "data/clean/text").read_text() == "mine"


def test_a_checkout_and_a_runner_in_awkward_places(tmp_path):
    checkout = tmp_path / "JOB, l'été"
    for part in ("egs/hypernasality/conf", "steps", "utils", "local"):
        shutil.copytree(ROOT / part, checkout / part)
    for part in ("path.sh", "egs/hypernasality/run.sh"):
        shutil.copy(ROOT / part, checkout / part)
    (checkout / "egs/hypernasality/cmd.sh").write_text('export train_cmd="run.pl --mem 2G"\n')
    sheet = write_sheet(checkout / "s.csv", plain_rows(checkout))
    run(checkout / "egs/hypernasality/run.sh", "--corpus", sheet, "--nj", 32, "--stop-stage", 3)
    assert len(list(checkout.glob("egs/hypernasality/data/mfcc/*.ark"))) == 4


def test_without_ratings_only_the_systems_that_need_none_run(tmp_path, tiny_sheet):
    rows = [
        {"audio": tiny_sheet.parent / row["audio"], "speaker": row["speaker"], "text": row["text"]}
        for row in read_rows(tiny_sheet)
    ]
    (tmp_path / "c.yaml").write_text("augment: {enabled: false}\nhmm: {iterations: 2}\nfolds: 2\n")
    options = ["--dir", tmp_path, "--config", tmp_path / "c.yaml", "--stop-stage", 5]
    sheet = write_sheet(tmp_path / "s.csv", rows)
    assert "no ratings" in recipe("hypernasality", "--corpus", sheet, *options, check=False).stderr
    assert len(read_table(tmp_path / "data/mfcc/feats.scp")) == 36
    recipe("hypernasality", *options, "--stage", 4, "--systems", "ffdnn wagner_fischer")
    table = read_rows(tmp_path / "exp/wagner_fischer/predictions.tsv", "\t")
    assert len(table) == 36 and all(not row["rating"] and row["prediction"] for row in table)


def test_speechocean762_is_downloaded_and_keeps_its_ids_and_its_split(tmp_path):
    root, scores = tmp_path / "served/speechocean762", {}
    for split, speakers in {"train": ["0001", "0026"], "test": ["0003", "9601"]}.items():
        (root / split).mkdir(parents=True)
        ids = {f"0{speaker}0011": speaker for speaker in speakers}
        for id, speaker in ids.items():
            write_wav(root / f"WAVE/SPEAKER{speaker}/{id}.WAV", voice(int(speaker)))
            scores[id] = {
                key: [len(scores), 9, 8, 8, 10] for key in ["accuracy", "fluency", "prosodic"]
            }
        (root / split / "utt2spk").write_text("".join(f"{i} {s}\n" for i, s in ids.items()))
        scp = "".join(f"{i}\tWAVE/SPEAKER{s}/{i}.WAV\n" for i, s in ids.items())
        (root / split / "wav.scp").write_text(scp)
    (root / "scores-detail.json").write_text(json.dumps(scores))
    with tarfile.open(root.parent / "corpus.tar.gz", "w:gz") as archive:
        archive.add(root, root.name)

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name, works in (("missing", False), ("corpus", True)):
            url = f"http://127.0.0.1:{server.server_port}/{name}.tar.gz"
            env = ENVIRONMENT | {"SPEECHOCEAN762_URL": url, "no_proxy": "127.0.0.1"}
            recipe("speechocean762", "--dir", tmp_path, "--stop-stage", 0, env=env, check=works)
            assert (tmp_path / "data/speechocean762").exists() == works
        server.shutdown()
    mirror = (root.parent / "corpus.tar.gz").as_uri()
    run(ROOT / "local/download_speechocean762.sh", "--url", mirror, tmp_path / "mirrored")
    assert (tmp_path / "mirrored/test/wav.scp").is_file()
    folds = read_table(tmp_path / "data/clean/spk2fold")
    assert folds == {"0001": "0", "0026": "0", "0003": "1", "9601": "1"}
    assert read_table(tmp_path / "data/clean/utt2score")["000260011"] == "7.2"
