"""The tab-separated data files that ship beside the code."""

import csv
from pathlib import Path


def read_table(path: Path) -> list[dict[str, str]]:
    """Rows by column name. Lines that start with # are comments, and a lone - is an empty cell."""
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [{name: "" if cell == "-" else cell for name, cell in row.items()} for row in rows]
