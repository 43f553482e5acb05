"""What a reviewer needs to repeat stages 5 and 6, with no audio, features or names."""

import re
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from earmark.config.files import read_config
from earmark.errors import UserError
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.predictions import PREDICTIONS, Line, write_lines
from earmark.evaluate.privacy import anonymous
from earmark.evaluate.results import read_results
from earmark.experiment.finished import Experiment
from earmark.experiment.scoring import RESULTS_STAMP, gather, with_backgrounds, write_evaluation
from earmark.report.description import in_brief
from earmark.report.document import markdown_of
from earmark.store.atomic import write_text
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp

EVIDENCE = "evidence.json"

_README = """\
# An earmark study, for review

`exp/evidence.json` has the ratings, the held-out predictions, the prompts, each recording's length
and noise, and the metadata that the audit probes. Speakers, recordings, visits and raters are
numbered. It has no audio and no features. Ages, sites and diagnoses can still point to a person.

With earmark installed, this works out `exp/RESULTS.md` again, and writes `exp/report.html`:

    ./run.sh

So does any recipe's `run.sh --dir THIS_FOLDER`. Figures of attention need audio, and are left out.
"""
_SCRIPT = """\
#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
earmark step replay_scoring exp
earmark step replay_report exp
"""


def export(directory: Path, out: Path) -> None:
    """`directory` is a recipe's --dir, or that of `earmark evaluate`."""
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty, and all of it would be passed on. Name a new folder.")
    evidence, original = _read(directory)
    output, stamp = Output(out, "export.stamp.json"), Stamp(5, {})
    draft = output.begin(stamp)
    try:
        evidence = anonymous(evidence)
        evidence.write(draft / "exp" / EVIDENCE)
        _write_results(draft / "exp", Evidence.read(draft / "exp" / EVIDENCE))
        write_text(draft / "README.md", _README)
        write_text(draft / "run.sh", _SCRIPT)
        (draft / "run.sh").chmod(0o755)
        output.commit()
    finally:
        output.discard()
    print(f"{out}: no audio, features or names. Its README.md says how to repeat the results.")
    if (out / "exp/RESULTS.md").read_bytes() != original.read_bytes():
        print(f"Its RESULTS.md is not quite {original}, which was made by other code or edited.")


def _read(directory: Path) -> tuple[Evidence, Path]:
    """The evidence, and the RESULTS.md that was made from it."""
    if (directory / EVIDENCE).is_file():
        return Evidence.read(directory / EVIDENCE), directory / "RESULTS.md"
    root = directory.parent if (directory / RESULTS_STAMP).is_file() else directory
    if not (root / "exp" / RESULTS_STAMP).is_file():
        raise UserError(
            f"{directory} has no results. Name the --dir of a run that has passed stage 5, or of"
            " `earmark evaluate`."
        )
    with chdir(root):  # stamps and the config count paths from there
        experiment = Experiment(read_config(Path("exp/config.yaml")), Path("data"), Path("exp"))
        experiment.freshness.require(Path("exp", RESULTS_STAMP), 5)
        evidence = with_backgrounds(gather(experiment))
    run = next(iter(read_results(root / "exp").values())).run
    return replace(evidence, run=run), root / "exp/RESULTS.md"


def table_of(evidence: Evidence, system: str) -> list[Line]:
    return evidence.lines({s.name: evidence.scores(s.name, system) for s in evidence.scales})


def _write_results(exp: Path, evidence: Evidence) -> str:
    """Return their summary."""
    for name in evidence.systems:
        if not re.fullmatch(r"\w+", name):  # it is about to name a folder
            raise UserError(f"{exp / EVIDENCE} is damaged, or is not earmark's. Export it again.")
        write_lines(exp / name / PREDICTIONS, table_of(evidence, name))
    return markdown_of(in_brief(write_evaluation(exp, evidence).results))


def replay_scoring(exp: Path) -> None:
    """Stage 5, in an export."""
    path = exp / "RESULTS.md"
    sent = path.read_bytes() if path.is_file() else None
    print(_write_results(exp, Evidence.read(exp / EVIDENCE)), end="\n\n")
    if sent is not None:
        same = "is the same as" if path.read_bytes() == sent else "DIFFERS from"
        print(f"{path} was worked out again, and {same} the one that was there.")


def replay_report(exp: Path) -> None:
    """Stage 6, in an export."""
    from earmark.report.pages import REPORT, write_report  # matplotlib is slow to import

    write_report(exp, Evidence.read(exp / EVIDENCE), read_results(exp))
    print(f"{exp}/{REPORT}: open it in a browser")
