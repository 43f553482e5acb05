"""What run.py and slurm.py share as programs: help, errors and the way they exit."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from earmark.errors import UserError
from earmark.jobs.processes import Interrupted, Signals
from earmark.jobs.request import Request, parse_request

USAGE = """\
Usage: {name} [options] [JOB=1:N] LOG COMMAND...
 e.g.: {name} JOB=1:4 exp/log/count.JOB.log sort part.JOB '|' uniq -c '>' counts.JOB

{summary}
JOB stands for the job's number in LOG and COMMAND. The first failure ends all jobs.

  --num-threads N    cores for each job (default 1)
  --max-jobs-run N   most jobs at once
  --gpu N            GPUs for each job (default 0)
  --mem 4G           memory for each job (slurm only)
  --time 2:00:00     time limit for each job (slurm only)
  --config FILE      maps options to sbatch's (slurm only; default conf/slurm.conf)"""


def main(run: Callable[[Request, Signals], None], summary: str) -> int:
    name, arguments = Path(sys.argv[0]).name, sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(USAGE.format(name=name, summary=summary), file=None if arguments else sys.stderr)
        return 0 if arguments else 1
    signals = Signals()
    try:
        try:
            run(parse_request(arguments), signals)
        finally:
            signals.pause(0)  # Ctrl-C reaches our children too, and is not their failure
    except UserError as error:
        print(f"{name}: {error}", file=sys.stderr)
    except OSError as error:
        print(f"{name}: {error.filename or 'error'}: {error.strerror}.", file=sys.stderr)
    except Interrupted as interruption:
        with suppress(OSError):  # after a hang-up there is no terminal
            print(f"{name}: stopped by {interruption.signal.name}.", file=sys.stderr, flush=True)
        # A calling shell stops too only if we die of the signal.
        signal.signal(interruption.signal, signal.SIG_DFL)
        signal.raise_signal(interruption.signal)
    else:
        return 0
    return 1
