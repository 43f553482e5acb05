"""The tables in, and each scale's results out."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from earmark.config import Scale
from earmark.corpus.entries import parse_number
from earmark.corpus.items import cluster_classes, item_kinds
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.errors import UserError
from earmark.evaluate import evidence as variants
from earmark.evaluate.agreement import agreement, coverage, speaker_accuracy
from earmark.evaluate.audit import Confounds, audit
from earmark.evaluate.comparison import BRIEF, Column, Judged, rater_agreement
from earmark.evaluate.evidence import Evidence, Scores
from earmark.evaluate.metadata import Traits, read_traits
from earmark.evaluate.metrics import CORRELATIONS, METRICS
from earmark.evaluate.parts import Groups, judge_parts
from earmark.evaluate.privacy import without_names
from earmark.evaluate.probes import Folds, Measures, log_length
from earmark.evaluate.reduction import Items
from earmark.evaluate.results import (
    LENGTH,
    MEAN,
    ONE_SCALE,
    RAW,
    UNITS,
    YARDSTICKS,
    AgeGroup,
    Audit,
    Comparison,
    Corpus,
    Reduction,
    Results,
    Setup,
    Subgroup,
    Unit,
)
from earmark.evaluate.sample import Sample
from earmark.evaluate.studies import Studies, has_site_folds


@dataclass(frozen=True)
class Evaluation:
    results: dict[str, Results]  # by the scale's name
    probes: dict[str, dict[str, Scores]]  # held-out scores, by yardstick or probe, then by scale


def evaluate(evidence: Evidence) -> Evaluation:
    shared = _Shared(evidence)
    taken = {*YARDSTICKS, *(shared.confounds.titles if evidence.audit else ())}
    if clash := sorted(taken & evidence.systems.keys()):
        raise UserError(f"{clash[0]} is the name of a probe. Give that system another name.")
    results, probes = {}, defaultdict[str, dict[str, Scores]](dict)
    for scale in evidence.scales:
        one = _OneScale(shared, scale)
        results[scale.name] = one.results()
        for name, column in one.probes.items():
            probes[name][scale.name] = column.scores
    return Evaluation(results, dict(probes))


class _Shared:
    """What does not depend on the scale, and is worked out once."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.speech = evidence, without_names(evidence.speech)
        tested = {u.id for u in evidence.tested}
        self.tested = [u for u in self.speech if u.id in tested]
        self.yardsticks = {
            MEAN: Measures.of(self.speech, lambda u: []),
            LENGTH: Measures.of(self.speech, log_length, ridge=False),
        }

    @cached_property
    def traits(self) -> Traits:
        return read_traits(self.speech, self.evidence.ratings)

    @cached_property
    def confounds(self) -> Confounds:
        evidence = self.evidence
        return Confounds(self.speech, self.traits, evidence.backgrounds, evidence.language)

    @cached_property
    def subgroups(self) -> dict[tuple[str, str], set[str]]:
        """The ids in each, by its column and its value."""
        splits: dict[str, Callable[[Utterance], str]] = {"group": lambda u: u.group.casefold()}
        splits |= {trait.column: trait.subgroup for trait in self.traits.usable}
        found: dict[tuple[str, str], set[str]] = {}
        for column, subgroup_of in splits.items():
            members = defaultdict(set)
            for u in self.tested:
                members[subgroup_of(u)].add(u.id)
            found |= {(column, value): members[value] for value in sorted(members) if value}
        return found

    @cached_property
    def age_groups(self) -> Groups:
        """Children and adults, if there are three speakers of each."""
        ages = {u.id: parse_number(u.metadata.get("age", "")) for u in self.tested}
        adult = {id: age >= self.evidence.adult_age for id, age in ages.items() if age is not None}
        groups: Groups = {
            "children": lambda u: adult.get(u.id) is False,
            "adults": lambda u: adult.get(u.id),
        }
        sizes = (len({u.speaker for u in filter(keep, self.tested)}) for keep in groups.values())
        return groups if min(sizes) >= 3 else {}

    @cached_property
    def item_kinds(self) -> dict[str, str]:
        return item_kinds(self.speech, self.evidence.language)

    @cached_property
    def cluster_classes(self) -> dict[str, str]:
        return cluster_classes(self.tested, self.evidence.language)


