"""A finished stage 4, checked and read: what stages 5 to 7 work from."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from earmark.config import Config
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.evaluate.comparison import Column
from earmark.evaluate.metrics import CORRELATIONS, METRICS
from earmark.evaluate.sample import UNITS, Sample
from earmark.experiment.fits import Design, Fit
from earmark.experiment.held_out import HeldOut
from earmark.features.kinds import with_pinned_model
from earmark.store.stamps import STAMP
from earmark.systems.base import Fitting, System
from earmark.systems.catalog import CATALOG, make_system
from earmark.systems.dataset import Dataset, Source

YARDSTICKS = ("mean", "length")


@dataclass
class Experiment(Design):
    def __post_init__(self) -> None:
        self.freshness.require(self.data / "clean" / STAMP, 0)
        for fit in self.fits:
            self.require(fit)

    @cached_property
    def tested(self) -> list[Utterance]:
        return [u for u in self.corpus if u.fold != NEVER_TESTED]

    def held_out_by_fold(self, scale: str, system: str, variant: str = "") -> dict[int, HeldOut]:
        return self._held_out.get((scale, system, variant), {})

    def pooled(self, scale: str, system: str, variant: str = "") -> HeldOut:
        return HeldOut.pool(self.held_out_by_fold(scale, system, variant).values())

    @cached_property
    def _held_out(self) -> dict[tuple[str, str, str], dict[int, HeldOut]]:
        folds: dict[tuple[str, str, str], dict[int, HeldOut]] = defaultdict(dict)
        for fit in self.fits:
            key = self.scale_of(fit).name, fit.system, fit.variant
            folds[key][fit.fold] = HeldOut.read(fit.directory(self.exp))
        return dict(folds)

    @cached_property
    def pinned_config(self) -> Config:
        """The config, with each Hugging Face model named by the commit that stage 3 used."""
        config = self.config
        for kind in sorted({k for name in self.systems for k in CATALOG[name].features(config)}):
            stamp = self.freshness.require(self.data / kind / STAMP, 3)
            config = with_pinned_model(config, kind, stamp)
        return config

    @cached_property
    def sample(self) -> Sample | None:
        """None when no test utterance has a rating."""
        rated = [u for u in self.tested if u.ratings]
        return Sample(rated, self.config.score.resamples, self.config.seed) if rated else None

    @cached_property
    def folds(self) -> dict[tuple[str, str], dict[int, HeldOut]]:
        first = self.config.scale.name
        return {key[1:]: each for key, each in self._held_out.items() if key[0] == first}

    @cached_property
    def held_out(self) -> dict[str, HeldOut]:
        """Each system's pooled predictions, after those of the yardsticks."""
        rated = any(self.targets.values())
        pooled = {name: self.probe(make_system(name, self.config)) for name in YARDSTICKS if rated}
        return pooled | {name: self.pooled(self.config.scale.name, name) for name in self.systems}

    def probe(self, system: System) -> HeldOut:
        """Probes take no time to fit, so they are fitted here, under the same folds."""
        held_out, source = HeldOut(), Source(self.config)
        for fold in self.tested_folds:
            train, test = self.split(Fit(system.name, fold))
            targets = self.targets[self.config.scale.name]
            system.fit(Dataset(train, source, targets), Fitting(self.config.seed, self.exp))
            held_out.add(test, system.score(Dataset(test, source)))
        return held_out

    @cached_property
    def columns(self) -> dict[str, Column]:
        columns = {}
        for name, held_out in self.held_out.items():
            units = UNITS if CATALOG[name].unit == "utterance" else UNITS[1:]
            # Pooled over folds, the training mean correlates negatively by construction.
            metrics = ("mae", "rmse") if name == "mean" else tuple(METRICS)
            columns[name] = Column(held_out.scores, units, metrics)
            if held_out.raw and CATALOG[name].raw_title:
                on_scale = self.config.scale.name == CATALOG[name].raw_scale
                columns[f"{name}_raw"] = Column(
                    held_out.raw, units, metrics if on_scale else CORRELATIONS
                )
        return columns
