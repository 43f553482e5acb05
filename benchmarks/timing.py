"""Timing whole commands, with start-up and I/O."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.jobs.cores import available_cores

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


def measure(*commands: Sequence[object]) -> Cost:
    """Run the commands side by side."""
    started = time.perf_counter()
    processes = [
        subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, stdout=subprocess.DEVNULL)
        for command in commands
    ]
    peak = 0
    for process in processes:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{process.args!r} failed.")
        peak = max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - started, peak / 1024)


def stages(recipe: str, folder: Path, first: int, last: int, *options: object) -> Cost:
    script = ROOT / "egs" / recipe / "run.sh"
    return measure([script, "--dir", folder, "--stage", first, "--stop-stage", last, *options])


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return f"{available_cores()} cores of {model[1] if model else platform.machine()}"
