"""What a run says last: that its results are an earlier run's, or what it left out."""

import sys
from pathlib import Path

from earmark.config import Config
from earmark.evaluate.results import RESULTS, read_results
from earmark.store.stamps import Freshness, Stamp


def print_leftovers(config: Config, exp: Path) -> None:
    freshness, stale = Freshness(config.settings()), []
    for path in sorted(exp.glob("*.stamp.json")):
        stamp = Stamp.read(path)
        if not freshness.is_current(path.parent, stamp):
            stale += sorted({str(exp / Path(name).parts[0]) for name in stamp.files})
    if stale:
        print(
            f"\nThese are from an earlier run, and do not describe this corpus and config:"
            f" {', '.join(stale)}. They stay until stages 5 to 7 replace them.",
            file=sys.stderr,
        )
    elif "encoder" not in config.systems and (exp / RESULTS).is_file():
        results = next(iter(read_results(exp).values()))
        if results.systems and not results.corpus.simulated:
            print(
                "\nThis run left out encoder, which has been the most accurate single system on"
                " real speech (see docs/pretrained.md), and which also scores each word and phone."
                f" It needs the pretrained model {config.encoder.model}. To add it, run again with"
                f' --systems "{" ".join(config.systems)} encoder".'
            )
