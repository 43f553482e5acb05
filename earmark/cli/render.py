"""Write one of an utterance's copies as a WAV, to listen to or to pipe."""

import argparse
import sys
from pathlib import Path

from earmark.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="such as data/aug")
    parser.add_argument("id", metavar="ID", help="such as <utt>-sp0.9")


def run(args: argparse.Namespace) -> None:
    from earmark.augment.plan import Plan
    from earmark.corpus.pcm import write_pcm

    pcm = Plan.read(args.data).render(args.id)
    if sys.stdout.isatty():
        raise UserError(
            "The WAV goes to standard output. Add `> copy.wav`, or pipe it to a player."
        )
    write_pcm(sys.stdout.buffer, pcm)
