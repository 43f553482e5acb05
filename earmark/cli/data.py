"""Validate, subset or combine Kaldi data directories."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tools = parser.add_subparsers(dest="tool", required=True)
    validate = tools.add_parser("validate")
    validate.add_argument("data", type=Path, metavar="DATA")
    for waiver, meaning in {
        "no-feats": "feats.scp may be absent, even beside cmvn.scp or utt2num_frames",
        "no-text": "text may be absent",
        "no-wav": "wav.scp, and the audio that it lists, may be absent",
        "no-spk-sort": "utt2spk need not be in the speakers' order too",
        "non-print": "text may hold control characters",
    }.items():
        validate.add_argument(
            f"--{waiver}", dest="waivers", action="append_const", const=waiver, help=meaning
        )

    subset = tools.add_parser("subset")
    subset.add_argument("source", type=Path, metavar="SRC")
    subset.add_argument("number", type=int, nargs="?", metavar="N", help="utterances to keep")
    subset.add_argument("out", type=Path, metavar="DEST")
    how = subset.add_mutually_exclusive_group()
    how.add_argument("--spk-list", type=Path, help="keep the speakers in this file's first column")
    how.add_argument("--utt-list", type=Path, help="keep the utterances in its first column")
    for rule, meaning in {
        "first": "the first N",
        "last": "the last N",
        "shortest": "the shortest N",
        "per-spk": "N of each speaker",
        "speakers": "whole speakers, up to at least N utterances",
    }.items():
        how.add_argument(f"--{rule}", dest="rule", action="store_const", const=rule, help=meaning)

    combine = tools.add_parser("combine")
    combine.add_argument("out", type=Path, metavar="DEST")
    combine.add_argument("sources", type=Path, nargs="+", metavar="SRC")
    combine.add_argument("--extra-files", default="", help="more tables to join, parted by spaces")
    combine.add_argument(
        "--skip-fix", choices=("true", "false"), help="Kaldi's option; there is nothing to fix here"
    )


def run(args: argparse.Namespace) -> None:
    from earmark.corpus import data_tools

    if args.tool == "validate":
        print(data_tools.validate(args.data, args.waivers or ()))
    elif args.tool == "combine":
        print(data_tools.combine(args.sources, args.out, args.extra_files.split()))
    else:
        rule = "spk-list" if args.spk_list else "utt-list" if args.utt_list else args.rule
        listed = args.spk_list or args.utt_list
        print(data_tools.subset(args.source, args.out, rule, args.number, listed))
