"""Which models an experiment fits, on which speakers, and where each is kept."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from safetensors.numpy import load_file

from earmark.config import Config, Scale
from earmark.corpus.datadir import read_corpus, read_stored_ratings
from earmark.corpus.tables import read_table
from earmark.corpus.utterance import NEVER_TESTED, PRESUMED, Utterance
from earmark.errors import UserError
from earmark.experiment.presumed import assumed_ratings
from earmark.jobs.seeds import derive_seed
from earmark.ratings.folds import stratified_sample
from earmark.ratings.sites import FEWEST_SITES, SITE_FOLDS
from earmark.ratings.table import Ratings, speaker_scores
from earmark.store import provenance
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP, Freshness, Stamp, digest_of
from earmark.systems.base import State
from earmark.systems.catalog import CATALOG, members_of, parts_of, spec_of

MODEL = "model.safetensors"
REFIT = -1  # in place of a fold: fitted on all training speakers, for packing
_FITTING_CODE = (
    "experiment",
    "systems",
    "train",
    "models",
    "features",
    "augment",
    "align",
    "corpus",
    "ratings",
    "phonetics",
)


@dataclass(frozen=True)
class Fit:
    """One model of stage 4 or 7."""

    system: str
    fold: int
    scale: str = ""  # its name, if the run has several
    inner: bool = False  # cross-validates within the fold's training speakers
    speakers: int = 0  # if not 0, trains on only so many speakers
    copies: bool = True
    seed: int | None = None  # if not the run's first
    by_site: bool = False  # its fold is one of sites, in a run whose own are of speakers

    @property
    def variant(self) -> str:
        if self.seed is not None:
            return f"seed{self.seed}"
        if self.by_site:
            return "sites"
        return f"speakers{self.speakers}" if self.speakers else "" if self.copies else "no_copies"

    def directory(self, exp: Path) -> Path:
        fold = "refit" if self.fold == REFIT else f"fold{self.fold}"
        scale = re.sub(r"[^a-z0-9]+", "_", self.scale.casefold())[:40]
        if scale != self.scale:  # then two names might give one folder
            scale += f"_{digest_of(self.scale)[:6]}"
        inner = "inner" if self.inner else ""
        return exp / self.system / (scale and f"scale_{scale}") / self.variant / inner / fold

    def label(self) -> str:
        return " ".join(self.directory(Path()).parts)

    def prerequisites(self, config: Config) -> list["Fit"]:
        members = members_of(self.system, config)
        return [replace(self, system=m, inner=inner) for m in members for inner in (False, True)]

    def hears_test_noise(self, config: Config) -> bool:
        studied = config.studies.test_noise and self.system in config.studies.copies_systems
        plain = self.variant in ("", "no_copies") and not (self.inner or self.fold == REFIT)
        return bool(studied) and plain


@dataclass
class Design:
    """A prepared corpus under a config: what is to be fitted, and from what."""

    config: Config
    data: Path
    exp: Path

    @cached_property
    def freshness(self) -> Freshness:
        return Freshness(self.config.settings())

    @cached_property
    def corpus(self) -> list[Utterance]:
        """The study's own speakers."""
        return [u for u in self._prepared if u.fold != PRESUMED]

    @cached_property
    def presumed(self) -> list[Utterance]:
        """Other speakers, presumed typical, who join every fit's training and nothing else."""
        presumed = [u for u in self._prepared if u.fold == PRESUMED]
        if self.config.typical.corpus and not presumed:
            raise UserError(f"{self.data}/clean lacks typical.corpus. Re-run with --stage 0.")
        return presumed

    @cached_property
    def _prepared(self) -> list[Utterance]:
        return read_corpus(self.data / "clean")

    @cached_property
    def site_folds(self) -> dict[str, int]:
        """By speaker. Empty unless the run leaves sites out besides its own folds."""
        path = self.data / "clean" / SITE_FOLDS
        table = read_table(path) if self.config.studies.sites and path.is_file() else {}
        return {speaker: int(fold) for speaker, fold in table.items()}

    @cached_property
    def ratings(self) -> Ratings:
        return read_stored_ratings(self.data / "clean", self.config.scale.name)

    @cached_property
    def targets(self) -> dict[str, dict[str, float]]:
        """By the scale's name, then by utterance id."""
        return {s.name: self.ratings.targets(s.name, self.corpus) for s in self.config.scales}

    @cached_property
    def tested_folds(self) -> list[int]:
        return sorted({u.fold for u in self.corpus} - {NEVER_TESTED})

    def fit(self, system: str, fold: int, scale: Scale) -> Fit:
        return Fit(system, fold, scale.name if self.config.scales[1:] else "")

    def site_fits(self, system: str, scale: Scale) -> list[Fit]:
        """Those that each leave a site out, besides the run's folds. None if too few are rated."""
        rated = speaker_scores(self.corpus, self.targets[scale.name])
        if len({self.site_folds.get(speaker) for speaker in rated}) < FEWEST_SITES:
            return []
        folds = sorted(set(self.site_folds.values()))
        return [replace(self.fit(system, fold, scale), by_site=True) for fold in folds]

    def scale_of(self, fit: Fit) -> Scale:
        return next(scale for scale in self.config.scales if fit.scale in ("", scale.name))

    def split(self, fit: Fit) -> tuple[list[Utterance], list[Utterance]]:
        """Training and test utterances. A fixed split's test speakers are never trained on."""
        folds = self.site_folds if fit.by_site else {u.speaker: u.fold for u in self.corpus}
        test = [u for u in self.corpus if folds[u.speaker] == fit.fold]
        train = [u for u in self.corpus if u.fold == NEVER_TESTED]
        train = train or [u for u in self.corpus if folds[u.speaker] != fit.fold]
        if fit.speakers:
            scores = speaker_scores(train, self.targets[self.scale_of(fit).name])
            seed = derive_seed(self.config.seed, "speakers", fit.fold)
            chosen = stratified_sample(scores, fit.speakers, seed)
            train = [u for u in train if u.speaker in chosen]
        return train, test

    def training_targets(self, fit: Fit) -> dict[str, dict[str, float]]:
        """By scale: the training speakers' ratings, and those assumed for `presumed`."""
        training, _ = self.split(fit)
        return {
            name: {u.id: targets[u.id] for u in training if u.id in targets}
            | assumed_ratings(self.presumed, training, targets)
            for name, targets in self.targets.items()
        }

    def state(self, fit: Fit) -> State:
        return load_file(fit.directory(self.exp) / MODEL)

    @cached_property
    def systems(self) -> list[str]:
        """The config's systems, less those that need ratings if the corpus has none."""
        asked, rated = self.config.systems, any(self.targets.values())
        if rated and (bare := [name for name, targets in self.targets.items() if not targets]):
            raise UserError(
                f"{self.data}/clean has no ratings of {bare[0]}. Re-run with --stage 0."
            )
        systems = [name for name in asked if rated or not spec_of(name).needs_ratings]
        if not systems:
            able = " ".join(n for n, spec in CATALOG.items() if not spec.needs_ratings)
            raise UserError(
                f"The corpus has no ratings, and {', '.join(asked)} cannot train without them."
                f' Add a score column, or use --systems "{able}".'
            )
        untexted = [u for u in self._prepared if not u.text]
        for name in systems:
            if untexted and spec_of(name).needs_text:
                raise UserError(
                    f"{name} needs every utterance's prompt, but {len(untexted)} have none, such as"
                    f" {untexted[0].name}. Fill in the text, or leave {name} out of --systems."
                )
        return systems

    @cached_property
    def fits(self) -> list[Fit]:
        """Those whose predictions stage 5 reads: each system in each fold, and their variants."""
        return [fit for scale in self.config.scales for fit in self._fits_on(scale)]

    def _fits_on(self, scale: Scale) -> list[Fit]:
        config, targets, folds = self.config, self.targets[scale.name], self.tested_folds
        plain = [self.fit(name, fold, scale) for name in self.systems for fold in folds]
        fits = plain + [replace(fit, seed=seed) for seed in config.seeds[1:] for fit in plain]
        if not targets:
            return fits
        fewest = min(len(speaker_scores(self.split(f)[0], targets)) for f in plain[: len(folds)])
        if not fewest:
            raise UserError(f"A fold has no training speaker rated on {scale.name}. Rate more.")
        sizes = [size for size in config.studies.speaker_counts if size < fewest]
        for fit in plain:
            if fit.system in config.studies.speaker_count_systems:
                fits += [replace(fit, speakers=size) for size in sizes]
            if fit.system in config.studies.copies_systems and config.augment.enabled:
                fits.append(replace(fit, copies=False))
        for name in self.systems:  # stage 7 does so for a costly system, if it packs one
            if all(spec_of(p).cheap or spec_of(p).stacked for p in parts_of(name, config)):
                fits += self.site_fits(name, scale)
        return fits

    def in_phases(self, fits: list[Fit]) -> list[list[Fit]]:
        """With all that they depend on: first plain fits, then inner folds, then the stacks."""
        everything = (each for fit in fits for each in [fit, *fit.prerequisites(self.config)])
        phases: list[list[Fit]] = [[], [], []]
        for fit in dict.fromkeys(everything):
            phases[2 if spec_of(fit.system).stacked else int(fit.inner)].append(fit)
        return phases

    def stamp(self, fit: Fit) -> Stamp:
        config, spec, inputs = self.config, spec_of(fit.system), self._inputs(fit)
        keys, sources = [*spec.settings, "seed", "scale", "front_end"], spec.sources(config)
        if fit.inner:
            keys.append("fusion.inner_folds")
        if fit.hears_test_noise(config):
            keys += ["studies.test_noise", "studies.test_snr_db"]
            sources = [*sources, config.studies.test_noise]
        output, settings = Output(fit.directory(self.exp)), config.settings(*keys)
        stamp = output.stamp(
            7 if fit.fold == REFIT else 4, settings, self.freshness, inputs, sources
        )

        _, *others = (self.freshness.require(path, stage) for path, stage in inputs.items())
        targets = self.targets[self.scale_of(fit).name]
        parts = self.ratings.part_targets(self.scale_of(fit).name)
        stamp.name_work(
            provenance.code(*_FITTING_CODE),
            os.environ.get("CUDA_VISIBLE_DEVICES") == "",
            self._speech,
            {u.id: targets.get(u.id) for u in self.split(fit)[0]},
            [list(parts.get(u.id, {}).items()) for u in self.split(fit)[0] if parts],
            self.training_targets(fit) if spec.shares_scales else None,
            [each.work or each.digest for each in others],
        )
        return stamp

    def require(self, fit: Fit) -> Stamp:
        """Its stamp, if it was made from what stage 4 would make it from now."""
        directory = fit.directory(self.exp)
        stamp = self.freshness.require(directory / STAMP, 4)
        wanted = Output(directory).stamp(4, {}, self.freshness, self._inputs(fit))
        if stamp.inputs != wanted.inputs or (
            fit.hears_test_noise(self.config) and "studies.test_noise" not in stamp.settings
        ):
            raise UserError(
                f"{directory} was made from other inputs than the config now names."
                " Re-run with --stage 4."
            )
        return stamp

    def _inputs(self, fit: Fit) -> dict[Path, int]:
        inputs = {self.data / "clean" / STAMP: 0}
        inputs |= {
            self.data / kind / STAMP: 3 for kind in spec_of(fit.system).features(self.config)
        }
        stage = 7 if fit.fold == REFIT else 4
        return inputs | {
            f.directory(self.exp) / STAMP: stage for f in fit.prerequisites(self.config)
        }

    @cached_property
    def _speech(self) -> str:
        audio = self.freshness.require(self.data / "clean" / STAMP, 0).contents("wav")
        speech = [repr(replace(u, audio=Path())) for u in [*self.corpus, *self.presumed]]
        return digest_of(audio, speech)
