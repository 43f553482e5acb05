"""model.json: all of a packed model but its arrays. Reading one checks every file."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints

from earmark.config.base import Section
from earmark.errors import UserError
from earmark.predict.intervals import FEWEST_SPEAKERS, Intervals
from earmark.predict.screening import Usual
from earmark.store.atomic import write_json
from earmark.wording import count

FORMAT = 1
MANIFEST = "model.json"
CARD = "README.md"
_POOR_COVERAGE = 0.8

# A file in the model's folder, or in a folder inside it. No part can be ".." or start at the root.
Inside = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")]


class Manifest(Section):
    earmark: str  # the version that packed it
    system: str
    simulated: bool
    calibrated: bool  # if not, it never saw a rating, and scores in units of its own
    not_beaten: tuple[str, ...]  # yardsticks whose held-out speaker RMSE was as low as its own
    intervals: Intervals
    usual: Usual
    config: dict[str, Any]
    bundled: dict[str, Inside]  # settings that named the user's files: where the copies are
    checksums: dict[Inside, str]

    def cautions(self) -> Iterator[str]:
        """What must be said with every score."""
        if self.simulated:
            yield "This model learnt from simulated speech, and says nothing about real speakers."
        if not self.calibrated:
            yield (
                "This model never saw a rating. Its scores are in units of its own, not on the"
                " rating scale, and have no intervals."
            )
        elif self.intervals.speakers < FEWEST_SPEAKERS:
            yield (
                f"This model was tested on {count(self.intervals.speakers, 'rated speaker')}."
                f" A 90% interval needs {FEWEST_SPEAKERS}, so each interval is the whole scale."
            )
        severe = self.intervals.by_items[-1].worst_third_coverage
        if severe is not None and severe < _POOR_COVERAGE:
            yield f"For the worst-rated third of speakers, only {severe:.0%} of intervals held."
        if self.not_beaten:
            yield f"On held-out speakers, it did no better than: {', '.join(self.not_beaten)}."


def weights_name(system: str) -> str:
    return f"{system}.safetensors"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_manifest(folder: Path, content: dict[str, Any]) -> None:
    write_json(folder / MANIFEST, {"format": FORMAT, "checksum": _digest(content), **content})


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(
            f"{folder} is not a packed model: it has no {MANIFEST}."
            " Name the exp/model that stage 7 wrote."
        )
    try:
        content = dict(json.loads(path.read_bytes()))
        if content.pop("format") > FORMAT:
            raise UserError(f"{path} was written by a newer earmark. Upgrade to read it.")
        if content.pop("checksum") != _digest(content):
            raise damaged(path, "has changed since it was packed")
        manifest = Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError):
        raise damaged(path, "is damaged, or is not earmark's") from None
    for name, expected in manifest.checksums.items():
        if not (folder / name).is_file():
            raise damaged(folder / name, "is missing")
        if checksum(folder / name) != expected:
            raise damaged(folder / name, "has changed since it was packed")
    return manifest


def damaged(path: Path, fault: str) -> UserError:
    return UserError(f"{path} {fault}. Copy the whole model again, or re-run with --stage 7.")


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
