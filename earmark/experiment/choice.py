"""Which system stage 7 packs for a scale: of the steady ones, the most accurate in a new room."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, inf
from statistics import fmean

from earmark.config import Scale
from earmark.config.base import Section
from earmark.corpus.utterance import NEVER_TESTED, by_sitting
from earmark.errors import UserError
from earmark.evaluate.results import Results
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
    moves: dict[str, float]  # of those that were tried: the `usual_move` of a speaker's score
    rooms: dict[str, float]  # of the chosen one: a held-out speaker's move in each room
    within_training: bool  # they come from folds within a fixed split's training speakers


def usual_move(rooms: dict[str, float]) -> float:
    """Telephone speech is flagged when it is scored, so it has no say."""
    return fmean(move**2 for name, move in rooms.items() if name != "telephone") ** 0.5


@dataclass
class Chooser(Experiment):
    def in_phases(self, fits: list[Fit]) -> list[list[Fit]]:
        """Less the fits that are made. To make one of stage 4's again would outdate its results."""
        made = {*self.fits, *filter(self._is_made, self.comparisons)}
        return [[fit for fit in phase if fit not in made] for phase in super().in_phases(fits)]

    @cached_property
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

    def choose(self, results: Results, scale: Scale, trial: Trial) -> Choice:
        """If none is steady, the most accurate is taken after all."""
        within_training = any(u.fold == NEVER_TESTED for u in self.corpus)
        names, errors = self.candidates, {}
        for name in names if len(names) > 1 else ():
            inner = replace(self.fit(name, self.tested_folds[0], scale), inner=True)
            if inner in self.comparisons:
                errors[name] = self._speaker_rmse(inner)
            elif results.systems and not within_training:
                errors[name] = results.systems[name]["speaker"]["rmse"].value or 0

        steadiness, moves, expected = {}, {}, dict[str, float]()
        for name in (ranked := sorted(errors, key=errors.__getitem__) or names):
            if expected and errors.get(name, inf) >= min(expected.values()):
                break
            steadiness[name] = trial.measure(scale, name)
            if steadiness[name].is_steady:
                if errors:
                    moves[name] = usual_move(trial.in_rooms(scale, name, within_training))
                expected[name] = hypot(errors.get(name, 0), moves.get(name, 0))
        name = min(expected, key=expected.__getitem__, default=ranked[0])
        before = ranked[: ranked.index(name)]
        return Choice(
            system=name,
            steadiness=steadiness[name],
            passed_over={each: steadiness[each] for each in before if each not in expected},
            errors=errors,
            moves=moves,
            rooms=trial.in_rooms(scale, name),
            within_training=within_training,
        )

    def _speaker_rmse(self, fit: Fit) -> float:
        targets = self.targets[self.scale_of(fit).name]
        scores = HeldOut.read(fit.directory(self.exp)).scores
        sittings = by_sitting(u for u in self.split(fit)[0] if u.id in targets).values()
        errors = [fmean(scores[u.id] - targets[u.id] for u in group) for group in sittings]
        return fmean(error**2 for error in errors) ** 0.5

    def _rated_speakers(self, fit: Fit) -> int:
        targets = self.targets[self.scale_of(fit).name]
        return len({u.speaker for u in self.split(fit)[0] if u.id in targets})

    def _is_made(self, fit: Fit) -> bool:
        try:
            self.require(fit)
        except UserError:
            return False
        return True