class _OneScale:
    def __init__(self, shared: _Shared, scale: Scale) -> None:
        self.shared, self.scale, self.evidence = shared, scale, shared.evidence
        evidence, targets = self.evidence, self.evidence.targets[scale.name]
        self.systems = {
            name: Column(scores, self._units(name))
            for name, scores in evidence.scored_by(scale.name).items()
        }
        if not self.systems:
            raise UserError(f"No system predicts {scale.name}. Leave that scale out of the config.")
        self.studies = Studies(evidence, scale, self.systems)
        rated = [u for u in shared.tested if u.id in targets]
        # Only what every system scored, so that their differences are paired.
        kept = [u for u in rated if all(u.id in each.scores for each in self.systems.values())]
        self.unscored = len(rated) - len(kept)
        self.sample = Sample(kept, targets, evidence.resamples, evidence.seed) if kept else None

        measures = dict(shared.yardsticks) if targets else {}
        measures |= shared.confounds.measures if kept and evidence.audit else {}
        folds = Folds(shared.speech, targets, scale, evidence.seed)
        # Pooled over folds, the training mean correlates negatively by construction.
        metrics = {MEAN: ("mae", "rmse"), LENGTH: tuple(METRICS)}
        self.probes = {
            name: Column(folds.held_out(each), UNITS, metrics.get(name, BRIEF), each)
            for name, each in measures.items()
        }

    def results(self) -> Results:
        evidence = self.evidence
        described = Results(
            format=ONE_SCALE,
            run=evidence.run,
            corpus=self._corpus(),
            scale=self.scale,
            resamples=evidence.resamples,
            setup=dict(self._setup()),
            cautions=evidence.cautions,
        )
        if parts := dict(judge_parts(evidence, self.scale, self.shared.age_groups)):
            described = described.model_copy(update={"parts": parts})
        if not (sample := self.sample):
            return described
        judged, given = Judged(sample, self._columns), sample.table(self._by_rater)
        found = {
            "utterances": len(sample.utterances),
            "speakers": judged.speakers,
            "systems": dict(judged.systems),
            "differences": judged.differences(self._columns),
            "raters": rater_agreement(sample, given),
            "subgroups": self._age_groups(sample),
            "agreement": agreement(sample, self.systems, given, self.scale),
            "by_metadata": list(self._by_metadata(sample)),
            "sites": list(self.studies.sites(sample)),
            "reduction": dict(self._reductions(sample)),
            "speaker_counts": self.studies.speaker_counts(sample),
            "copies": self.studies.copies(sample),
            "test_snr_db": evidence.test_snr_db,
            "seeds": self.studies.seeds(sample),
            "coverage": {
                name: coverage(sample, rows, self.scale)
                for name in self.systems
                for key in [(self.scale.name, name)]
                if (rows := [row for row in evidence.intervals if (row.scale, row.system) == key])
            },
        }
        if evidence.audit:
            found["audit"] = self._audit(judged)
        return described.model_copy(update=found)

    def _corpus(self) -> Corpus:
        speech, evidence = self.shared.speech, self.evidence
        folds = {u.fold for u in speech}
        return Corpus(
            simulated=any(u.simulated for u in speech),
            utterances=len(speech),
            speakers=len({u.speaker for u in speech}),
            hours=sum(u.duration for u in speech) / 3600,
            unrated=len(speech) - len(evidence.targets[self.scale.name]),
            narrow_band=sum(u.quality.narrow_band for u in speech),
            folds=None if NEVER_TESTED in folds else len(folds),
            alignment=evidence.alignment,
            by_site=has_site_folds(evidence),
            outside=not evidence.has_folds,
            unscored=self.unscored,
        )

    def _setup(self) -> Iterator[tuple[str, Setup]]:
        for name, title in YARDSTICKS.items():
            if name in self.probes:
                yield name, Setup(unit="utterance", title=title, remark="", probe=True, fallbacks=0)
        for name in self.systems:
            setup, rows = self.evidence.systems[name], self.evidence.rows(self.scale.name, name)
            fallbacks = sum(row.fallback for row in rows if row.level == "utterance")
            given = {"unit": "utterance", "remark": ""} | setup.model_dump(exclude_defaults=True)
            yield name, Setup.model_validate(given | {"probe": False, "fallbacks": fallbacks})

    def _units(self, system: str) -> tuple[Unit, ...]:
        return UNITS if self.evidence.systems[system].unit == "utterance" else UNITS[1:]

    @cached_property
    def _by_rater(self) -> dict[str, dict[str, float]]:
        return self.evidence.ratings.by_rater(self.scale.name, self.shared.tested)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        """The rows of the main tables."""
        columns = {name: self.probes[name] for name in YARDSTICKS}
        for name, column in self.systems.items():
            columns[name], setup = column, self.evidence.systems[name]
            if setup.raw_title and (raw := self.studies.variant(name, variants.UNCALIBRATED)):
                on_scale = setup.raw_scale == self.scale.name
                columns[name + RAW] = replace(
                    raw, metrics=column.metrics if on_scale else CORRELATIONS
                )
        return columns

    def _compare(self, sample: Sample, columns: dict[str, Column]) -> Comparison:
        judged = Judged(sample, columns)
        return Comparison(
            utterances=len(sample.utterances),
            speakers=judged.speakers,
            systems=judged.systems,
            raters=rater_agreement(sample, sample.table(self._by_rater)),
        )

    def _audit(self, judged: Judged) -> Audit:
        confounds, sample = self.shared.confounds, judged.sample
        for name in confounds.measures:
            judged.add(name, self.probes[name])
        # Telling patients from controls is easier than ranking patients, and inflates r.
        patients, among_patients = sample.where(lambda u: u.group and not u.is_control), None
        if patients and any(u.is_control for u in sample.utterances):
            columns = self.systems | {name: self.probes[name] for name in confounds.titles}
            brief = {name: replace(column, metrics=BRIEF) for name, column in columns.items()}
            among_patients = self._compare(patients, brief)
        return audit(judged, list(self.systems), confounds, among_patients)

    def _age_groups(self, sample: Sample) -> dict[str, AgeGroup]:
        groups = {name: sample.where(keep) for name, keep in self.shared.age_groups.items()}
        return {
            name: AgeGroup(
                **dict(self._compare(group, self._columns)),
                accuracy=speaker_accuracy(group, self.systems),
            )
            for name, group in groups.items()
            if group and all(groups.values())
        }

    def _by_metadata(self, sample: Sample) -> Iterator[Subgroup]:
        for (column, value), ids in self.shared.subgroups.items():
            group = sample.where(lambda u, ids=ids: u.id in ids)  # type: ignore[misc]
            if group and len(group.utterances) < len(sample.utterances):
                speakers = group.levels["speaker"].num_speakers
                figures = speaker_accuracy(group, self.systems)
                yield Subgroup(column=column, value=value, speakers=speakers, systems=figures)

    def _reductions(self, sample: Sample) -> Iterator[tuple[str, Reduction]]:
        """Speaker systems are left out: their scores are not means over items."""
        if sample.sizes.max() < 2 or sample.levels["speaker"].num_speakers < 3:
            return
        shared = self.shared
        for name, column in self.systems.items():
            if "utterance" not in column.units:
                continue
            training: dict[int, Scores] = defaultdict(dict)
            for row in self.evidence.rows(self.scale.name, name, variants.TRAINING):
                training[row.fold][row.id] = row.value
            items = Items(sample, column.scores)
            curve, fewest = items.needed()
            classes, kinds = shared.cluster_classes, shared.item_kinds if training else {}
            yield (
                name,
                Reduction(
                    curve=curve,
                    fewest=fewest,
                    clusters=items.by_cluster(classes) if classes else {},
                    short_test=items.chosen_on_training(shared.speech, training, kinds),
                ),
            )
