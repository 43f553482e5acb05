#!/usr/bin/env python3
"""Creates .venv at the checkout's root, once, however many scripts start together.

Usage: create_env.py [EXTRA...], where an extra of pyproject.toml is `test` or `lint`.
"""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = (ROOT / ".python-version").read_text().strip()


def main() -> None:
    extras = sys.argv[1:]
    receipts = [VENV / f"{name}.installed" for name in ("earmark", *extras)]
    # A moved checkout, or new dependencies, call for a new install.
    wanted = f"{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if is_installed(receipts, wanted):
        return
    with (ROOT / ".venv.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(receipts, wanted):
            return
        print(f"Installing earmark into {VENV}. The first time takes minutes.", file=sys.stderr)
        project = f".[{','.join(extras)}]" if extras else "."
        # An environment of another Python cannot be upgraded in place.
        clear = [] if (VENV / "lib" / f"python{PYTHON}").is_dir() else ["--clear"]
        pip = [str(VENV / "bin" / "python"), "-m", "pip", "install", "--quiet", "-e", project]
        for command in ([find_python(), "-m", "venv", *clear, str(VENV)], pip):
            if subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
                sys.exit(f"`{' '.join(command)}` failed. Mend the cause above, and run again.")
        for receipt in receipts:
            receipt.write_bytes(wanted)


def is_installed(receipts: list[Path], wanted: bytes) -> bool:
    return all(receipt.exists() and receipt.read_bytes() == wanted for receipt in receipts)


def find_python() -> str:
    """That of .python-version, since a newer one may lack builds of the libraries."""
    if "{}.{}".format(*sys.version_info) == PYTHON:
        return sys.executable
    if found := shutil.which(f"python{PYTHON}"):
        return found
    sys.exit(f"earmark needs Python {PYTHON}. Put it on the PATH as python{PYTHON}.")


if __name__ == "__main__":
    main()
