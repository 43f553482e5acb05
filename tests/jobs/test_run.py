"""run.py as a program. Tests that take `runner` hold for slurm.py too."""

import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from earmark.jobs import local, progress
from earmark.jobs.request import parse_request

ROOT = Path(__file__).resolve().parents[2]
RUN = str(ROOT / "utils/run.py")
# A job with a child and a grandchild whose parent has gone. It lists all three pids.
FAMILY = "sleep 600 & child=$!; (sleep 600 & echo $$ $child $! >new.JOB); mv new.JOB pids.JOB; wait"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    folder = tmp_path / "my JOB, 100%j é"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    return folder


@pytest.fixture(params=["run.py", "slurm.py"])
def runner(request, monkeypatch):
    if request.param == "slurm.py":
        for name, value in request.getfixturevalue("slurm").items():
            monkeypatch.setenv(name, value)
    return str(ROOT / "utils" / request.param)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def alive(pid_file):
    states = run("ps", "-o", "state=", "-p", ",".join(Path(pid_file).read_text().split())).stdout
    return [state for state in states.split() if not state.startswith("Z")]


def test_job_is_replaced_and_text_stays_intact(runner, here):
    text = 'l\'été "$HOME" `id` *\nsecond line'
    command = ["printf", "%s/", "JOB", text, "|", "cat", ">", f"{here}/out.JOB"]
    done = run(runner, "--mem", "1G", "JOB=2:3", f"{here}/log/a.JOB.log", *command)
    assert (done.returncode, done.stdout) == (0, "")
    assert [Path(f"out.{job}").read_text() for job in (2, 3)] == [f"2/{text}/", f"3/{text}/"]
    assert sorted(os.listdir("log")) == ["a.2.log", "a.3.log"]


def test_folders_named_job_are_left_alone_from_elsewhere_too(here, monkeypatch):
    (here / "words").write_text("word")
    monkeypatch.chdir(here.parent)
    run(RUN, "JOB=1:2", f"{here}/log/a.JOB.log", "cat", f"{here}/words")
    assert "\nword\n" in (here / "log/a.2.log").read_text()


def test_a_log_starts_with_a_command_to_paste_and_ends_with_the_status(runner, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    run(runner, "a.log", "A=b c", "printenv", "A", ">out", "2>&1")
    run(runner, "b.log", "cat", f"{here}/out", ">>", "copy")
    lines = Path("b.log").read_text().splitlines()
    run("bash", "-c", lines[0].removeprefix("# "))
    assert Path("copy").read_text() == "b c\nb c\n"
    assert re.fullmatch(r"# Ended \(code 0\) at .*, elapsed time \d+ seconds", lines[-1])
    assert here.name not in str(lines)
    assert socket.gethostname() not in re.findall(r"[\w.-]+", str(lines))


@pytest.mark.parametrize(("options", "threads"), [([], "1"), (["--num-threads", "3"], "3")])
def test_a_job_gets_one_thread_unless_it_asks(runner, options, threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    names = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")]
    run(runner, *options, "a.log", "printenv", *names, ">out")
    assert Path("out").read_text().split() == [threads] * 4


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("(exit 7) | cat", "failed with status 7"),
        ("kill -9 $$", "was killed by SIGKILL"),
        ("no-such-program", "failed with status 127"),
    ],
)
def test_a_failure_shows_the_failing_jobs_own_log(runner, ending, cause):
    script = f"echo said $((JOB * 11)); [ JOB != 2 ] || {{ {ending}; }}"
    done = run(runner, "JOB=1:3", "log/a.JOB.log", "eval", script)
    assert done.returncode == 1
    assert f"job 2 {cause}" in done.stderr
    assert re.findall(r"said \d+", done.stderr) == ["said 22"]
    assert "Traceback" not in done.stderr


def test_a_failure_ends_the_other_jobs(runner):
    if runner == RUN and local.available_cores() < 2:
        pytest.skip("needs two cores")
    script = (
        "[ JOB = 2 ] || { echo $$ >pids; exec sleep 600; }; until [ -s pids ]; do sleep .1; done"
    )
    done = run(runner, "JOB=1:2", "a.JOB.log", "eval", script + "; exit 3")
    assert "job 2 failed" in done.stderr
    assert not alive("pids")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_jobs_and_their_descendants(runner, number):
    command = [runner, "--max-jobs-run", "1", "JOB=1:2", "a.JOB.log", "eval", FAMILY]
    process = subprocess.Popen(["env", "--default-signal=HUP", *command], stderr=subprocess.PIPE)
    assert eventually(Path("pids.1").exists)
    process.send_signal(number)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == -number
    assert eventually(lambda: not alive("pids.1"))
    assert not Path("pids.2").exists()


def test_a_job_that_ignores_term_is_killed():
    process = subprocess.Popen([RUN, "JOB=1", "a.log", "eval", f"trap '' TERM; {FAMILY}"])
    assert eventually(Path("pids.1").exists)
    process.terminate()
    process.wait(60)
    assert not alive("pids.1")


