"""Find the patient's take of each prompt in whole sittings."""

import argparse
import sys
from pathlib import Path

from earmark.cli.score import add_patient_option, positive_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "prompts",
        type=Path,
        metavar="PROMPTS",
        help="a text file with one prompt a line; | parts alternatives, and /a/ is a held vowel",
    )
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="audio files, folders, sheets, Kaldi directories or lhotse manifests",
    )
    parser.add_argument(
        "--dir",
        type=Path,
        required=True,
        metavar="OUT",
        help="where corpus.csv and the TextGrids go; correct a TextGrid there, and run again",
    )
    parser.add_argument("--language", metavar="L", help="of the prompts; default: en")
    parser.add_argument("--model", metavar="M", help="a Whisper; default: openai/whisper-small")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="gives language, encoder.model and columns"
    )
    add_patient_option(parser)
    parser.add_argument(
        "--segments",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="a TextGrid, an ELAN file or a folder of them, named as the recordings are, to take"
        " the segments from; default: any beside the audio",
    )
    parser.add_argument("--tier", metavar="NAME", help="the patient's tier in those files")
    parser.add_argument(
        "--nj", type=positive_count, metavar="N", help="how many cores to use; default: all of them"
    )


def run(args: argparse.Namespace) -> None:
    from earmark.config.files import Layers
    from earmark.experiment.cutting import Options, cut
    from earmark.predict.formats import printable

    layers = Layers()
    if args.config:
        layers.add_file(args.config, args.config.parent)
    if args.language:
        layers.set(("language",), args.language, "--language")
    options = Options(args.model, args.patient, tuple(args.segments), args.tier, args.nj or 0)
    lines, problems = cut(args.prompts, args.inputs, args.dir, layers.config(), options)
    sys.stdout.writelines(f"{printable(line)}\n" for line in lines)
    problems.raise_if_any()
