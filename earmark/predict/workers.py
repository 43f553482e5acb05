"""Scoring or cutting on several cores, and showing how far it has come."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

from earmark.errors import UserError

Work = TypeVar("Work")
Done = TypeVar("Done")

_ON_TERMINAL, _IN_FILE = (2.0, 0.5), (15.0, 30.0)  # seconds before the first update, and between
_inherited: tuple[Callable[[Any], Any], Sequence[Any]]


def spread(function: Callable[[Work], Done], works: Sequence[Work], jobs: int) -> Iterator[Done]:
    """`map`, in up to `jobs` processes. They are forked, so they share the loaded model."""
    torch = sys.modules.get("torch")
    # A GPU does not survive a fork, and nor do macOS's own libraries.
    can_fork = sys.platform == "linux" and not (torch and torch.cuda.is_initialized())
    if min(jobs, len(works)) < 2 or not can_fork:
        yield from map(function, works)
        return

    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(
        min(jobs, len(works)), get_context("fork"), _start, (function, works)
    )
    try:
        yield from pool.map(_do, range(len(works)))
    except BrokenProcessPool:
        raise UserError(
            "A process was killed, perhaps for lack of memory. Use fewer, with --nj."
        ) from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _start(function: Callable[[Any], Any], works: Sequence[Any]) -> None:
    import ctypes
    import signal

    from threadpoolctl import threadpool_limits

    global _inherited
    _inherited = function, works
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers for Ctrl-C
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: never outlive the parent
    threadpool_limits(1)  # the parent's pools of threads were not forked, and would be waited for
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _do(index: int) -> Any:
    function, works = _inherited
    return function(works[index])


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """A pretrained model loads, and hears its batches, on as many threads as torch has."""
    if count == 1:
        yield
        return
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class ProgressLine:
    """On stderr, once the work has proved long: one line on a terminal, and a few in a file."""

    def __init__(self, verb: str = "scored") -> None:
        self._verb = verb
        self._on_terminal = sys.stderr.isatty()
        silence, self._interval = _ON_TERMINAL if self._on_terminal else _IN_FILE
        self._started = monotonic()
        self._due = self._started + silence
        self._is_open = False

    def __call__(self, done: float, total: int) -> None:
        now = monotonic()
        if done == total and self._is_open:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        elif 0 < done < total and now >= self._due:
            self._due, self._is_open = now + self._interval, self._on_terminal
            minutes, seconds = divmod(round((now - self._started) * (total / done - 1)), 60)
            left = f"{minutes}:{seconds:02d}"
            line = f"{int(done):,} of {total:,} recordings {self._verb}, about {left} left"
            text = f"\r{line}\033[K" if self._on_terminal else f"{line}\n"
            print(text, end="", file=sys.stderr, flush=True)
