"""Work on several cores from one process, such as scoring or cutting."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from earmark.errors import UserError

_inherited: tuple[Callable[[Any], Any], Sequence[Any]]


def spread[Work, Done](
    function: Callable[[Work], Done], works: Sequence[Work], jobs: int
) -> Iterator[Done]:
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
