"""A finished stage 4, checked and read: what stages 5 to 7 work from."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earmark.config import Config
from earmark.corpus.datadir import read_corpus
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.evaluate.comparison import Column
from earmark.evaluate.metrics import CORRELATIONS, METRICS
from earmark.evaluate.sample import UNITS, Sample
from earmark.experiment.fits import Fit, planned_fits, tested_folds
from earmark.experiment.held_out import HeldOut
from earmark.features.kinds import with_pinned_model
from earmark.store.stamps import STAMP, Freshness
from earmark.systems.base import Fitting, System
from earmark.systems.catalog import CATALOG, make_system
from earmark.systems.dataset import Dataset, Source

YARDSTICKS = ("mean", "length")


@dataclass
class Experiment:
    config: Config
    data: Path
    exp: Path

    def __post_init__(self) -> None:
        self.freshness = Freshness(self.config.settings())
        self.freshness.require(self.data / "clean" / STAMP, 0)
        self.corpus = read_corpus(self.data / "clean")
        self.fits = planned_fits(self.config, self.corpus)
        for fit in self.fits:
            fit.require(self.config, self.freshness, self.data, self.exp)

    @cached_property
    def tested(self) -> list[Utterance]:
        return [u for u in self.corpus if u.fold != NEVER_TESTED]

    @cached_property
    def sample(self) -> Sample | None:
        """None when no test utterance has a rating."""
        rated = [u for u in self.tested if u.ratings]
        return Sample(rated, self.config.score.resamples, self.config.seed) if rated else None

    @cached_property
    def folds(self) -> dict[tuple[str, str], dict[int, HeldOut]]:
        """By system and variant, then by fold."""
        folds: dict[tuple[str, str], dict[int, HeldOut]] = defaultdict(dict)
        for fit in self.fits:
            folds[fit.system, fit.variant][fit.fold] = HeldOut.read(fit.directory(self.exp))
        return dict(folds)

    @cached_property
    def held_out(self) -> dict[str, HeldOut]:
        """Each system's pooled predictions, after those of the yardsticks."""
        rated = any(u.ratings for u in self.corpus)
        pooled = {name: self.probe(make_system(name, self.config)) for name in YARDSTICKS if rated}
        return pooled | {
            system: HeldOut.pool(folds.values())
            for (system, variant), folds in self.folds.items()
            if not variant
        }

    @cached_property
    def pinned_config(self) -> Config:
        """The config, with each Hugging Face model named by the commit that stage 3 used."""
        config = self.config
        for kind in sorted({k for fit in self.fits for k in CATALOG[fit.system].features(config)}):
            stamp = self.freshness.require(self.data / kind / STAMP, 3)
            config = with_pinned_model(config, kind, stamp)
        return config

    def probe(self, system: System) -> HeldOut:
        """Probes take no time to fit, so they are fitted here, under the same folds."""
        held_out, source = HeldOut(), Source(self.config)
        for fold in tested_folds(self.corpus):
            train, test = Fit(system.name, fold).split(self.corpus, self.config.seed)
            system.fit(Dataset(train, source), Fitting(self.config.seed, self.exp))
            held_out.add(test, system.score(Dataset(test, source)))
        return held_out

    @property
    def systems(self) -> list[str]:
        """Those that listen to the speech."""
        return [name for name in self.held_out if name not in YARDSTICKS]

    @cached_property
    def columns(self) -> dict[str, Column]:
        columns = {}
        for name, held_out in self.held_out.items():
            units = UNITS if CATALOG[name].unit == "utterance" else UNITS[1:]
            # Pooled over folds, the training mean correlates negatively by construction.
            metrics = ("mae", "rmse") if name == "mean" else tuple(METRICS)
            columns[name] = Column(held_out.scores, units, metrics)
            if held_out.raw and name == "wagner_fischer":
                in_ppd = self.config.scale.name == "PPD"
                columns[f"{name}_raw"] = Column(
                    held_out.raw, units, metrics if in_ppd else CORRELATIONS
                )
        return columns
