"""Write balanced French lists of 52 pseudo-words, as a sheet to fill in."""

import argparse
import csv
import io
import sys
from pathlib import Path

from earmark.errors import UserError

_COLUMNS = ("speaker", "audio", "text", "phones", "cluster", "heard_1", "heard_2", "heard_3")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speakers",
        "--lists",
        type=int,
        default=1,
        metavar="N",
        help="how many lists, one for each speaker; default: %(default)s",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: %(default)s")
    parser.add_argument(
        "--exclude",
        nargs="+",
        action="extend",
        default=[],
        metavar="WORD",
        help="leave out these words, and any that sound the same",
    )
    parser.add_argument(
        "--exclude-file",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="the same for every word of a text file, such as a dictionary or an earlier sheet",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new CSV file; default: print the sheet"
    )
    parser.add_argument(
        "--semicolons", action="store_true", help="part cells with ; as French Excel expects"
    )


def run(args: argparse.Namespace) -> None:
    from earmark.phonetics.pseudowords import word_lists
    from earmark.store import atomic
    from earmark.wording import count

    if args.speakers < 1:
        raise UserError(f"--speakers is {args.speakers}. Use 1 or more.")
    if args.output and args.output.exists():
        raise UserError(f"{args.output} exists, and may hold answers. Name a new file.")

    lists = word_lists(args.seed, _excluded(args.exclude, args.exclude_file))
    sheet = io.StringIO()
    writer = csv.writer(sheet, delimiter=";" if args.semicolons else ",", lineterminator="\n")
    writer.writerow(_COLUMNS)
    for speaker in (f"s{number:03d}" for number in range(1, args.speakers + 1)):
        for item, word in enumerate(next(lists), 1):
            audio, phones = f"wav/{speaker}-{item:02d}.wav", " ".join(word.phones)
            writer.writerow([speaker, audio, word.spelling, phones, word.cluster, "", "", ""])

    if args.output:
        # Without the byte-order mark, Excel garbles the IPA.
        atomic.write_text(args.output, "\ufeff" + sheet.getvalue())
        print(f"Wrote {count(args.speakers, 'list')} to {args.output}")
    else:
        sys.stdout.write(sheet.getvalue())


def _excluded(words: list[str], files: list[Path]) -> list[str]:
    from earmark.phonetics.prompts import plain_words
    from earmark.store.text import read_text

    for word in words:
        if "/" in word or "." in word:
            raise UserError(f'--exclude takes words, not "{word}". For a file, use --exclude-file.')
    return plain_words(" ".join([*words, *map(read_text, files)]))
