"""Score what listeners typed against a target: perceived phonological deviation."""

import argparse
import unicodedata
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="the word that was to be said")
    parser.add_argument(
        "heard", nargs="+", metavar="HEARD", help='what each listener typed; "" or "?" for nothing'
    )
    parser.add_argument("--costs", type=Path, metavar="FILE", help="replaces the built-in costs")
    parser.add_argument("--language", default="fr", help="fr or en; default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from earmark.config.language import language_code
    from earmark.phonetics.ppd import align_typed, load_costs

    costs, language = load_costs(args.costs), language_code(args.language)
    alignments = [align_typed(args.target, heard, costs, language) for heard in args.heard]
    for heard, alignment in zip(args.heard, alignments, strict=True):
        steps = alignment.steps
        print(f'"{heard}" for "{args.target}"')
        print(_row("target", [step.target or "-" for step in steps]))
        print(_row("heard", [step.heard or "-" for step in steps]))
        print(_row("cost", [f"{step.cost:g}" for step in steps]))
        phones = sum(step.target is not None for step in steps)
        raw = alignment.cost / phones
        capped = f", capped at {alignment.score:g}" if raw > alignment.score else ""
        print(f"  {alignment.cost:g} / {phones} phones = {raw:.3f}{capped}\n")
    mean = sum(alignment.score for alignment in alignments) / len(alignments)
    label = "PPD" if len(alignments) == 1 else f"Mean PPD of {len(alignments)} answers"
    print(f"{label}: {mean:.3f}")


def _row(label: str, cells: list[str]) -> str:
    # A nasal vowel's tilde takes no column of its own.
    padded = [cell.ljust(3 + sum(unicodedata.combining(c) > 0 for c in cell)) for cell in cells]
    return f"  {label:8}{' '.join(padded)}".rstrip()
