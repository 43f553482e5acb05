"""Write what a reviewer needs to repeat a study's results, with no audio, features or names."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dir", type=Path, metavar="DIR", help="the --dir of a recipe, or of `earmark evaluate`"
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="a new folder")


def run(args: argparse.Namespace) -> None:
    from earmark.experiment.export import export

    export(args.dir, args.out)
