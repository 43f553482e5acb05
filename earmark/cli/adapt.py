"""Recalibrate a packed model and its intervals on a few rated speakers of a new site."""

import argparse
from pathlib import Path

from earmark.cli.evaluate import add_corpus_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a packed model's folder or name")
    add_corpus_arguments(parser, "for the new model")


def run(args: argparse.Namespace) -> None:
    from earmark.experiment.adapt import adapt

    adapt(args.model, args.corpus, args.dir, args.ratings, args.config)
