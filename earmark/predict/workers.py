"""Names that are moving to earmark.jobs."""

from contextlib import nullcontext

from earmark.jobs.forks import spread
from earmark.jobs.progress import ProgressLine

__all__ = ["ProgressLine", "spread", "torch_threads"]
torch_threads = nullcontext
