"""Where networks run, and the settings that make a run fast and repeatable."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def training_device() -> torch.device:
    """A GPU, set to repeat its results in full float32, or else the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda")


@contextmanager
def steady_arithmetic() -> Iterator[None]:
    """One thread, so that sums run in a fixed order, and no denormals, which are slow."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def reuse_freed_memory() -> None:
    """Stop glibc from handing large blocks back, only to fault them in again for the next batch.

    No tensor of a frame-capped piece reaches 32 MiB. Those of a longer passage are handed back.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)
