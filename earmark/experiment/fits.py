"""Which models an experiment fits, on which speakers, and where each is kept."""

from dataclasses import dataclass, replace
from pathlib import Path

from earmark.config import Config
from earmark.corpus.utterance import NEVER_TESTED, Utterance, speaker_scores
from earmark.errors import UserError
from earmark.jobs.seeds import derive_seed
from earmark.ratings.folds import stratified_sample
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP, Freshness, Stamp
from earmark.systems.catalog import members_of, spec_of

MODEL = "model.safetensors"
REFIT = -1  # in place of a fold: fitted on all training speakers, for packing


@dataclass(frozen=True)
class Fit:
    """One job of stage 4 or 7."""

    system: str
    fold: int
    inner: bool = False  # cross-validates within the fold's training speakers, for a stack
    speakers: int = 0  # if not 0, trains on only so many speakers
    copies: bool = True

    @property
    def variant(self) -> str:
        return f"speakers{self.speakers}" if self.speakers else "" if self.copies else "no_copies"

    def directory(self, exp: Path) -> Path:
        fold = "refit" if self.fold == REFIT else f"fold{self.fold}"
        return exp / self.system / self.variant / ("inner" if self.inner else "") / fold

    def label(self) -> str:
        return " ".join(self.directory(Path()).parts)

    def split(
        self, utterances: list[Utterance], seed: int
    ) -> tuple[list[Utterance], list[Utterance]]:
        """Training and test utterances. A fixed split's test speakers are never trained on."""
        test = [u for u in utterances if u.fold == self.fold]
        train = [u for u in utterances if u.fold == NEVER_TESTED]
        train = train or [u for u in utterances if u.fold != self.fold]
        if self.speakers:
            seed = derive_seed(seed, "speakers", self.fold)
            chosen = stratified_sample(speaker_scores(train), self.speakers, seed)
            train = [u for u in train if u.speaker in chosen]
        return train, test

    def prerequisites(self, config: Config) -> list["Fit"]:
        members = members_of(self.system, config)
        return [replace(self, system=m, inner=inner) for m in members for inner in (False, True)]

    def hears_test_noise(self, config: Config) -> bool:
        studied = config.studies.test_noise and self.system in config.studies.copies_systems
        return bool(studied) and not (self.inner or self.speakers or self.fold == REFIT)

    def stamp(self, config: Config, freshness: Freshness, data: Path, exp: Path) -> Stamp:
        spec, stage = spec_of(self.system), 7 if self.fold == REFIT else 4
        inputs = {data / "clean" / STAMP: 0}
        inputs |= {data / kind / STAMP: 3 for kind in spec.features(config)}
        inputs |= {fit.directory(exp) / STAMP: stage for fit in self.prerequisites(config)}
        keys, sources = [*spec.settings, "seed", "scale"], spec.sources(config)
        if self.inner:
            keys.append("fusion.inner_folds")
        if self.hears_test_noise(config):
            keys += ["studies.test_noise", "studies.test_snr_db"]
            sources = [*sources, config.studies.test_noise]
        output = Output(self.directory(exp))
        return output.stamp(stage, config.settings(*keys), freshness, inputs, sources)

    def require(self, config: Config, freshness: Freshness, data: Path, exp: Path) -> Stamp:
        """Its stamp, if it is what stage 4 would make now."""
        stamp = freshness.require(self.directory(exp) / STAMP, 4)
        wanted = self.stamp(config, freshness, data, exp)
        if stamp.inputs != wanted.inputs or (
            self.hears_test_noise(config) and "studies.test_noise" not in stamp.settings
        ):
            raise UserError(
                f"{self.directory(exp)} was made from other inputs than the config now names."
                " Re-run with --stage 4."
            )
        return stamp


def tested_folds(utterances: list[Utterance]) -> list[int]:
    return sorted({u.fold for u in utterances} - {NEVER_TESTED})


def runnable_systems(config: Config, utterances: list[Utterance]) -> list[str]:
    """The config's systems, less those that need ratings if the corpus has none."""
    rated = any(u.ratings for u in utterances)
    systems = [name for name in config.systems if rated or not spec_of(name).needs_ratings]
    if not systems:
        raise UserError(
            f"The corpus has no ratings, and {', '.join(config.systems)} cannot train without"
            ' them. Add a score column, or use --systems "gop nasality wagner_fischer".'
        )
    untexted = [u for u in utterances if not u.text]
    for name in systems:
        if untexted and spec_of(name).needs_text:
            raise UserError(
                f"{name} needs every utterance's prompt, but {len(untexted)} have none, such as"
                f" {untexted[0].name}. Fill in the text, or leave {name} out of --systems."
            )
    return systems


def planned_fits(config: Config, utterances: list[Utterance]) -> list[Fit]:
    """The fits whose predictions stage 5 reads: each system in each fold, and the studies."""
    systems, folds = runnable_systems(config, utterances), tested_folds(utterances)
    fits = [Fit(name, fold) for name in systems for fold in folds]
    if not any(u.ratings for u in utterances):
        return fits
    studies = config.studies
    fewest = min(len(speaker_scores(fit.split(utterances, 0)[0])) for fit in fits[: len(folds)])
    sizes = [size for size in studies.speaker_counts if size < fewest]
    for fit in list(fits):
        if fit.system in studies.speaker_count_systems:
            fits += [replace(fit, speakers=size) for size in sizes]
        if fit.system in studies.copies_systems and config.augment.enabled:
            fits.append(replace(fit, copies=False))
    return fits


def in_phases(fits: list[Fit], config: Config) -> list[list[Fit]]:
    """With all that they depend on: first plain fits, then inner folds, then the stacks."""
    everything = dict.fromkeys(each for fit in fits for each in [fit, *fit.prerequisites(config)])
    phases: list[list[Fit]] = [[], [], []]
    for fit in everything:
        phases[2 if spec_of(fit.system).stacked else int(fit.inner)].append(fit)
    return phases
