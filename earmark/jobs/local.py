"""Runs an array on this machine: the work of utils/run.py."""

import os
import subprocess
from collections import deque

from earmark.jobs.cores import available_cores
from earmark.jobs.processes import Signals, adopt_orphans, end_descendants
from earmark.jobs.progress import Monitor
from earmark.jobs.request import Request
from earmark.jobs.task import RunningTask, describe_status


def run_locally(request: Request, signals: Signals) -> None:
    tasks = request.tasks()
    monitor = Monitor(tasks)
    waiting, free_slots = deque(tasks), deque(_slots(request, monitor))
    running: dict[RunningTask, str | None] = {}
    adopt_orphans()
    try:
        while waiting or running:
            while waiting and free_slots:
                gpus = free_slots.popleft()
                running[RunningTask(waiting.popleft(), gpus)] = gpus
            monitor.update(job.task for job in running)
            signals.pause(0.25)
            for job in [job for job in running if job.process.poll() is not None]:
                free_slots.append(running.pop(job))
                if status := job.finish():
                    raise job.task.failure(describe_status(status))
                monitor.finished(job.task)
    except BaseException:
        end_descendants()
        for job in running:
            job.finish()
        raise
    finally:
        monitor.clear()


def _slots(request: Request, monitor: Monitor) -> list[str | None]:
    """For each job that may run at once, its CUDA_VISIBLE_DEVICES, or None to inherit that."""
    limit = int(request.options.get("max_jobs_run", 0))
    count = min(max(1, available_cores() // request.threads), limit or len(request.indices))
    wanted = int(request.options.get("gpu", 0))
    if not wanted:
        return [None] * count
    gpus = _visible_gpus()
    if len(gpus) < wanted:
        monitor.say(f"--gpu {wanted} was asked for, but {len(gpus)} are visible. Going on.")
    if not gpus:
        return [None] * count
    starts = range(0, max(1, len(gpus) - wanted + 1), wanted)
    groups = [",".join(gpus[start : start + wanted]) for start in starts]
    if not limit:  # jobs share a GPU only when the user says how many may run
        count = min(count, len(groups))
    return [groups[slot % len(groups)] for slot in range(count)]


def _visible_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is not None:
        return [gpu for gpu in listed.split(",") if gpu not in ("", "-1", "NoDevFiles")]
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []
