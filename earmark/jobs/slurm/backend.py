"""Runs an array on a slurm cluster: the work of utils/slurm.py."""

import hashlib
import os
import re
import secrets
import shutil
import time
from pathlib import Path

from earmark.errors import UserError
from earmark.jobs.monitor import Monitor
from earmark.jobs.processes import Signals
from earmark.jobs.request import Request
from earmark.jobs.slurm.client import Client, Limits
from earmark.jobs.slurm.conf import load_conf
from earmark.jobs.slurm.node import batch_script
from earmark.jobs.slurm.watch import ArrayWatch

CANCEL_SECONDS = 10  # how long we stay to see our own jobs go
LEFTOVER_SECONDS = 120  # and how long we wait for an earlier run's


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

    size = max(1, limits.array_size)
    folder = first_log.with_name(f".{name}.{secrets.token_hex(4)}")  # new, so no marker is old
    folder.mkdir(parents=True)
    queue_is_clear = True
    try:
        script = folder / "job.sh"
        script.write_bytes(os.fsencode(batch_script(request, folder)))
        for start in range(0, len(tasks), size):  # in turn, so --max-jobs-run holds across arrays
            part = tasks[start : start + size]
            array = _array_flags(len(part), request, limits)
            job_id = client.submit(sbatch + array, [str(script), str(part[0].number)])
            ArrayWatch(client, job_id, part, folder, monitor, limits.memory_seconds).wait(signals)
    except BaseException:
        queue_is_clear = _cancel(client, CANCEL_SECONDS)
        if not queue_is_clear:
            monitor.say(f"Jobs may still be in the queue. To be sure, run: scancel --name={name}")
        raise
    finally:
        monitor.clear()
        if queue_is_clear:  # or else the folder tells the next run to look for them
            shutil.rmtree(folder, ignore_errors=True)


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
