"""The compute node's side: the batch script, and the program that it runs for one task."""

import os
import signal
import sys
from pathlib import Path

from earmark.jobs.processes import Interrupted, Signals, adopt_orphans, end_descendants
from earmark.jobs.request import Request, quote
from earmark.jobs.task import RunningTask
from earmark.store.atomic import write_text

LAG_SECONDS = 90  # NFS may cache a folder for 60 s
# Exit codes of the batch script, which slurm passes on even when no file does.
FOLDER_NOT_SEEN = 98
COMMAND_FAILED = 99
# What a task needs in order to behave as it would locally, even under --export=PATH.
# The script is a file, so this names no variable that may hold a secret.
CARRIED = (
    *("PATH", "HOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL"),
    *("PYTHONPATH", "PYTHONUTF8", "PYTHONHASHSEED", "PYTHONUNBUFFERED"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"),
)


def marker(folder: Path, number: int) -> Path:
    """Holds the task's status once it has ended."""
    return folder / f"{number}.status"


def launch_log(folder: Path, number: int) -> Path:
    """Holds whatever went wrong before the task's own log began."""
    return folder / f"{number}.launch"


def batch_script(request: Request, folder: Path) -> str:
    """The script's one argument is the number of the task at array index 0."""
    names = [name for name in os.environ if name in CARRIED or name.startswith("EARMARK_")]
    exports = "\n".join(f"export {name}={quote(os.environ[name])}" for name in names)
    library = str(Path(__file__).resolve().parents[3])
    program = f"import sys; sys.path[0] = {library!r}; import {__name__} as node; node.main()"
    words = [str(request.threads), request.variable or "", request.log, *request.command]
    return f"""#!/bin/bash
number=$(($1 + ${{SLURM_ARRAY_TASK_ID:-0}}))
folder={quote(str(folder))}
until [ -d "$folder" ]; do
  [ $SECONDS -lt {LAG_SECONDS} ] || exit {FOLDER_NOT_SEEN}
  sleep 1
done
exec >"$folder/$number.launch" 2>&1
cd {quote(os.environ["PWD"] if _is_here(os.environ.get("PWD", "")) else os.getcwd())} || exit
{exports}
exec {quote(sys.executable)} -c {quote(program)} "$folder" "$number" {" ".join(map(quote, words))}
"""


def _is_here(path: str) -> bool:
    return os.path.isabs(path) and os.path.realpath(path) == os.getcwd()


def main() -> None:
    folder, number, threads, variable, log, *command = sys.argv[1:]
    indices = range(int(number), int(number) + 1)
    [task] = Request({"num_threads": threads}, [], variable or None, indices, log, command).tasks()
    signals = Signals()
    adopt_orphans()
    job = RunningTask(task)
    try:
        while job.process.poll() is None:
            signals.pause(1)
        if job.process.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM):
            signals.pause(0)
            signals.pause(2)  # if this is slurm's doing, our own signal is on its way
    except Interrupted as interruption:
        # No marker: only slurm knows whether this is a cancel, a time-out or a requeue.
        end_descendants()
        job.finish()
        sys.exit(128 + interruption.signal)
    status = job.finish()
    write_text(marker(Path(folder), task.number), str(status))
    sys.exit(COMMAND_FAILED if status else 0)
