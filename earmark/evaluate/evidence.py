"""All that an evaluation reads, in one object that can be stored and passed on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from earmark.config import Scale
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.errors import UserError
from earmark.evaluate.predictions import Interval, Line, Prediction
from earmark.evaluate.results import Run, Setup
from earmark.ratings.table import PARTS, Level, Ratings, part_id, sitting_id, split_id
from earmark.store.atomic import write_text

Scores = dict[str, float]  # by utterance id

# Variants: further predictions of the same systems. A number follows the first two.
SEED = "seed"  # trained again from that seed
SPEAKERS = "speakers"  # trained on only so many speakers
SITES = "sites"  # trained without the speaker's site
NO_COPIES = "no_copies"
NOISY = "noisy"  # with noise added to the test speech; it may also follow NO_COPIES
UNCALIBRATED = "raw"
TRAINING = "training"  # each fold's scores for its own training speakers


@dataclass(frozen=True)
class Evidence:
    """No audio is read. If no utterance has a fold, folds are dealt for the probes alone."""

    speech: list[Utterance]
    ratings: Ratings
    predictions: list[Prediction]
    systems: dict[str, Setup]
    scales: tuple[Scale, ...]
    run: Run
    intervals: list[Interval] = field(default_factory=list)
    variants: dict[str, list[Prediction]] = field(default_factory=dict)
    # From `measure_backgrounds`, by utterance id. None if the audio was not at hand.
    backgrounds: dict[str, list[float]] | None = None
    alignment: dict[str, int] = field(default_factory=dict)  # stage 1's counts
    cautions: list[str] = field(default_factory=list)  # sentences that open the results
    language: str = "en"
    seed: int = 0
    resamples: int = 2000
    adult_age: float = 18
    audit: bool = True
    test_snr_db: float | None = None

    @cached_property
    def has_folds(self) -> bool:
        return any(u.fold != NEVER_TESTED for u in self.speech)

    @cached_property
    def tested(self) -> list[Utterance]:
        return [u for u in self.speech if u.fold != NEVER_TESTED or not self.has_folds]

    @cached_property
    def targets(self) -> dict[str, Scores]:
        return {s.name: self.ratings.targets(s.name, self.speech, s.consensus) for s in self.scales}

    def rows(self, scale: str, system: str, variant: str = "") -> list[Prediction]:
        return self._rows.get((scale, system, variant), [])

    def scores(self, scale: str, system: str, variant: str = "") -> Scores:
        """A sitting's prediction stands for its utterances': always, for a speaker system."""
        known = {(row.level, row.id): row.value for row in self.rows(scale, system, variant)}
        step = -1 if self.systems[system].unit == "speaker" else 1
        scores = {}
        for u in self.tested if known else ():
            for key in (("utterance", u.id), ("sitting", sitting_id(u)))[::step]:
                if key in known:
                    scores[u.id] = known[key]
                    break
        return scores

    def scored_by(self, scale: str) -> dict[str, Scores]:
        """Of the systems that predict this scale."""
        return {name: scores for name in self.systems if (scores := self.scores(scale, name))}

    def lines(self, by_scale: dict[str, Scores]) -> list[Line]:
        """For predictions.tsv: every tested utterance, on each of these scales."""
        return [
            Line(u.name, u.speaker_name, u.fold, self.targets[s].get(u.id), scores.get(u.id), s)
            for u in self.tested
            for s, scores in by_scale.items()
        ]

    def renamed(self, speech: list[Utterance]) -> "Evidence":
        """With every table keyed by the ids of `speech`, which is this speech in its own order."""
        pairs = list(zip(self.speech, speech, strict=True))
        ids = {old.id: new.id for old, new in pairs}
        keys = {("utterance", old): new for old, new in ids.items()}
        keys |= {("sitting", sitting_id(old)): sitting_id(new) for old, new in pairs}

        @cache
        def new_id(old: str, level: Level) -> str | None:
            whole, position = split_id(old, level)
            new = keys.get(("utterance" if level in PARTS else level, whole))
            return new and part_id(new, position)

        def moved(rows: Iterable) -> list:
            return [row._replace(id=id) for row in rows if (id := new_id(row.id, row.level))]

        return replace(
            self,
            speech=speech,
            ratings=Ratings(moved(self.ratings.rows)),
            predictions=moved(self.predictions),
            intervals=moved(self.intervals),
            variants={name: moved(rows) for name, rows in self.variants.items()},
            backgrounds=self.backgrounds and {ids[id]: v for id, v in self.backgrounds.items()},
        )

    def write(self, path: Path) -> None:
        write_text(path, TypeAdapter(Evidence).dump_json(self).decode())

    @staticmethod
    def read(path: Path) -> "Evidence":
        try:
            return TypeAdapter(Evidence).validate_json(path.read_bytes())
        except ValidationError:
            raise UserError(f"{path} is damaged, or is not earmark's. Export it again.") from None

    @cached_property
    def _rows(self) -> dict[tuple[str, str, str], list[Prediction]]:
        found = defaultdict(list)
        for variant, rows in {"": self.predictions, **self.variants}.items():
            for row in rows:
                found[row.scale, row.system, variant].append(row)
        return dict(found)
