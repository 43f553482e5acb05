"""numba compilation that is cached safely."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, for one set of argument types, and keep the code on disk.

    numba notices edits to the function's own file only, and unlike processors that share a folder
    race for the same cache files. The fingerprint in the files' names mends both: jobs that start
    together can then only replace a file, atomically, with its equal.
    """
    function.__qualname__ += f"_{fingerprint(Path(inspect.getfile(function)).parent)}"
    try:
        return numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(error_model="numpy")(function)


def cpu_features() -> str:
    """What numba compiles for, such as "+avx2,-avx512f": this processor, unless it is told not."""
    chosen = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    return binding.get_host_cpu_features().flatten() if chosen is None else chosen


@cache
def fingerprint(package: Path) -> str:
    """What the machine code depends on: the processor, and every file of the kernel's package."""
    digest = hashlib.sha256(binding.get_host_cpu_name().encode())
    digest.update(cpu_features().encode())
    for source in sorted(package.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]
