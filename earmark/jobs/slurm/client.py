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
# sbatch's words for MaxJobCount, after which it would go on trying for two minutes.
_RETRYING = re.compile(r"job queue full|temporarily unable to accept job")
_SUBMIT_LIMIT = re.compile(r"\w*(?:Max|Grp)SubmitJob\w*")
_OTHER_LIMIT = re.compile(r"error: (?:QOS|Assoc|Max)\w+$", re.MULTILINE)


class NoRoom(UserError):
    """slurm may take fewer jobs, or these later. `limit` is its reason, if it gave one."""

    def __init__(self, message: str, limit: str | None) -> None:
        super().__init__(message)
        self.limit = limit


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
        self._user = f"--user={os.getuid()}"
        self._selection = [f"--name={job_name}", self._user]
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
        with self._start([*sbatch, *ours, *script]) as process:
            assert process.stdout and process.stderr
            said = ""
            for line in process.stderr:
                said += line
                if _RETRYING.search(line):
                    process.terminate()
            answer = process.stdout.read()
        if submitted := re.search(r"^(\d+)(?:;(\S+))?$", answer, re.MULTILINE):
            self._cluster = [f"--clusters={submitted[2]}"] if submitted[2] else []
            return submitted[1]
        message = (
            f"slurm did not take the job. Check the options and conf/slurm.conf.\n"
            f"  {shlex.join(sbatch)}\n{(said or answer).rstrip()}"
        )
        if _RETRYING.search(said):
            self.cancel()  # in case its next try was taken just as we stopped it
            raise NoRoom(message, "MaxJobCount")
        if limit := _SUBMIT_LIMIT.search(said):
            raise NoRoom(message, limit[0])
        if "job submit limit" in said and not _OTHER_LIMIT.search(said):  # said of any policy
            raise NoRoom(message, None)
        raise UserError(message)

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

    def any_alive(self, of_any_name: bool = False) -> bool:
        """True unless slurm says otherwise."""
        selection = [self._user] if of_any_name else self._selection
        answer = self._squeue(*selection, "--format=%A")
        return bool(answer.returncode or re.search(r"^\d", answer.stdout, re.MULTILINE))

    def cancel(self) -> bool:
        """By name, which also catches a job whose id sbatch never got to print."""
        return self._ask(["scancel", *self._cluster, *self._selection]).returncode == 0

    def _squeue(self, *flags: str) -> subprocess.CompletedProcess[str]:
        return self._ask(["squeue", *self._cluster, "--all", "--noheader", *flags])

    def _ask(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        with self._start(command) as process:
            try:
                answer, said = process.communicate(timeout=ANSWER_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                return subprocess.CompletedProcess(command, 1, "", "")
        return subprocess.CompletedProcess(command, process.returncode, answer, said)

    def _start(self, command: list[str]) -> subprocess.Popen[str]:
        try:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env=self._environment,
            )
        except FileNotFoundError:
            raise UserError(
                f"{command[0]} is not on the PATH. Run this where slurm jobs are submitted, "
                "or use run.py to work on this machine."
            ) from None
