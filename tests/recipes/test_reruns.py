"""Same inputs, same bytes; and stale inputs, never."""

import getpass
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from glob import glob  # unlike Path.glob, it survives a folder that goes while it looks

import pytest
from helpers import (
    ENVIRONMENT,
    ROOT,
    quick_config,
    read_rows,
    recipe,
    run,
    voice,
    write_sheet,
    write_wav,
)

from earmark.corpus.tables import read_table
from earmark.simulate.corpus import simulate

RUN = ROOT / "egs/hypernasality/run.sh"
RESULTS = ["ali/words.ctm", "ali/phones.ctm", "*/fold*/model.safetensors", "*/predictions.tsv"]


def results(folder):
    files = [path for pattern in RESULTS for path in (folder / "exp").glob(pattern)]
    assert len(files) >= 7
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_sheet):
    """A finished run whose corpus and config are in its own folder, and the stages' times."""
    folder = tmp_path_factory.mktemp("study")
    shutil.copytree(tiny_sheet.parent, folder / "corpus")
    config, seconds = quick_config(folder), []
    for stage in range(6):
        started = time.monotonic()
        options = ["--corpus", folder / "corpus/corpus.csv", "--config", config, "--nj", 3]
        recipe("hypernasality", "--dir", folder, *options, "--stage", stage, "--stop-stage", stage)
        seconds.append(time.monotonic() - started)
    return folder, seconds


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study[0], tmp_path / "copy")


def refusal(folder, stage, *options):
    return recipe("hypernasality", "--dir", folder, "--stage", stage, *options, check=False).stderr


