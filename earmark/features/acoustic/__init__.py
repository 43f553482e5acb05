"""The acoustic measures that clinicians know: of one recording, and of a sitting."""

from earmark.features.acoustic.recording import Measures, measure
from earmark.features.acoustic.table import (
    COLUMNS,
    MEASURES,
    NEEDS_WIDE_BAND,
    TASKS,
    Measure,
    is_sustained,
    named,
    pool,
)

__all__ = [
    "COLUMNS",
    "MEASURES",
    "NEEDS_WIDE_BAND",
    "TASKS",
    "Measure",
    "Measures",
    "is_sustained",
    "measure",
    "named",
    "pool",
]
