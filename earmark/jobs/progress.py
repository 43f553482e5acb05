"""Progress lines that a job prints to its log, and that the runner reads back."""

import math
import re
import time

SECONDS_BETWEEN_LINES = 2.0
_LINE = re.compile(r"^progress: +(\d+\.\d)% (.*)\n", re.MULTILINE)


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
