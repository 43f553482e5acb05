"""Which system stage 7 packs for a scale: the most accurate of those that are steady."""

from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import fmean

from earmark.config import Scale
from earmark.config.base import Section
from earmark.corpus.utterance import NEVER_TESTED, by_sitting
from earmark.errors import UserError
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import Fit
from earmark.experiment.held_out import HeldOut
from earmark.experiment.steadiness import Trial
from earmark.predict.manifest import Steadiness
from earmark.systems.catalog import parts_of, spec_of


class Choice(Section):
    system: str
    steadiness: Steadiness
    passed_over: dict[str, Steadiness]  # systems that came before it, and are unsteady
    errors: dict[str, float]  # each candidate's speaker RMSE, if those were compared
    within_training: bool  # they come from folds within a fixed split's training speakers


@dataclass
class Chooser(Experiment):
    def in_phases(self, fits: list[Fit]) -> list[list[Fit]]:
        """Less the fits that are made. To make one of stage 4's again would outdate its results."""
        made = {*self.fits, *filter(self._is_made, self.comparisons)}
        return [[fit for fit in phase if fit not in made] for phase in super().in_phases(fits)]

    @property
    def comparisons(self) -> list[Fit]:
        """With a fixed split, the inner folds that choose in place of the test speakers."""
        names, scales = self.candidates, self.config.scales
        if len(names) < 2 or all(u.fold != NEVER_TESTED for u in self.corpus):
            return []
        parts = dict.fromkeys(part for name in names for part in parts_of(name, self.config))
        fits = (self.fit(p, self.tested_folds[0], s) for s in scales for p in parts)
        return [replace(fit, inner=True) for fit in fits if self._rated_speakers(fit) > 1]

    @property
    def candidates(self) -> list[str]:
        config, named = self.config, self.config.pack.system
        if named and named not in self.systems:
            raise UserError(
                f"pack.system is {named}, which has no held-out errors to set its intervals by."
                " Add it to --systems, and re-run with --stage 3."
            )
        obstacles = {
            name: [why for p in parts_of(name, config) if (why := spec_of(p).unpackable(config))]
            for name in ([named] if named else self.systems)
        }
        if all(obstacles.values()):
            name, (why, *_) = obstacles.popitem()
            raise UserError(
                f"{name} cannot score new speech, since {why}. Pack another system, or stop with"
                " --stop-stage 6."
            )
        return [name for name, found in obstacles.items() if not found]

    def choose(self, scale: Scale, trial: Trial) -> Choice:
        """If none is steady, the most accurate is taken after all."""
        within_training = any(u.fold == NEVER_TESTED for u in self.corpus)
        names, errors = self.candidates, {}
        for name in names if len(names) > 1 else ():
            fit = replace(self.fit(name, self.tested_folds[0], scale), inner=True)
            if not within_training:
                errors[name] = self._rmse(scale, self.pooled(scale.name, name))
            elif fit in self.comparisons:
                errors[name] = self._rmse(scale, HeldOut.read(fit.directory(self.exp)))
        errors = {name: error for name, error in errors.items() if error is not None}

        tried = {}
        for name in sorted(errors, key=errors.__getitem__) or names:
            tried[name] = trial.measure(scale, name)
            if tried[name].is_steady:
                steadiness = tried.pop(name)
                break
        else:
            (name, steadiness), tried = next(iter(tried.items())), {}
        return Choice(
            system=name,
            steadiness=steadiness,
            passed_over=tried,
            errors=errors,
            within_training=within_training,
        )

    def _rmse(self, scale: Scale, held_out: HeldOut) -> float | None:
        """Over sittings, in which each speaker weighs 1. None without ratings."""
        targets, squares = self.targets[scale.name], defaultdict(list)
        heard = (u for u in self.corpus if u.id in targets and u.id in held_out.scores)
        for (speaker, _), group in by_sitting(heard).items():
            squares[speaker].append(
                fmean(held_out.scores[u.id] - targets[u.id] for u in group) ** 2
            )
        return fmean(map(fmean, squares.values())) ** 0.5 if squares else None

    def _rated_speakers(self, fit: Fit) -> int:
        targets = self.targets[self.scale_of(fit).name]
        return len({u.speaker for u in self.split(fit)[0] if u.id in targets})

    def _is_made(self, fit: Fit) -> bool:
        try:
            self.require(fit)
        except UserError:
            return False
        return True
