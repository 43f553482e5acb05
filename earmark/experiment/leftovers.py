"""Results that a run leaves behind it, although they are of an earlier corpus or config."""

import sys
from pathlib import Path

from earmark.config import Config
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
