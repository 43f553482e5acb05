"""slurm.py against a real slurm. test_run.py holds what it shares with run.py."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SLURM_PY = str(Path(__file__).resolve().parents[2] / "utils/slurm.py")
SLEEPER = ["eval", "echo asleep $((JOB * 11)); echo $PPID >pid.JOB; touch up.JOB; exec sleep 600"]


@pytest.fixture(autouse=True)
def here(slurm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{Path(sys.executable).parent}", prepend=":")
    for name, value in slurm.items():
        monkeypatch.setenv(name, value)
    yield tmp_path
    run("scancel", f"--user={os.getuid()}")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=180)


def start(*arguments):
    return subprocess.Popen([SLURM_PY, *arguments], stderr=subprocess.PIPE, text=True)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def queue(*flags):
    return run("squeue", "--noheader", "--array", "--format=%i", *flags).stdout.split()


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


def intercept(program, script):
    """Run some shell before each call to a slurm program."""
    write(f"bin/{program}", f'#!/bin/bash\n{script}\nexec {shutil.which(program)} "$@"\n')
    Path(f"bin/{program}").chmod(0o755)


def test_more_jobs_than_an_array_holds_run_under_one_limit():
    script = "echo JOB >>turns; printenv SLURM_ARRAY_TASK_COUNT >>sizes; echo JOB >>turns"
    run(SLURM_PY, "--max-jobs-run", "1", "JOB=2001:2008", "a.JOB.log", "eval", script)
    assert Path("turns").read_text().split() == [str(2001 + turn // 2) for turn in range(16)]
    assert Path("sizes").read_text().split() == list("66666622")


POLICY = (
    "Batch job submission failed: Job violates accounting/QOS policy"
    " (job submit limit, user's size and/or time limits)"
)


def limit_submissions(most, reason):
    """Refuse as slurm does when it has an accounting database, which this cluster lacks."""
    said = "".join(f"sbatch: error: {line}\n" for line in (reason, POLICY) if line)
    intercept(
        "sbatch",
        'echo >>tries; last=0; [[ "$*" =~ --array=0-([0-9]+) ]] && last=${BASH_REMATCH[1]}\n'
        f"if (($(squeue --noheader --array | wc -l) + last + 1 > {most})); then\n"
        f"  printf %s {shlex.quote(said)} >&2; exit 1\nfi",
    )


@pytest.mark.parametrize("reason", ["AssocMaxSubmitJobLimit", "QOSGrpSubmitJobsLimit", ""])
def test_more_jobs_than_a_user_may_submit_each_run_once(reason):
    limit_submissions(4, reason)
    done = run(SLURM_PY, "JOB=1:6", "a.JOB.log", "echo", "JOB", ">>ran")
    assert done.returncode == 0, done.stderr
    assert sorted(Path("ran").read_text().split()) == list("123456")


def test_more_jobs_than_the_cluster_can_hold_each_run_once(small_slurm):
    there = ["env", f"SLURM_CONF={small_slurm['SLURM_CONF']}"]
    done = run(*there, SLURM_PY, "JOB=1:7", "a.JOB.log", "echo", "JOB", ">>ran")
    assert done.returncode == 0, done.stderr
    assert sorted(Path("ran").read_text().split()) == list("1234567")


def test_a_user_whose_other_jobs_fill_the_limit_waits_for_room():
    other = run("sbatch", "--parsable", "--hold", "--wrap=true").stdout.strip()
    limit_submissions(1, "QOSMaxSubmitJobPerUserLimit")
    process = start("a.log", "true")
    assert "no more jobs for now (QOSMaxSubmitJobPerUserLimit)" in process.stderr.readline()
    run("scancel", other)
    assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("reason", "tries"),
    [("AssocMaxSubmitJobLimit", 4), ("QOSMaxWallDurationPerJobLimit", 1), ("", 2)],
)
def test_a_limit_that_no_wait_would_lift_is_reported(reason, tries):
    assert eventually(lambda: not queue())
    limit_submissions(0, reason)
    done = run(SLURM_PY, "JOB=1:2", "a.JOB.log", "true")
    assert re.search(f"(?s)did not take the job.*{reason}.*violates", done.stderr)
    assert len(Path("tries").read_text()) == tries


def test_a_kaldi_conf_that_exports_only_path_works(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("UNRELATED", "left behind")
    write(
        "conf/slurm.conf",
        "command sbatch --export=PATH  --ntasks-per-node=1\n"
        "option mem=* --mem-per-cpu $0\n"
        "default gpu=0\n"
        "option gpu=0 -p short\n"
        "default num_threads=2\n",
    )
    run(SLURM_PY, "--mem", "2G", "a.log", "env", ">", "é")
    seen = Path("é").read_text().splitlines()
    expected = "SLURM_JOB_PARTITION=short SLURM_MEM_PER_CPU=2048 SLURM_CPUS_PER_TASK=2"
    assert {*expected.split(), "OMP_NUM_THREADS=2", "LC_ALL=C"} <= set(seen)
    assert "UNRELATED=left behind" not in seen


def test_an_enclosing_job_does_not_shape_the_tasks():
    inner = shlex.join([SLURM_PY, "a.log", "env", ">", "new", "&&", "mv", "new", "seen"])
    run("sbatch", "--array=5", "--cpus-per-task=2", "--mem-per-cpu=1G", f"--wrap={inner}")
    assert eventually(Path("seen").exists)
    seen = Path("seen").read_text()
    assert "SLURM_CPUS_ON_NODE=1\n" in seen
    assert not re.search("SLURM_(CPUS_PER_TASK|MEM_PER_CPU|ARRAY)", seen)


@pytest.mark.parametrize(("fate", "cause"), [("scancel", "was cancelled"), ("kill", "was killed")])
def test_a_task_ended_from_outside_is_named_with_its_log(fate, cause):
    process = start("JOB=1:2", "a.JOB.log", *SLEEPER)
    assert eventually(lambda: Path("up.1").exists() and Path("up.2").exists())
    if fate == "scancel":
        run("scancel", max(queue()))
    else:
        pid = Path("pid.2").read_text().strip()
        for victim in [pid, *run("pgrep", "-P", pid).stdout.split()]:
            os.kill(int(victim), signal.SIGKILL)
    message = process.communicate(timeout=60)[1]
    assert re.search(rf"job 2 .* {cause}", message)
    assert re.findall(r"asleep \d+", message) == ["asleep 22"]
    assert not queue()


def test_a_task_cancelled_while_pending_does_not_show_an_old_log():
    write("a.3.log", "from an earlier run\n# Ended (code 0)\n")
    process = start("--max-jobs-run", "1", "JOB=1:4", "a.JOB.log", *SLEEPER)
    assert eventually(Path("up.1").exists)
    run("scancel", sorted(queue())[2])
    message = process.communicate(timeout=60)[1]
    assert re.search("job 3 .* was cancelled", message)
    assert "earlier" not in message


def test_a_task_that_runs_out_of_time_says_so():
    process = start("--time", "1", "JOB=1", "a.log", *SLEEPER)
    assert eventually(Path("up.1").exists)
    run("scontrol", "update", f"JobId={queue()[0]}", "EndTime=now+1")
    message = process.communicate(timeout=180)[1]  # slurm looks at limits twice a minute
    assert "ran out of time. Raise --time" in message
    assert "asleep 11" in message


def test_a_requeued_task_runs_again():
    process = start("JOB=1", "a.log", "test", "-e", "up.1", "||", *SLEEPER)
    assert eventually(Path("up.1").exists)
    [job] = queue()
    run("scontrol", "requeue", job)
    assert "pending" in process.stderr.readline()
    run("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert process.wait(180) == 0


def test_a_pending_job_says_why_and_runs_once_it_can():
    write("held.conf", "command sbatch --hold")
    process = start("--config", "held.conf", "a.log", "true")
    assert "is pending: JobHeldUser" in process.stderr.readline()
    run("scontrol", "release", *queue())
    assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--num-threads 64", "can never start: PartitionConfig|did not take the job"),
        ("-p short --time 10", "can never start: PartitionTimeLimit"),
        ("-p absent", "(?s)did not take the job.*[Ii]nvalid partition"),
    ],
)
def test_a_job_that_cannot_start_fails_and_leaves_nothing(options, message):
    done = run(SLURM_PY, *options.split(), "JOB=1:2", "log/a.JOB.log", "true")
    assert done.returncode == 1
    assert re.search(message, done.stderr)
    assert not queue()
    assert not os.listdir("log")


def test_a_rerun_trusts_nothing_from_a_killed_runner_and_cancels_its_jobs():
    first = start("JOB=1:2", "a.JOB.log", "test", "JOB", "=", "1", "||", *SLEEPER)
    assert eventually(lambda: Path("up.2").exists() and list(Path().glob(".*/1.status")))
    first.kill()
    first.communicate()
    done = run(SLURM_PY, "JOB=1:2", "a.JOB.log", "sleep", "1", ";", "test", "JOB", "=", "2")
    assert "an earlier run left in the queue" in done.stderr
    assert "job 1 failed" in done.stderr
    assert not queue()


def test_squeue_may_fail_for_a_while_and_is_asked_sparingly(monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "short")  # a user's filter, which would hide the job
    intercept("squeue", "date +%s.%N >>calls; [ $(wc -l <calls) -gt 2 ] || exit 1")
    intercept("sacct", "touch sacct-was-called")
    script = "touch calls; until [ $(wc -l <calls) -ge 3 ]; do sleep .2; done; sleep 1"
    assert run(SLURM_PY, "a.log", "eval", script).returncode == 0
    first, second, third, *_ = map(float, Path("calls").read_text().split())
    assert second - first >= 2 and third - second >= 4
    assert not Path("sacct-was-called").exists()


@pytest.mark.parametrize("status", [0, 3])
def test_files_may_arrive_after_slurm_has_seen_the_task_end(status):
    # The node writes to a copy of the folder, which reaches us at the third call to squeue.
    intercept("sbatch", 'cp -r log late; sed -i "s|log/|late/|g" "${@: -2:1}"')
    intercept("squeue", "echo >>calls; [ $(wc -l <calls) -lt 3 ] || cp -r late/. log")
    done = run(SLURM_PY, "log/a.log", "eval", f"echo said $((6 * 7)); exit {status}")
    assert len(Path("calls").read_text()) >= 3
    assert done.returncode == bool(status)
    assert ("said 42" in done.stderr) == bool(status)


def test_a_task_waits_for_a_folder_that_reaches_its_node_late():
    hide = (
        'script="${@: -2:1}"; cp "$script" job.sh; mv log hidden\n'
        "(sleep 2; mv hidden log) &>/dev/null &\n"
        'set -- "${@:1:$#-2}" job.sh "${@: -1}"'
    )
    intercept("sbatch", hide)
    assert run(SLURM_PY, "log/a.log", "echo", "here").returncode == 0
    assert "\nhere\n" in Path("log/a.log").read_text()


def test_without_slurm_the_message_names_the_cure():
    done = run("env", "PATH=/nonexistent", sys.executable, SLURM_PY, "a.log", "true")
    assert re.fullmatch(r"slurm.py: \w+ is not on the PATH.* use run.py .*\n", done.stderr)
