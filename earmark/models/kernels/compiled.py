"""Decorators for the parts of a kernel."""

from collections.abc import Callable
from typing import Any

import numba.extending

Decorator = Callable[[Any], Any]  # numba's types are not Python's, so callers go unchecked

# For what only kernels call, which is cached with them. A helper is copied into each caller.
INTERNAL: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
routine: Decorator = numba.njit(**INTERNAL, forceinline=False)
helper: Decorator = numba.njit(**INTERNAL, forceinline=True)
intrinsic: Decorator = numba.extending.intrinsic
