"""Score new recordings with a packed model."""

import argparse
import gc
import os
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="voice, pronunciation, or your own exp/model"
    )
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="AUDIO_OR_SHEET",
        help="audio files, folders, sheets, Kaldi directories or lhotse manifests",
    )
    parser.add_argument(
        "--text", default="", metavar="T", help="the prompt of any recording that has none"
    )
    parser.add_argument(
        "--prompts",
        type=Path,
        metavar="FILE",
        help="cut whole sittings by this list first; default: the model's own, if it has one",
    )
    add_patient_option(parser)
    parser.add_argument(
        "--format", choices=("table", "tsv", "json"), default="table", help="default: %(default)s"
    )
    parser.add_argument(
        "--report",
        type=_page,
        metavar="FILE.html",
        help="write a page for the patient; of several, each gets FILE-NAME.html",
    )
    parser.add_argument(
        "--textgrid", type=Path, metavar="DIR", help="write the words and phones there, for Praat"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="DIR", help="draw each recording's attention there"
    )
    parser.add_argument(
        "--nj", type=positive_count, metavar="N", help="how many cores to use; default: all of them"
    )
    parser.add_argument("--run-pipes", action="store_true", help="run the commands in a wav.scp")
    parser.add_argument(
        "--any-sound", action="store_true", help="also score what does not sound like speech"
    )
    parser.add_argument(
        "--trust-prompts", action="store_true", help="do not check that each prompt was said"
    )
    whose = parser.add_mutually_exclusive_group()
    whose.add_argument(
        "--speaker",
        default="",
        metavar="NAME",
        help="pool the recordings as one person's; by default, each is a speaker of its own"
        " unless a sheet names one",
    )
    whose.add_argument(
        "--speaker-per-folder", action="store_true", help="pool the recordings of each folder"
    )


def add_patient_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--patient",
        choices=("auto", "first", "second", "only"),
        default="auto",
        help="of two voices that say a prompt, the patient's; with only, every voice is theirs",
    )


def positive_count(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"{word} is not a count. Use 1 or more.")
    return int(word)


def _page(word: str) -> Path:
    """Without this check, `--report *.wav` would write over a recording."""
    if (path := Path(word)).suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise argparse.ArgumentTypeError(f"{word} is not the name of a page. Use FILE.html.")
    return path


def run(args: argparse.Namespace) -> NoReturn:
    # Importing torch makes many objects and little garbage, so collecting would only slow it.
    gc.disable()
    from earmark.jobs.cores import available_cores
    from earmark.jobs.progress import ProgressLine
    from earmark.predict import formats
    from earmark.predict.model import load_model

    jobs = args.nj or available_cores()
    model = load_model(args.model, args.trust_prompts)
    model.any_sound = args.any_sound
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()

    plotter = None
    if args.plot:
        from earmark.report.recording import draw_attention

        plotter = partial(draw_attention, folder=args.plot, simulated=model.manifest.simulated)
    scores = model.score(
        *args.inputs,
        text=args.text,
        speaker=args.speaker,
        speaker_per_folder=args.speaker_per_folder,
        run_pipes=args.run_pipes,
        prompts=args.prompts,
        patient=args.patient,
        on_cutting=ProgressLine("cut"),
        on_attention=plotter,
        on_progress=ProgressLine(),
        jobs=jobs,
    )
    text = formats.FORMATS[args.format](scores)
    print(text.encode(errors="backslashreplace").decode(), end="", flush=True)
    for line in (*formats.remarks(scores), *scores.errors):
        print(formats.printable(line), file=sys.stderr, flush=True)
    if args.textgrid:
        from earmark.report.textgrids import write_textgrids

        print(formats.printable(write_textgrids(scores, args.textgrid)), file=sys.stderr)
    if args.report:
        from earmark.report.patients import write_pages

        print(formats.printable(write_pages(model, scores, args.report)), file=sys.stderr)
    sys.stderr.flush()
    os._exit(1 if scores.errors else 0)  # unloading torch would add a tenth to one file's time
