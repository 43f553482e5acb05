"""model.json: all of a packed model but its arrays. Reading one checks every file."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints, field_validator

from earmark.config import Scale
from earmark.config.base import Section
from earmark.config.migration import settings_of_format_1
from earmark.errors import UserError
from earmark.predict.intervals import FEWEST_SPEAKERS, Intervals, Margin
from earmark.predict.reference import Reference
from earmark.predict.screening import Usual
from earmark.store.atomic import write_json
from earmark.store.stamps import sha256_of
from earmark.systems.catalog import spec_of
from earmark.wording import count

FORMAT = 2
MANIFEST = "model.json"
CARD = "README.md"
STEADY = 0.1  # of the scale: the most that gain or format may move one recording's score
_POOR_COVERAGE = 0.8

# A file in the model's folder, or in a folder inside it. No part can be ".." or start at the root.
Inside = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")]


class Steadiness(Section):
    recordings: int
    largest_move: float  # with another gain or format, as a share of the scale

    @property
    def is_steady(self) -> bool:
        return self.largest_move <= STEADY


class ScaleModel(Section):
    """What scores one scale, and how far it can be trusted. None is for what was not measured."""

    scale: Scale
    system: str
    calibrated: bool  # if not, it never saw a rating, and scores in units of its own
    intervals: Intervals
    beats_mean: bool | None  # clearly, on held-out speakers
    not_beaten: tuple[str, ...]  # yardsticks whose held-out speaker RMSE was as low as its own
    confounds: tuple[str, ...] = ()  # what the audit found to predict the ratings
    steadiness: Steadiness | None = None
    rooms: dict[str, float] = Field(default={})  # by condition: the RMS move of a speaker's score
    offset: float = 0  # what `earmark adapt` has added to every score
    arrays: dict[str, tuple[str, ...]]  # by system: its keys in that file. Absent: all of them

    @field_validator("system")
    @classmethod
    def _in_the_catalog(cls, name: str) -> str:
        spec_of(name)
        return name

    def bounds(self, score: float, margin: Margin) -> tuple[float | None, float | None]:
        if not self.calibrated:
            return None, None
        half = margin.at(score)
        return max(score - half, float(self.scale.low)), min(score + half, float(self.scale.high))

    def adapted(self, score: float) -> float:
        """A system's score, as this model gives it."""
        return (
            min(max(score + self.offset, self.scale.low), self.scale.high) if self.offset else score
        )

    def cautions(self) -> Iterator[str]:
        if not self.calibrated:
            yield (
                "This model never saw a rating. Its scores are in units of its own, not on the"
                f" rating scale, and have no intervals. In them, {direction(self.scale)}."
            )
        elif self.intervals.speakers < FEWEST_SPEAKERS:
            yield (
                f"This model was tested on {count(self.intervals.speakers, 'rated speaker')}."
                f" A 90% interval needs {FEWEST_SPEAKERS}, so each interval is the whole scale."
            )
        if self.beats_mean is False:
            yield (
                "On new speakers, this model did not clearly beat the training mean, which"
                " gives everyone one score. Its scores may say nothing about the speaker."
            )
        if self.not_beaten:
            guesses = ", ".join(self.not_beaten)
            yield f"On new speakers, it did no better than a guess from: {guesses}."
        if self.confounds:
            yield (
                "Among the speakers that it learnt from, each of these went with the ratings, so"
                f" the model may draw on it as well as the speech: {', '.join(self.confounds)}."
            )
        if self.steadiness and not self.steadiness.is_steady:
            yield (
                "This model is unsteady: another gain or file format moved one recording's"
                f" score by {self.steadiness.largest_move:.0%} of the scale. Use a speaker's score"
                " from many items."
            )
        severe = self.intervals.by_items[-1].worst_third_coverage
        if severe is not None and severe < _POOR_COVERAGE:
            yield f"In severe speech, the 90% interval held only {severe:.0%} of the ratings."


class Probe(Section):
    """The prompt of the probe signal, and what the signal scored when the model was packed."""

    text: str
    scores: dict[str, float]  # by the scale's name
    float32_scores: dict[str, float] = Field(default={})  # if those were computed in 8 bits
    versions: dict[str, str]  # of the software that scored it


class Manifest(Section):
    earmark: str  # the version that packed it
    simulated: bool
    scales: Annotated[tuple[ScaleModel, ...], Field(min_length=1)]
    usual: Usual
    reference: Reference = Reference()
    probe: Probe | None
    prompts: tuple[
        str, ...
    ] = ()  # the list that the training speakers followed, if they shared one
    config: dict[str, Any]
    bundled: dict[str, Inside]  # settings that named the user's files: where the copies are
    checksums: dict[Inside, str]

    def cautions(self) -> Iterator[str]:
        """What must be said with every score."""
        if self.simulated:
            yield "This model learnt from simulated speech, and says nothing about real speakers."
        scales = defaultdict(list)
        # One sentence serves all scales, where one for each would bury the scores.
        confounds = tuple(dict.fromkeys(name for each in self.scales for name in each.confounds))
        for each in self.scales:
            pooled = each.model_copy(update={"confounds": each.confounds and confounds})
            for caution in pooled.cautions():
                scales[caution].append(each.scale.name)
        for caution, names in scales.items():
            yield caution if len(names) == len(self.scales) else f"{', '.join(names)}: {caution}"


def direction(scale: Scale) -> str:
    return f"{'higher' if scale.higher_is_better else 'lower'} is better"


def as_scored(scale: Scale, system: str, calibrated: bool) -> Scale:
    """Without ratings to follow, a system's scores run its own way."""
    own = {} if calibrated else {"higher_is_better": spec_of(system).raw_is_goodness}
    return scale.model_copy(update=own)


def checksum(path: Path) -> str:
    return sha256_of(path)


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
        if (format := content.pop("format")) > FORMAT:
            raise UserError(f"{path} was written by a newer earmark. Upgrade to read it.")
        if content.pop("checksum") != _digest(content):
            raise damaged(path, "has changed since it was packed")
        manifest = Manifest.model_validate(_from_format_1(content) if format == 1 else content)
    except (ValueError, KeyError, TypeError):
        raise damaged(path, "is damaged, or is not earmark's") from None
    for name, expected in manifest.checksums.items():
        if not (folder / name).is_file():
            raise damaged(folder / name, "is missing")
        if checksum(folder / name) != expected:
            raise damaged(folder / name, "has changed since it was packed")
    return manifest


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It had one scale and no probe."""
    config = settings_of_format_1(old["config"])
    only = {key: old.pop(key) for key in ("system", "calibrated", "intervals", "not_beaten")}
    scale = Scale.model_validate(config.pop("scale"))
    only["scale"] = as_scored(scale, only["system"], only["calibrated"])
    only["arrays"] = {}
    only["beats_mean"] = False if "training mean" in only["not_beaten"] else None
    return old | {"scales": [only], "probe": None, "config": config}


def damaged(path: Path, fault: str) -> UserError:
    return UserError(f"{path} {fault}. Copy the whole model again, or re-run with --stage 7.")


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
