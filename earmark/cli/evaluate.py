"""Judge packed models, or other tools' predictions, on a rated corpus. Nothing is trained."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models",
        type=Path,
        nargs="+",
        metavar="MODEL",
        help="a packed model's folder or name, or a table with the columns utt and prediction",
    )
    add_corpus_arguments(parser, "for the results")


def add_corpus_arguments(parser: argparse.ArgumentParser, dir_help: str) -> None:
    parser.add_argument(
        "corpus", type=Path, metavar="CORPUS", help="a sheet, a Kaldi directory or lhotse manifests"
    )
    parser.add_argument(
        "--ratings",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a sheet of ratings or of metadata to join to the corpus; may be repeated",
    )
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="how to read the sheets, as for a recipe"
    )
    parser.add_argument("--dir", type=Path, required=True, metavar="OUT", help=dir_help)


def run(args: argparse.Namespace) -> None:
    from earmark.experiment.outside import evaluate

    evaluate(args.models, args.corpus, args.dir, args.ratings, args.config)