def test_killing_the_callers_group_kills_the_jobs():
    process = subprocess.Popen([RUN, "JOB=1", "a.log", "eval", FAMILY], start_new_session=True)
    assert eventually(Path("pids.1").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert eventually(lambda: not alive("pids.1"))


@pytest.mark.parametrize(
    ("options", "cores"), [(["--max-jobs-run", "1"], 64), (["--num-threads", "2"], 2), ([], 1)]
)
def test_jobs_take_turns_in_order_when_there_is_room_for_one(options, cores, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", str(cores))
    script = "echo JOB >>turns; sleep .1; echo JOB >>turns"
    run(RUN, *options, "JOB=1:3", "a.JOB.log", "eval", script)
    assert Path("turns").read_text().split() == list("112233")


@pytest.mark.parametrize(
    ("options", "slots"),
    [
        ("--gpu 1", ["2", "3", "5", "7"]),
        ("--gpu 2", ["2,3", "5,7"]),
        ("--gpu 2 --max-jobs-run 3", ["2,3", "5,7", "2,3"]),
    ],
)
def test_gpu_jobs_are_spread_over_the_visible_gpus(options, slots, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3,5,7")
    monkeypatch.setattr(local, "available_cores", lambda: 16)
    request = parse_request(f"{options} JOB=1:9 a.JOB.log true".split())
    assert local._slots(request, progress.Monitor(request.tasks())) == slots


def test_a_gpu_job_sees_only_its_own(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    run(RUN, "--gpu", "1", "a.log", "printenv", "CUDA_VISIBLE_DEVICES", ">out")
    assert Path("out").read_text() == "5\n"


def test_a_log_that_cannot_be_written_gives_one_line(runner):
    Path("file").touch()
    done = run(runner, "file/a.log", "true")
    assert done.returncode == 1
    assert re.fullmatch(r".*file.*\n", done.stderr)


def test_the_installed_layout_needs_only_the_standard_library(runner, here):
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    package = next(here.glob("env/lib/python*/site-packages")) / "earmark"
    for part in ("jobs", "store"):
        shutil.copytree(ROOT / "earmark" / part, package / part)
    for module in ("__init__.py", "errors.py"):
        shutil.copy(ROOT / "earmark" / module, package)
    (package / "shell/utils").mkdir(parents=True)
    installed = shutil.copy(runner, package / "shell/utils")
    path = f"PATH={here}/env/bin:{os.environ['PATH']}"
    run("env", "-u", "PYTHONPATH", path, installed, "JOB=1:2", "a.JOB.log", "touch", "out.JOB")
    assert Path("out.2").exists()


def test_a_terminal_shows_the_jobs_progress_on_one_line(runner):
    job = (
        "import os, time; from earmark.jobs.progress import Progress\n"
        "Progress('fold 1')(0.25, 'epoch 1/4')\n"
        "while not os.path.exists('seen'): time.sleep(0.05)"
    )
    screen, terminal = pty.openpty()
    command = [runner, "a.log", f"PYTHONPATH={ROOT}", "timeout", "60", "python3", "-c", job]
    process = subprocess.Popen(command, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux reports a terminal's end
        while more := os.read(screen, 1000):
            shown += more
            if b"left" in shown:
                Path("seen").touch()
    os.close(screen)
    assert process.wait() == 0
    assert re.search(rb"\r 25%, 0/1 jobs done, .* about .* left \| fold 1: epoch 1/4", shown)
    assert shown.endswith(b"\r\x1b[K")


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_progress_prints_the_first_the_last_and_few_between(clock, capsys):
    report = progress.Progress("mfcc")
    for step in range(1, 1001):
        clock[0] = step / 100
        report(step / 1000, "two\nlines")
    log = capsys.readouterr().out
    assert 5 <= log.count("\n") <= 7
    assert progress.last_progress(log + "progress:  12.0% cut sh") == (1.0, "mfcc: two lines")


def test_a_file_gets_nothing_at_first_and_then_an_occasional_line(clock, capsys):
    tasks = parse_request(["JOB=1:4", "a.JOB.log", "true"]).tasks()
    display = progress.Monitor(tasks)
    display.finished(tasks[0])
    tasks[1].log.write_text("progress:  20.0% fold 2\n")
    for second in range(40):
        clock[0] = second
        display.update(tasks[1:2])
    assert capsys.readouterr().err == (
        " 30%, 1/4 jobs done, 0:15 elapsed, about 0:35 left | fold 2\n"
    )


def test_time_remaining_forgets_the_leap_of_a_resumed_job(clock, capsys):
    [task] = parse_request(["a.log", "true"]).tasks()
    display = progress.Monitor([task])
    for second in range(0, 106, 15):
        clock[0] = second
        task.log.write_text(f"progress: {80 + second / 15:.1f}% fold 1\n")
        display.update([task])
    assert "about 3:15 left" in capsys.readouterr().err.splitlines()[-1]  # 13% at 15 s each
