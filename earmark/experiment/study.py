"""Running a recipe from Python."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from earmark.errors import UserError
from earmark.evaluate.results import Results, read_results
from earmark.store.paths import SHELL_TREE


def run_study(
    recipe: str | PathLike[str], dir: str | PathLike[str], **options: object
) -> dict[str, Results]:
    """Run a recipe, given by name or folder, with `run.sh`'s options. A list gives several values.

    Returns each scale's results, if it reaches stage 5. The work goes through `run.sh` and its
    job runner, so it uses all cores, and gives the bytes that the command line gives.
    """
    scripts = (Path(recipe, "run.sh"), SHELL_TREE / "egs" / recipe / "run.sh")
    if not (script := next(filter(Path.is_file, scripts), None)):
        raise UserError(f"There is no recipe called {recipe}. Give a folder that has a run.sh.")
    command = ["bash", str(script), f"--dir={dir}", *_words(options)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    with subprocess.Popen(
        command,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        last: deque[str] = deque(maxlen=20)
        try:
            for line in process.stdout or ():  # a notebook shows only what Python itself prints
                print(line, end="", flush=True)
                last.append(line)
        except KeyboardInterrupt:
            process.terminate()
            raise
    if process.returncode:
        raise UserError("".join(last).strip())
    return read_results(Path(dir, "exp")) if int(str(options.get("stop_stage", 5))) >= 5 else {}


def _words(options: dict[str, object]) -> Iterator[str]:
    for name, given in options.items():
        values = list(map(str, given)) if isinstance(given, list | tuple | range) else [str(given)]
        for value in values if name == "ratings" else [" ".join(values)]:
            yield f"--{name}={value}"
