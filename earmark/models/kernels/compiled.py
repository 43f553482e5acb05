"""Compilation that is cached safely."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba.extending
from llvmlite import binding

Decorator = Callable[[Any], Any]  # numba's types are not Python's, so callers go unchecked


def fingerprint() -> str:
    """What the machine code depends on: the processor, and every file of this package."""
    digest = hashlib.sha256(binding.get_host_cpu_name().encode())
    digest.update(binding.get_host_cpu_features().flatten().encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


FINGERPRINT = fingerprint()

# For what only kernels call, which is cached with them. A helper is copied into each caller.
INTERNAL: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
routine: Decorator = numba.njit(**INTERNAL, forceinline=False)
helper: Decorator = numba.njit(**INTERNAL, forceinline=True)
intrinsic: Decorator = numba.extending.intrinsic


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, for one set of argument types, and keep the code on disk.

    numba notices edits to the function's own file only, and unlike processors that share a folder
    race for the same cache files. The fingerprint in the files' names mends both: jobs that start
    together can then only replace a file, atomically, with its equal.
    """
    function.__qualname__ += f"_{FINGERPRINT}"
    try:
        return numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(error_model="numpy")(function)
