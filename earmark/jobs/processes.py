"""Signals that stop a runner, and the ending of everything that it started."""

import ctypes
import os
import queue
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 3.0  # between SIGTERM and SIGKILL
_PR_SET_CHILD_SUBREAPER = 36


class Interrupted(Exception):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


class Signals:
    """Holds signals back until `pause`, so that none falls between starting a job and noting it."""

    def __init__(self) -> None:
        self._received: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                signal.signal(number, lambda received, _: self._received.put(received))

    def pause(self, seconds: float) -> None:
        """Sleep, but wake when a child ends. Raises Interrupted if we were told to stop."""
        with suppress(queue.Empty):
            number = self._received.get(timeout=seconds)
            while number == signal.SIGCHLD:
                number = self._received.get_nowait()
            raise Interrupted(number)


def adopt_orphans() -> None:
    """Keep a process among our descendants after its parent has gone. Only Linux can."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    """Ask, then insist. We share the caller's process group, so we cannot signal that."""
    asked_at = time.monotonic()
    _send(_descendants(), signal.SIGTERM)
    while (left := _descendants()) and (waited := time.monotonic() - asked_at) < 2 * GRACE_SECONDS:
        if waited > GRACE_SECONDS:
            _send(left, signal.SIGKILL)
        time.sleep(0.02)


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, state, parent in _process_table():
        if not state.startswith("Z"):
            children.setdefault(int(parent), []).append(int(pid))
    family = [os.getpid()]
    for member in family:
        family += children.pop(member, [])
    return family[1:]


def _process_table() -> list[list[str]]:
    """The pid, state and parent of every process."""
    if sys.platform != "linux":
        ps = subprocess.Popen(["ps", "-Ao", "pid=,state=,ppid="], stdout=subprocess.PIPE, text=True)
        rows = [line.split() for line in ps.communicate()[0].splitlines()]
        return [row for row in rows if int(row[0]) != ps.pid]
    table = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):  # it has just ended
            after_name = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2]
            table.append([pid, *after_name.decode().split()[:2]])
    return table
