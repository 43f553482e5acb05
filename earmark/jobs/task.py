"""One command and its log. Both runners start commands here, so their logs are alike."""

import os
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from earmark.errors import UserError

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
TAIL_BYTES = 8192
TAIL_LINES = 25
ENDED = "# Ended ("


class Task(NamedTuple):
    number: int
    log: Path
    command: str  # a line of bash
    threads: int

    def log_tail(self) -> str:
        """The end of the log, which is empty until the task has started."""
        try:
            with self.log.open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
                return log.read().decode(errors="replace")
        except OSError:  # a shared file system may also call the file stale for a moment
            return ""

    def failure(self, cause: str) -> UserError:
        lines = self.log_tail().splitlines()[-TAIL_LINES:]
        if not lines:
            return UserError(f"job {self.number} {cause}. It left nothing in {self.log}.")
        tail = "\n".join(f"  {line}" for line in lines)
        return UserError(f"job {self.number} {cause}. The end of {self.log}:\n{tail}")


class RunningTask:
    """A task's process. It stays in our process group, so a signal to the group reaches it."""

    def __init__(self, task: Task, gpus: str | None = None) -> None:
        self.task = task
        self._started = time.monotonic()
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(task.threads))
        if gpus is not None:
            environment["CUDA_VISIBLE_DEVICES"] = gpus
        task.log.parent.mkdir(parents=True, exist_ok=True)
        task.log.write_bytes(os.fsencode(f"# {task.command}\n# Started at {_now()}\n#\n"))
        with task.log.open("ab") as log:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", "--", task.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
            )

    def finish(self) -> int:
        """Wait, end the log as Kaldi does, and give the status as a shell would."""
        code = self.process.wait()
        status = 128 - code if code < 0 else code
        seconds = round(time.monotonic() - self._started)
        ending = f"code {status}" + (f"; signal {status - 128}" if _signal_of(status) else "")
        with self.task.log.open("a") as log:
            log.write("" if self.task.log_tail().endswith("\n") else "\n")
            log.write(f"# Accounting: time={seconds} threads={self.task.threads}\n")
            log.write(f"{ENDED}{ending}) at {_now()}, elapsed time {seconds} seconds\n")
        return status


def describe_status(status: int) -> str:
    killer = _signal_of(status)
    if killer is None:
        return f"failed with status {status}"
    hint = ", which often means that memory ran out" if killer == signal.SIGKILL else ""
    return f"was killed by {killer.name}{hint}"


def _signal_of(status: int) -> signal.Signals | None:
    return next((known for known in signal.Signals if known == status - 128), None)


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %z")
