"""Calls to sbatch, squeue, scancel and scontrol. Nothing here needs an accounting database."""

import math
import os
import re
import shlex
import subprocess
from typing import NamedTuple

from earmark.errors import UserError

ANSWER_SECONDS = 20
# Variables of an enclosing job would shape ours, and a user's squeue filters would hide them.
_DISTORTING = re.compile(
    r"SLURM_(?!CONF|JWT|CLUSTERS)|SRUN_|SQUEUE_|SCANCEL_|SBATCH_(ARRAY_INX|WAIT)$"
)
_ALLOCATED_GPUS = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")


class Entry(NamedTuple):
    """What squeue says of one task."""

    state: str
    exit_code: int
    reason: str


class Limits(NamedTuple):
    array_size: int = 1001  # these two are slurm's own defaults
    memory_seconds: float = 300  # how long squeue still lists a task that has ended


class Client:
    """Handles this user's jobs of one name."""

    def __init__(self, job_name: str) -> None:
        self._name = job_name
        self._cluster: list[str] = []
        self._selection = [f"--name={job_name}", f"--user={os.getuid()}"]
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not _DISTORTING.match(name)
            and not ("SLURM_JOB_ID" in os.environ and name in _ALLOCATED_GPUS)
        }

    def limits(self) -> Limits:
        config = self._ask(["scontrol", "show", "config"]).stdout
        sizes = re.findall(r"(?:MaxArraySize\s*= |max_array_tasks=)(\d+)", config)
        age = re.search(r"MinJobAge\s*= (\d+)", config)
        if not (sizes and age):
            return Limits()
        return Limits(min(map(int, sizes)), int(age[1]) or math.inf)

    def submit(self, sbatch: list[str], script: list[str]) -> str:
        """Gives the job's id. The script makes its own logs, so slurm needs no path from us."""
        ours = [f"--job-name={self._name}", "--output=/dev/null", "--error=/dev/null", "--parsable"]
        answer = self._ask([*sbatch, *ours, *script], timeout=None)
        submitted = re.search(r"^(\d+)(?:;(\S+))?$", answer.stdout, re.MULTILINE)
        if answer.returncode or not submitted:
            raise UserError(
                f"slurm did not take the job. Check the options and conf/slurm.conf.\n"
                f"  {shlex.join(sbatch)}\n{(answer.stderr or answer.stdout).rstrip()}"
            )
        self._cluster = [f"--clusters={submitted[2]}"] if submitted[2] else []
        return submitted[1]

    def entries(self, job_id: str) -> dict[int, Entry] | None:
        """The tasks that slurm remembers, by array index, or None if it does not answer."""
        fields = "ArrayTaskID:20,State:30,exit_code:20,Reason:200"
        answer = self._squeue(f"--jobs={job_id}", "--states=all", "--array", f"--Format={fields}")
        if answer.returncode:
            return {} if "Invalid job id" in answer.stderr else None
        entries = {}
        for index, state, code, reason in re.findall(
            r"^(\d+|N/A) +(\w+) +(\d+)\S* +(.*?) *$", answer.stdout, re.MULTILINE
        ):
            exit_code = int(code) >> 8 or int(code)  # some versions print a raw wait status
            if index != "N/A":
                entries[int(index)] = Entry(state, exit_code, reason)
            else:  # a lone job, or the cancelled rest of an array
                entries.setdefault(0, Entry(state, exit_code, reason))
        return entries

    def any_alive(self) -> bool:
        """True unless slurm says otherwise."""
        answer = self._squeue(*self._selection, "--format=%A")
        return bool(answer.returncode or re.search(r"^\d", answer.stdout, re.MULTILINE))

    def cancel(self) -> bool:
        """By name, which also catches a job whose id sbatch never got to print."""
        return self._ask(["scancel", *self._cluster, *self._selection]).returncode == 0

    def _squeue(self, *flags: str) -> subprocess.CompletedProcess[str]:
        return self._ask(["squeue", *self._cluster, "--all", "--noheader", *flags])

    def _ask(
        self, command: list[str], timeout: float | None = ANSWER_SECONDS
    ) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                env=self._environment,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", "")
        except FileNotFoundError:
            raise UserError(
                f"{command[0]} is not on the PATH. Run this where slurm jobs are submitted, "
                "or use run.py to work on this machine."
            ) from None
