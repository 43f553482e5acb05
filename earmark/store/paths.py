"""Where the recipes lie, and paths as an experiment records them."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
SHELL_TREE = _PACKAGE / "shell" if (_PACKAGE / "shell").is_dir() else _PACKAGE.parent


def portable(path: Path) -> str:
    """Relative inside the experiment, which may move, and without a user name inside the home."""
    absolute = Path(os.path.abspath(path))
    for root, prefix in ((Path.cwd(), "."), (Path.home(), "~")):
        if root != root.parent and absolute.is_relative_to(root):
            return str(prefix / absolute.relative_to(root))
    return str(absolute)
