"""A finished stage 4, checked and read: what stages 5 to 7 work from."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from earmark.config import Config
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.errors import UserError
from earmark.experiment.fits import Design
from earmark.experiment.held_out import HeldOut
from earmark.features.kinds import with_pinned_model
from earmark.store.stamps import STAMP, Stamp
from earmark.systems.catalog import CATALOG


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
    def alignment(self) -> Stamp | None:
        """Stage 1's stamp, if it is up to date. That stage is skipped when no system needs it."""
        try:
            return self.freshness.require(self.exp / "ali" / STAMP, 1)
        except UserError:
            return None