def start(folder, *options):
    command = list(map(str, [RUN, "--dir", folder, *options]))
    return subprocess.Popen(
        command, env=ENVIRONMENT, start_new_session=True, stdout=subprocess.DEVNULL
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(group):
    states = run("ps", "-eo", "pgid=,stat=").stdout.splitlines()
    return any(line.split()[0] == str(group) and "Z" not in line for line in states)


def kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_for(lambda: not is_running(process.pid))


def test_the_outputs_are_those_of_the_interface(study):
    folder = study[0]
    table = read_rows(folder / "exp/blstm_attention/predictions.tsv", "\t")
    assert list(table[0]) == ["utt", "speaker", "fold", "rating", "prediction"]
    assert [row["utt"] for row in table] == list(read_table(folder / "data/clean/wav.scp"))
    text = (folder / "exp/RESULTS.md").read_text()
    assert all(part in text for part in ("Simulated corpus", "training mean", "recording length"))
    assert json.loads((folder / "exp/results.json").read_text())["corpus"]["simulated"]
    for name in ("RESULTS.md", "results.json", "run.json", "config.yaml"):
        words = (folder / "exp" / name).read_text().replace("/", " ").replace("-", " ").split()
        assert not {getpass.getuser(), socket.gethostname()} & set(words)


def test_killing_each_stage_at_a_random_moment_changes_nothing(study, tmp_path):
    folder, seconds = study
    moments = random.Random(0)
    options = ["--corpus", folder / "corpus/corpus.csv", "--config", folder / "quick.yaml"]
    for stage in range(6):
        only = [*options, "--stage", stage, "--stop-stage", stage, "--nj", 2]
        for _ in range(2):
            process = start(tmp_path, *only)
            time.sleep(moments.uniform(0.2, 0.95) * min(seconds[stage], 6))
            kill(process)
        recipe("hypernasality", "--dir", tmp_path, *only)
    assert results(tmp_path) == results(folder)
    assert not list(tmp_path.rglob("*draft*"))


def test_training_resumes_from_its_last_epoch_and_gives_the_bytes_of_an_unbroken_run(copy):
    training = ["--stage", 4, "--stop-stage", 5, "--epochs", 40]
    process = start(copy, *training)
    wait_for(lambda: glob("exp/*/.fold1*/.scratch/checkpoint*", root_dir=copy))
    os.killpg(process.pid, signal.SIGSTOP)
    assert "Another run is using" in refusal(copy, 5)
    kill(process)
    assert "Re-run with --stage 4" in refusal(copy, 5)
    recipe("hypernasality", "--dir", copy, *training)
    resumed, log = results(copy), copy / "exp/log/train.1.log"
    assert "epoch 1/40" not in log.read_text()

    shutil.rmtree(copy / "exp/blstm_attention")
    recipe("hypernasality", "--dir", copy, *training)
    assert "epoch 1/40" in log.read_text() and results(copy) == resumed


@pytest.mark.parametrize("whole_group", [False, True], ids=["TERM", "Ctrl-C"])
def test_ending_run_sh_ends_its_jobs(copy, whole_group):
    process = start(copy, "--stage", 4, "--epochs", 100000)
    try:
        wait_for(lambda: glob("exp/*/.fold1*/.scratch", root_dir=copy))
        os.killpg(process.pid, signal.SIGINT) if whole_group else process.terminate()
        assert process.wait(timeout=60) != 0
        wait_for(lambda: not is_running(process.pid))
    finally:
        if is_running(process.pid):
            os.killpg(process.pid, signal.SIGKILL)


def test_a_replaced_wav_is_noticed_even_with_its_old_size_and_date(copy):
    wav = min((copy / "corpus").rglob("*.wav"))
    before, content = wav.stat(), bytearray(wav.read_bytes())
    content[5000] ^= 1
    wav.write_bytes(content)
    os.utime(wav, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"{wav.name} changed. Re-run with --stage 0" in refusal(copy, 5)
    recipe("hypernasality", "--dir", copy, "--stop-stage", 0)
    assert "from an earlier data/clean. Re-run with --stage 1" in refusal(copy, 4)
    assert (copy / "exp/blstm_attention/fold1/model.safetensors").exists()


def test_results_of_an_earlier_corpus_are_named_and_kept(copy):
    assert "earlier run" not in recipe("hypernasality", "--dir", copy, "--stop-stage", 0).stderr
    sheet = write_sheet(copy / "corpus/fewer.csv", read_rows(copy / "corpus/corpus.csv")[4:])
    said = recipe("hypernasality", "--dir", copy, "--corpus", sheet, "--stop-stage", 0).stderr
    assert "from an earlier run" in said and "exp/RESULTS.md" in said
    assert (copy / "exp/RESULTS.md").exists()


def test_two_swapped_wavs_make_later_stages_stale(copy):
    first, second = sorted((copy / "corpus").rglob("*.wav"))[3:5]
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    recipe("hypernasality", "--dir", copy, "--stop-stage", 0)
    assert "Re-run with --stage 1" in refusal(copy, 2)


def test_a_changed_setting_names_the_stage_to_rerun(copy):
    assert "epochs=2, but the config now says 3. Re-run with --stage 4" in refusal(
        copy, 5, "--epochs", 3
    )
    quick_config(copy, "mfcc: {frame_length_ms: 25}\n")
    assert "frame_length_ms=20, but the config now says 25. Re-run with --stage 3" in refusal(
        copy, 4
    )
    assert "Re-run with --stage 0" in refusal(copy, 4, "--folds", 3)


def test_a_damaged_output_is_not_trusted(copy):
    with (copy / "data/mfcc/feats.2.ark").open("r+b") as ark:
        ark.truncate(1000)
    assert "feats.2.ark that changed after it was written. Re-run with --stage 3" in refusal(
        copy, 4
    )


def test_a_moved_experiment_without_its_corpus_reruns_to_the_same_bytes(study, copy):
    shutil.rmtree(copy / "corpus")
    recipe("hypernasality", "--dir", copy, "--stage", 3, "--stop-stage", 3, "--nj", 1)
    assert [path.name for path in copy.glob("data/mfcc/*.ark")] == ["feats.1.ark"]
    recipe(
        "hypernasality", "--dir", copy, "--stage", 5, "--stop-stage", 5
    )  # the models still stand
    moved = copy.rename(copy.with_name("moved"))
    shutil.rmtree(moved / "exp/blstm_attention")
    recipe("hypernasality", "--dir", moved, "--stage", 4, "--stop-stage", 5)
    assert results(moved) == results(study[0])


def test_a_write_that_fails_leaves_the_old_output_whole(copy):
    before = (copy / "data/mfcc/feats.1.ark").read_bytes()
    limited = 'ulimit -f 200; exec "$0" --dir "$1" --stage 3'  # fails as a full disk does
    assert "File too large" in run("bash", "-c", limited, RUN, copy, check=False).stderr
    assert (copy / "data/mfcc/feats.1.ark").read_bytes() == before
    recipe("hypernasality", "--dir", copy, "--stage", 5, "--stop-stage", 5)


def test_no_prediction_depends_on_a_test_speakers_rating_or_name(study, tmp_path):
    folds = read_table(study[0] / "data/clean/spk2fold")
    rows = [
        row | {"audio": study[0] / "corpus" / row["audio"], "utt": "=" + row["audio"]}
        for row in read_rows(study[0] / "corpus/corpus.csv")
    ]
    rows = [row | {"split": "test" if folds[row["speaker"]] == "1" else "train"} for row in rows]
    write_wav(tmp_path / "other.wav", voice())
    changed = [
        row | {"score_1": 4, "group": "control"} if row["split"] == "test" else row for row in rows
    ]
    last = max(n for n, row in enumerate(rows) if row["split"] == "test")
    changed[last] = changed[last] | {"audio": tmp_path / "other.wav"}

    config, found = quick_config(tmp_path, "blstm_mean: {cells: 16, versions: original}\n"), []
    for name, sheet in {"a": rows, "b": changed}.items():
        corpus = write_sheet(tmp_path / f"{name}.csv", sheet)
        options = ["--dir", tmp_path / name, "--corpus", corpus, "--config", config]
        recipe(
            "hypernasality", *options, "--systems", "blstm_mean wagner_fischer", "--stop-stage", 5
        )
        tables = [
            tmp_path / name / f"exp/{s}/predictions.tsv" for s in ("blstm_mean", "wagner_fischer")
        ]
        found.append([(r["utt"], r["prediction"]) for t in tables for r in read_rows(t, "\t")[:-1]])
    assert found[0] == found[1] and found[0][0][0].startswith("'=")


def test_hypernasality_through_slurm_gives_the_same_bytes(study, copy, slurm):
    for made in ("exp/ali", "data/mfcc", "exp/blstm_attention"):
        shutil.rmtree(copy / made)
    options = ["--dir", copy, "--stage", 1, "--stop-stage", 5, "--cmd", "slurm.pl --mem 100M"]
    options += ["--cache", copy / "cache"]
    recipe("hypernasality", *options, env=ENVIRONMENT | slurm)
    assert results(copy) == results(study[0])


def test_intelligibility_under_sbatch_and_slurm_gives_the_same_bytes(tmp_path, slurm):
    sheet = simulate("intelligibility", tmp_path / "corpus", speakers=6, items=6)
    config = quick_config(tmp_path, "xvector: {width: 16, head_epochs: 3}\n")
    systems = "wagner_fischer xvector bigru_attention"
    options = ["--corpus", sheet, "--config", config, "--systems", systems, "--stop-stage", 5]
    printed = recipe("intelligibility", "--dir", tmp_path / "local", *options, "--nj", 2).stdout
    assert all(part in printed for part in ("xvector (not pretrained)", "raw", "cluster first"))

    script, log = ROOT / "egs/intelligibility/run.sh", tmp_path / "sbatch.log"
    submit = ["sbatch", "--wait", "--mem=100M", "-o", log, script, "--dir", tmp_path / "slurm"]
    run(*submit, *options, "--cmd", "slurm.py --mem 100M", env=ENVIRONMENT | slurm, cwd=tmp_path)
    assert results(tmp_path / "slurm") == results(tmp_path / "local")
    assert len(list(tmp_path.glob("slurm/data/fbank/*.ark"))) == 1  # it was given one core
