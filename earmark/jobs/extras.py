"""Installing one of the package's extras when it is first needed."""

import fcntl
import re
import subprocess
import sys
from importlib import invalidate_caches, metadata
from pathlib import Path

from earmark.errors import UserError


def add_extra(extra: str) -> None:
    wanted = [
        requirement.partition(";")[0].strip()
        for requirement in metadata.requires("earmark") or []
        if requirement.endswith(f'extra == "{extra}"')
    ]
    if all(map(_is_installed, wanted)):
        return
    print(f"Installing earmark's {extra} extra: {' '.join(wanted)}", file=sys.stderr)
    with Path(sys.prefix, ".earmark.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *wanted], stdout=2):
            raise UserError(f"pip failed. Install {' '.join(wanted)} yourself, and run again.")
    invalidate_caches()


def _is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]))
