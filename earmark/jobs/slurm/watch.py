"""Follows one submitted array until all of it has succeeded, or one task has not.

A task reports through a marker file, which is quick and costs the controller nothing.
squeue is asked now and then, for the tasks that can leave no marker.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from earmark.errors import UserError
from earmark.jobs.processes import Signals
from earmark.jobs.progress import Monitor
from earmark.jobs.slurm import node
from earmark.jobs.slurm.client import Client, Entry
from earmark.jobs.task import ENDED, Task, describe_status

LOOK_SECONDS = 0.25
ASK_SECONDS = (1.0, 5.0)  # the pause between calls to squeue doubles from the first to the second
SILENCE_SECONDS = 30  # of the controller, before we mention it
_FATES = {
    "CANCELLED": "was cancelled",
    "TIMEOUT": "ran out of time. Raise --time",
    "DEADLINE": "missed its deadline",
    "OUT_OF_MEMORY": "ran out of memory. Raise --mem",
    "NODE_FAIL": "was lost with its node",
    "BOOT_FAIL": "was lost with its node",
    "PREEMPTED": "was preempted",
    "FAILED": "was killed, or could not start",
}
_HOPELESS = re.compile(
    r"Partition(Config|TimeLimit)|BadConstraints|DependencyNeverSatisfied|Invalid(Account|QOS)"
    r"|(Account|QOS)NotAllowed|(QOS|Assoc)Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit"
    r"|JobHoldMaxRequeue|.*requeued.held"
)
_MEANINGS = {
    "Resources": "the nodes are busy",
    "Priority": "other jobs are ahead",
    "BeginTime": "its start time has not come",
    "JobHeldUser": "it is held until scontrol release",
    "JobHeldAdmin": "an administrator holds it",
    "PartitionDown": "the partition is down",
    "PartitionConfig": "no node of the partition has what it asks for",
    "PartitionTimeLimit": "--time is above the partition's limit",
}


class ArrayWatch:
    def __init__(
        self,
        client: Client,
        job_id: str,
        tasks: list[Task],
        folder: Path,
        monitor: Monitor,
        memory_seconds: float,
    ) -> None:
        self._client, self._job_id, self._folder, self._monitor = client, job_id, folder, monitor
        self._memory_seconds = memory_seconds
        self._unfinished = dict(enumerate(tasks))  # by array index
        self._entries: dict[int, Entry] = {}
        self._answered_at = time.monotonic()
        self._ended_at: dict[int, float] = {}
        self._waiting = "submitted"

    def wait(self, signals: Signals) -> None:
        gap, longest_gap = ASK_SECONDS
        ask_at = time.monotonic() + gap
        while self._unfinished:
            signals.pause(LOOK_SECONDS)
            self._read_markers()
            if self._unfinished and time.monotonic() >= ask_at:
                self._ask_slurm()
                gap = min(2 * gap, longest_gap)
                ask_at = time.monotonic() + gap
            running = (task for index, task in self._unfinished.items() if self._runs(index))
            self._monitor.update(running, self._waiting)

    def _runs(self, index: int) -> bool:
        return index in self._entries and self._entries[index].state != "PENDING"

    def _read_markers(self) -> None:
        # Listing the folder makes NFS look again, where a test for one name is cached.
        present: set[str] = set()
        with suppress(OSError):
            present.update(os.listdir(self._folder))
        for index, task in list(self._unfinished.items()):
            marker, status = node.marker(self._folder, task.number), ""
            if marker.name in present:
                with suppress(OSError):
                    status = marker.read_text()
            # A log that has not yet arrived means that the task's outputs may not have either.
            if not status or (ENDED not in task.log_tail() and not self._lag_is_over(index)):
                continue
            if int(status):
                raise task.failure(describe_status(int(status)))
            self._monitor.finished(self._unfinished.pop(index))
            self._waiting = ""

    def _lag_is_over(self, index: int) -> bool:
        now = time.monotonic()
        return now - self._ended_at.setdefault(index, now) > node.LAG_SECONDS

    def _ask_slurm(self) -> None:
        entries = self._client.entries(self._job_id)
        silence = time.monotonic() - self._answered_at
        if entries is None:
            if silence > SILENCE_SECONDS:
                self._monitor.say_once(
                    "squeue does not answer. The jobs may still run, so we wait."
                )
            return
        self._answered_at = time.monotonic()
        self._read_markers()  # of tasks that ended while we asked
        for index, task in self._unfinished.items():
            if index in entries:
                self._check(index, task, entries[index])
            elif silence < self._memory_seconds and index not in self._ended_at:
                # Had it run, slurm would still remember. It drops a pending task at once.
                raise self._failure(task, _FATES["CANCELLED"])
            else:
                self._await_files(index, task, "has left the queue")
        self._explain_pending(entries)
        self._entries = entries

    def _check(self, index: int, task: Task, entry: Entry) -> None:
        if entry.state == "COMPLETED":
            self._await_files(index, task, "has ended")
        elif entry.state == "FAILED" and entry.exit_code == node.COMMAND_FAILED:
            self._await_files(index, task, "has failed")
        elif entry.state == "FAILED" and entry.exit_code == node.FOLDER_NOT_SEEN:
            raise UserError(
                f"job {task.number} could not see {task.log.parent} from its node. "
                "Work in a folder that the nodes share."
            )
        elif entry.state in _FATES:
            raise self._failure(task, _FATES[entry.state])

    def _await_files(self, index: int, task: Task, event: str) -> None:
        if self._lag_is_over(index):
            raise self._failure(
                task,
                f"{event}, but its status has not appeared here in {node.LAG_SECONDS} s. "
                "Check the shared file system",
            )

    def _failure(self, task: Task, cause: str) -> UserError:
        launch = task._replace(log=node.launch_log(self._folder, task.number)).log_tail()
        failure = task.failure(f"(of slurm job {self._job_id}) {cause}")
        return UserError(f"{failure}\n{launch}".rstrip())

    def _explain_pending(self, entries: dict[int, Entry]) -> None:
        alive = [index for index in self._unfinished if index in entries]
        pending = [index for index in alive if entries[index].state == "PENDING"]
        if not pending or len(pending) < len(alive):
            self._waiting = ""
            return
        entry = entries[pending[0]]
        meaning = _MEANINGS.get(entry.reason)
        reason = f"{entry.reason} ({meaning})" if meaning else entry.reason
        # Twice in a row, since a job that may use several partitions shows each one's reason.
        if _HOPELESS.match(entry.reason) and self._entries.get(pending[0]) == entry:
            raise UserError(
                f"slurm job {self._job_id} can never start: {reason}. "
                "Ask for less, or choose another partition or account in conf/slurm.conf."
            )
        if entry.reason not in ("None", "JobArrayTaskLimit"):
            self._waiting = f"pending: {reason}"
            if self._entries:  # a moment in the queue is not news
                self._monitor.say_once(f"slurm job {self._job_id} is pending: {reason}.")
