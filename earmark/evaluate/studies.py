"""The same systems, trained again: from other seeds, on other speakers, or without copies."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from earmark.config import Scale
from earmark.corpus.utterance import NEVER_TESTED
from earmark.evaluate import evidence as variants
from earmark.evaluate.agreement import speaker_accuracy
from earmark.evaluate.comparison import BRIEF, Column, Judged
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.results import (
    Levels,
    Spread,
    Subgroup,
    Unit,
)
from earmark.evaluate.sample import Sample
from earmark.ratings.sites import site_of


@dataclass(frozen=True)
class Studies:
    evidence: Evidence
    scale: Scale
    systems: dict[str, Column]  # as they were first trained

    def variant(self, system: str, variant: str) -> Column | None:
        scores = self.evidence.scores(self.scale.name, system, variant)
        return Column(scores, self.systems[system].units, BRIEF) if scores else None

    def _numbered(self, system: str, prefix: str) -> dict[int, Column]:
        numbers = (name.removeprefix(prefix) for name in self.evidence.variants)
        found = {int(n): self.variant(system, prefix + n) for n in numbers if n.isdigit()}
        return {number: column for number, column in found.items() if column}

    def sites(self, sample: Sample) -> Iterator[Subgroup]:
        """All sites and then each, as scored by models that were trained on the others."""
        apart = {
            name: column for name in self.systems if (column := self.variant(name, variants.SITES))
        }
        if not (columns := self.systems if has_site_folds(self.evidence) else apart):
            return
        for site in ["", *sorted(set(map(site_of, sample.utterances)))]:
            if group := sample.where(lambda u, site=site: site in ("", site_of(u))):  # type: ignore[misc]
                speakers = group.levels["speaker"].num_speakers
                figures = speaker_accuracy(group, columns)
                yield Subgroup(column="site", value=site, speakers=speakers, systems=figures)

    def seeds(self, sample: Sample) -> dict[str, dict[Unit, dict[str, Spread]]]:
        """The folds are the same for every seed, so this is the spread of training alone."""
        once, spreads = Sample(sample.utterances, sample.targets, 0, sample.seed), {}
        for name, first in self.systems.items():
            if not (others := self._numbered(name, variants.SEED)):
                continue
            runs = {self.evidence.seed: first} | others
            columns = {str(n): replace(run, metrics=first.metrics) for n, run in runs.items()}
            found = Judged(once, columns).systems
            spreads[name] = {
                unit: {
                    metric: _spread({n: found[str(n)][unit][metric].value for n in runs})
                    for metric in first.metrics
                }
                for unit in first.units
            }
        return spreads

    def speaker_counts(self, sample: Sample) -> dict[str, dict[str, Levels]]:
        """For each studied system, its accuracy by the number of training speakers."""
        curves = {}
        for name, whole in self.systems.items():
            if fewer := self._numbered(name, variants.SPEAKERS):
                columns = {str(size): column for size, column in fewer.items()}
                columns[f"{self._training_speakers():.0f} (all)"] = replace(whole, metrics=BRIEF)
                curves[name] = Judged(sample, columns).systems
        return curves

    def _training_speakers(self) -> float:
        """Who have a rating, in the mean fold."""
        targets, speech = self.evidence.targets[self.scale.name], self.evidence.speech
        folds = list({u.speaker: u.fold for u in speech if u.id in targets}.values())
        tested = {u.fold for u in self.evidence.tested}
        return folds.count(NEVER_TESTED) or len(folds) * (1 - 1 / len(tested))

    def copies(self, sample: Sample) -> dict[str, dict[str, dict[str, Levels]]]:
        """For each studied system and kind of test speech: with copies, without, and the gain."""
        results = defaultdict[str, dict[str, dict[str, Levels]]](dict)
        for name in self.systems:
            for speech, heard in (("clean", ""), ("noisy", variants.NOISY)):
                without = self.variant(name, variants.NO_COPIES + heard)
                if without and (with_copies := self.variant(name, heard)):
                    both = Judged(sample, {"with": with_copies, "without": without})
                    gain = both.difference("with", "without")
                    results[name][speech] = both.systems | {"gain": gain}
        return dict(results)


def has_site_folds(evidence: Evidence) -> bool:
    """Whether no model was trained on the site of a speaker whom it scored."""
    pairs = {(site_of(u), u.fold) for u in evidence.speech}
    folds = dict(pairs)
    return "" not in folds and len(folds) == len(pairs) and len(set(folds.values())) > 1


def _spread(by_seed: dict[int, float | None]) -> Spread:
    known = [value for value in by_seed.values() if value is not None]
    if len(known) < len(by_seed):
        return Spread(mean=None, sd=None, by_seed=by_seed)
    return Spread(mean=fmean(known), sd=stdev(known), by_seed=by_seed)
