"""Paths as an experiment records them."""

import os
from pathlib import Path


def portable(path: Path) -> str:
    """Relative inside the experiment, which may move, and without a user name inside the home."""
    absolute = Path(os.path.abspath(path))
    for root, prefix in ((Path.cwd(), "."), (Path.home(), "~")):
        if root != root.parent and absolute.is_relative_to(root):
            return str(prefix / absolute.relative_to(root))
    return str(absolute)
