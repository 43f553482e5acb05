#!/usr/bin/env python3
"""Creates .venv at the checkout's root, once, however many scripts start together."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
RECEIPT = VENV / "earmark.installed"


def main() -> None:
    # A moved checkout, or new dependencies, call for a new install.
    wanted = f"{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if is_installed(wanted):
        return
    with (ROOT / ".venv.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(wanted):
            return
        print(f"Installing earmark into {VENV}. The first time takes minutes.", file=sys.stderr)
        pip = [str(VENV / "bin" / "python"), "-m", "pip", "install", "--quiet", "-e", str(ROOT)]
        for command in ([find_python(), "-m", "venv", str(VENV)], pip):
            if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
                sys.exit(f"`{' '.join(command)}` failed. Mend the cause above, and run again.")
        RECEIPT.write_bytes(wanted)


def is_installed(wanted: bytes) -> bool:
    return RECEIPT.exists() and RECEIPT.read_bytes() == wanted


def find_python() -> str:
    if sys.version_info[:2] >= (3, 11):  # noqa: UP036, RUF100 (any python3 may run this file)
        return sys.executable
    for minor in range(11, 20):
        if found := shutil.which(f"python3.{minor}"):
            return found
    sys.exit("earmark needs Python 3.11 or newer. Put one on the PATH as python3.")


if __name__ == "__main__":
    main()
