"""Progress: the lines in a job's log, the runner's summary of them, and a command's own line."""

import math
import os
import re
import sys
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from earmark.jobs.task import Task

SECONDS_BETWEEN_LINES = 2.0
_LINE = re.compile(r"^progress: +(\d+\.\d)% (.*)\n", re.MULTILINE)
# Seconds of silence at the start, and then between updates.
ON_TERMINAL = (2.0, 0.5)
IN_FILE = (15.0, 30.0)


class Progress:
    """Call it as often as you like: it prints the first call, the last, and a few between."""

    def __init__(self, label: str) -> None:
        self.label = label
        self._printed_at = -math.inf
        self._printed_fraction = 0.0

    def __call__(self, fraction: float, note: str = "") -> None:
        now = time.monotonic()
        fraction = min(max(fraction, 0.0), 1.0)
        just_finished = fraction == 1 and self._printed_fraction < 1
        if just_finished or now - self._printed_at >= SECONDS_BETWEEN_LINES:
            self._printed_at, self._printed_fraction = now, fraction
            text = f"{self.label}: {note}" if note else self.label
            print(f"progress: {100 * fraction:5.1f}%", *text.split() or [""], flush=True)


def last_progress(log_text: str) -> tuple[float, str] | None:
    """The fraction and the text of the last whole progress line."""
    lines = _LINE.findall(log_text)
    return (float(lines[-1][0]) / 100, lines[-1][1]) if lines else None


class Monitor:
    def __init__(self, tasks: list[Task]) -> None:
        self._total = len(tasks)
        self._finished = 0
        self._fractions: dict[int, float] = {}
        self._notes: dict[int, str] = {}
        self._on_terminal = sys.stderr.isatty()
        silence, self._interval = ON_TERMINAL if self._on_terminal else IN_FILE
        self._started = time.monotonic()
        self._next_update = self._started + silence
        self._work_started: float | None = None  # time in a queue says nothing about speed
        self._history: deque[tuple[float, float]] = deque([(0, 0)])  # seconds of work, fraction
        self._line_is_open = False
        self._said: set[str] = set()

    def finished(self, task: Task) -> None:
        self._finished += 1
        self._fractions[task.number] = 1.0

    def update(self, running: Iterable[Task], waiting: str = "") -> None:
        """Cheap unless an update is due. `waiting` says why nothing runs."""
        now = time.monotonic()
        if self._work_started is None and not waiting:
            self._work_started = now
        if now < self._next_update:
            return
        self._next_update = now + self._interval
        note = ""
        for task in running:
            if found := last_progress(task.log_tail()):
                self._fractions[task.number], self._notes[task.number] = found
            note = note or self._notes.get(task.number, "")
        fraction = sum(self._fractions.values()) / self._total
        parts = [
            f"{int(100 * fraction):3d}%",
            f"{self._finished}/{self._total} jobs done",
            f"{_clock(now - self._started)} elapsed",
        ]
        if self._work_started is not None and 0 < fraction < 1 and not waiting:
            remaining = self._seconds_left(now - self._work_started, fraction)
            parts.append(f"about {_clock(remaining)} left")
        self._show(", ".join(parts) + (f" | {waiting or note}" if waiting or note else ""))

    def say(self, message: str) -> None:
        self.clear()
        _write(f"{message}\n")

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def clear(self) -> None:
        if self._line_is_open:
            _write("\r\033[K")
            self._line_is_open = False

    def _seconds_left(self, worked: float, fraction: float) -> float:
        """Forgets the first quarter of the time, in which resumed jobs leap ahead."""
        self._history.append((worked, fraction))
        while len(self._history) > 2 and self._history[1][0] <= worked / 4:
            self._history.popleft()
        since, before = self._history[0] if self._history[0][1] < fraction else (0, 0)
        return (worked - since) * (1 - fraction) / (fraction - before)

    def _show(self, line: str) -> None:
        line = "".join(filter(str.isprintable, line))
        if self._on_terminal:
            with suppress(OSError):
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                _write(f"\r{line[: width - 1]}\033[K")
                self._line_is_open = True
        else:
            _write(f"{line}\n")


class ProgressLine:
    """On stderr, once the work has proved long: one line on a terminal, and a few in a file."""

    def __init__(self, verb: str = "scored") -> None:
        self._verb = verb
        self._on_terminal = sys.stderr.isatty()
        silence, self._interval = ON_TERMINAL if self._on_terminal else IN_FILE
        self._started = time.monotonic()
        self._due = self._started + silence
        self._is_open = False

    def __call__(self, done: float, total: int) -> None:
        now = time.monotonic()
        if done == total and self._is_open:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        elif 0 < done < total and now >= self._due:
            self._due, self._is_open = now + self._interval, self._on_terminal
            minutes, seconds = divmod(round((now - self._started) * (total / done - 1)), 60)
            left = f"{minutes}:{seconds:02d}"
            line = f"{int(done):,} of {total:,} recordings {self._verb}, about {left} left"
            text = f"\r{line}\033[K" if self._on_terminal else f"{line}\n"
            print(text, end="", file=sys.stderr, flush=True)


def _write(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not end the jobs, nor stop us from ending them
        print(text, end="", file=sys.stderr, flush=True)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{seconds:02d}" if hours else f"{minutes}:{seconds:02d}"
