"""The choice between our CPU kernels and torch's own operations, which a GPU always runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

KERNELS_WANTED = ContextVar("kernels_wanted", default=True)


@contextmanager
def without_kernels() -> Iterator[None]:
    """Use torch's own operations, whose results differ by rounding alone.

    For a few seconds of speech that is quicker: the kernels take most of a second to load, and
    several to compile on a machine that has not run them.
    """
    token = KERNELS_WANTED.set(False)
    try:
        yield
    finally:
        KERNELS_WANTED.reset(token)


def kernels_for(values: "Tensor") -> ModuleType | None:
    """The module of fused functions if they should take these values. It is imported on demand."""
    if not (values.is_cpu and KERNELS_WANTED.get()):
        return None
    from earmark.models import fused

    return fused
