"""How an experiment was made: its command, versions and commit, and no host or user name."""

import json
import platform
import shlex
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from earmark import __version__

RUN = "run.json"
_LIBRARIES = ("torch", "numpy", "numba", "lhotse", "kaldiio", "kaldi-decoder", "k2", "transformers")


def versions() -> dict[str, str]:
    found = {"earmark": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def commit() -> str | None:
    """Of the checkout that the library runs from, if it does, marked when it has been edited."""
    root = Path(__file__).parents[2]
    with suppress(OSError, subprocess.CalledProcessError):
        if (root / ".git").exists():
            describe = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
            return subprocess.check_output(describe, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def describe_run(exp: Path) -> dict[str, Any]:
    """For results that will be shared, so paths are cut to their last part."""
    run = json.loads((exp / RUN).read_bytes()) if (exp / RUN).exists() else {}
    recipe = run.get("recipe", "custom")
    words = [f"egs/{recipe}/run.sh"]
    for name, value in run.get("options", {}).items():
        private = name == "corpus" or (name == "config" and not value.startswith("recipe:"))
        words += [f"--{name}", Path(value).name if private else value.removeprefix("recipe:")]
    return {
        "recipe": recipe,
        "command": shlex.join(words),
        "versions": versions(),
        "commit": commit(),
    }
