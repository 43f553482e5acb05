"""Runs an array on a slurm cluster: the work of utils/slurm.py."""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from earmark.errors import UserError
from earmark.jobs.processes import Signals
from earmark.jobs.progress import Monitor
from earmark.jobs.request import Request
from earmark.jobs.slurm.client import Client, Limits, NoRoom
from earmark.jobs.slurm.conf import load_conf
from earmark.jobs.slurm.node import batch_script
from earmark.jobs.slurm.watch import ArrayWatch
from earmark.jobs.task import Task

CANCEL_SECONDS = 10  # how long we stay to see our own jobs go
LEFTOVER_SECONDS = 120  # and how long we wait for an earlier run's
ROOM_SECONDS = (1.0, 60.0)  # the pause before a full queue is tried again doubles between these
_OWN_LIMITS = ("AssocMaxSubmitJobLimit", "QOSMaxSubmitJobPerUserLimit")  # count one user's jobs


def run_on_slurm(request: Request, signals: Signals) -> None:
    conf = load_conf(request.options.get("config"))
    sbatch = conf.sbatch_command(request.options) + request.queue_flags
    request = request._replace(options=conf.defaults | request.options)
    tasks = request.tasks()
    first_log = tasks[0].log.absolute()
    name = _job_name(first_log)
    client, monitor = Client(name), Monitor(tasks)
    limits = client.limits()

    # A runner that was killed outright left its jobs, which would write beside ours.
    if leftovers := list(first_log.parent.glob(f".{name}.*")):
        if client.any_alive():
            monitor.say(f"Cancelling {name}, which an earlier run left in the queue.")
            if not _cancel(client, LEFTOVER_SECONDS):
                raise UserError(f"{name} is still in the queue. Run again once it has gone.")
        for leftover in leftovers:
            shutil.rmtree(leftover, ignore_errors=True)
    for task in tasks:
        task.log.unlink(missing_ok=True)

    folder = first_log.with_name(f".{name}.{secrets.token_hex(4)}")  # new, so no marker is old
    folder.mkdir(parents=True)
    queue_is_clear = True
    try:
        script = folder / "job.sh"
        script.write_bytes(os.fsencode(batch_script(request, folder)))

        def submit(part: list[Task]) -> str:
            array = _array_flags(len(part), request, limits)
            return client.submit(sbatch + array, [str(script), str(part[0].number)])

        while tasks:  # in turn, so --max-jobs-run holds across arrays
            wanted = tasks[: max(1, limits.array_size)]
            job_id, part = _submit_what_fits(submit, wanted, client, monitor, signals)
            ArrayWatch(client, job_id, part, folder, monitor, limits.memory_seconds).wait(signals)
            tasks = tasks[len(part) :]
    except BaseException:
        queue_is_clear = _cancel(client, CANCEL_SECONDS)
        if not queue_is_clear:
            monitor.say(f"Jobs may still be in the queue. To be sure, run: scancel --name={name}")
        raise
    finally:
        monitor.clear()
        if queue_is_clear:  # or else the folder tells the next run to look for them
            shutil.rmtree(folder, ignore_errors=True)


def _submit_what_fits(
    submit: Callable[[list[Task]], str],
    tasks: list[Task],
    client: Client,
    monitor: Monitor,
    signals: Signals,
) -> tuple[str, list[Task]]:
    """Halves the array until slurm takes it, and waits if there is no room for one task.

    Only the accounting database knows a user's limits, and what is left of them changes.
    """
    count, (gap, longest_gap), was_idle = len(tasks), ROOM_SECONDS, False
    settled_at = time.monotonic() + CANCEL_SECONDS
    while True:
        try:
            return submit(tasks[:count]), tasks[:count]
        except NoRoom as refusal:
            if time.monotonic() < settled_at and client.any_alive():
                _sleep(1, signals)  # our last array counts until slurm has seen it end
                continue
            if count > 1:
                count = (count + 1) // 2
                signals.pause(0)
                continue
            is_idle = refusal.limit in _OWN_LIMITS and not client.any_alive(of_any_name=True)
            if refusal.limit is None or (is_idle and was_idle):  # no wait would make room
                raise
            if not is_idle:
                monitor.say_once(f"slurm takes no more jobs for now ({refusal.limit}), so we wait.")
            _sleep(gap, signals)
            count, gap, was_idle = len(tasks), min(2 * gap, longest_gap), is_idle


def _sleep(seconds: float, signals: Signals) -> None:
    """In full, though the end of each sbatch cuts a pause short."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        signals.pause(left)


def _job_name(first_log: Path) -> str:
    """Readable in squeue, and the same for every run that writes this log."""
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", first_log.name.split(".")[0])[:40]
    return f"{stem}-{hashlib.sha256(bytes(first_log.resolve())).hexdigest()[:8]}"


def _array_flags(count: int, request: Request, limits: Limits) -> list[str]:
    if request.variable is None or limits.array_size == 0:  # a site may turn arrays off
        return []
    at_once = request.options.get("max_jobs_run")
    return [f"--array=0-{count - 1}" + (f"%{at_once}" if at_once else "")]


def _cancel(client: Client, seconds: float) -> bool:
    """Whether the jobs are gone in time."""
    deadline, gap = time.monotonic() + seconds, 0.25
    while not client.cancel() or client.any_alive():
        if time.monotonic() + gap > deadline:
            return False
        time.sleep(gap)
        gap = min(2 * gap, 2)
    return True
