"""Predict the scores that listeners give to speech."""

import argparse
import io
import os
import signal
import sys
from importlib import import_module

from earmark import __version__
from earmark.errors import UserError

# Each is a module here, with `add_arguments` and `run`, that imports nothing heavy until `run`.
COMMANDS = (
    "score",
    "cut",
    "evaluate",
    "adapt",
    "export",
    "init",
    "pseudowords",
    "ppd",
    "simulate",
    "render",
    "data",
    "step",
)


def main() -> int:
    # Threads would change the order of sums, and so the last bits of a result.
    for library in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # phones and names, whatever the locale

    parser = argparse.ArgumentParser(prog="earmark", description=__doc__)
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    asked = [name for name in COMMANDS if [name] == sys.argv[1:2]]
    for name in asked or COMMANDS:
        module = import_module(f"earmark.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args()

    try:
        return args.run(args) or 0
    except UserError as error:
        print(error, file=sys.stderr)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"{place}{error.strerror or error}. Mend that, and run again.", file=sys.stderr)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return 1
