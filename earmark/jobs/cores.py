"""How many cores this process may use."""

import os


def available_cores() -> int:
    """The CPU affinity, cut to the allocation inside a slurm job, which need not bind its tasks."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allocated = os.environ.get("SLURM_CPUS_ON_NODE")
    return min(cores or 1, int(allocated)) if allocated else cores or 1


def print_cores() -> None:
    print(available_cores())
