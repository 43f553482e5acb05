"""Write a simulated corpus: synthetic speech, with ratings or typed answers."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=("hypernasality", "intelligibility"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write")
    parser.add_argument(
        "--speakers", type=int, metavar="N", help="default: 38 children, or 36 adults"
    )
    parser.add_argument(
        "--items",
        type=int,
        metavar="N",
        help="recordings for each speaker; default: 20 sentences (of 30), or all 52 pseudo-words",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from earmark.simulate.corpus import simulate

    sheet = simulate(args.kind, args.out, speakers=args.speakers, items=args.items, seed=args.seed)
    print(f"Wrote a simulated {args.kind} corpus: {sheet}")
