"""Stage 4's list of jobs. It outlives an interruption, so that finished fits are not run again."""

import json
from dataclasses import asdict
from pathlib import Path

from earmark.config import Config
from earmark.corpus.datadir import read_corpus
from earmark.errors import UserError
from earmark.experiment.fits import Fit, in_phases, planned_fits
from earmark.store.atomic import write_json
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP, Freshness
from earmark.systems.catalog import feature_kinds
from earmark.wording import count


class Queue:
    def __init__(self, exp: Path, name: str) -> None:
        self.exp = exp
        self.path = exp / f".{name}.queue.json"

    def open(self, config: Config, data: Path, fits: list[Fit]) -> None:
        """A stage that is asked for runs: of earlier results, only an interrupted run's stand."""
        freshness = Freshness(config.settings())
        phases = in_phases(fits, config)
        for fit in phases[0]:
            fit.stamp(config, freshness, data, self.exp)  # refuses stale inputs before any loss
        interrupted = self.read()["started"] if self.path.exists() else []
        everything = [fit for phase in phases for fit in phase]
        for fit in everything:
            if fit.label() not in interrupted:
                Output(fit.directory(self.exp)).remove()
        started = [fit.label() for fit in everything]
        write_json(
            self.path, {"started": started, "phases": [list(map(asdict, p)) for p in phases]}
        )

    def start_phase(self, config: Config, data: Path, phase: int) -> int:
        """Get the phase's drafts ready, and return how many jobs it needs."""
        queue, freshness = self.read(), Freshness(config.settings())
        queue["jobs"] = []
        for fields in queue["phases"][phase - 1]:
            fit = Fit(**fields)
            output = Output(fit.directory(self.exp))
            stamp = fit.stamp(config, freshness, data, self.exp)
            try:
                if freshness.require(output.stamp_path, stamp.stage).digest == stamp.digest:
                    continue
            except UserError:
                pass
            output.begin(stamp, resume=True)
            queue["jobs"].append(fields)
        write_json(self.path, queue)
        return len(queue["jobs"])

    def job(self, number: int) -> Fit:
        return Fit(**self.read()["jobs"][number - 1])

    def read(self) -> dict[str, list]:
        return json.loads(self.path.read_bytes())


def print_feature_kinds(config: Config) -> None:
    """What stage 3 must make for this run's systems."""
    print(*feature_kinds(config))


def open_training(config: Config, data: Path, exp: Path) -> None:
    Freshness(config.settings()).require(data / "clean" / STAMP, 0)
    fits = planned_fits(config, read_corpus(data / "clean"))
    systems = {fit.system for fit in fits}
    if skipped := [name for name in config.systems if name not in systems]:
        print(f"The corpus has no ratings, so these are left out: {' '.join(skipped)}")
    Queue(exp, "train").open(config, data, fits)

    # Nothing that came from the old models may pass for a result of the new ones.
    wanted = {fit.directory(exp) for phase in in_phases(fits, config) for fit in phase}
    for system in systems:
        Output(exp / system).remove()
        for stamp in list((exp / system).glob(f"fold*/{STAMP}")):
            if stamp.parent not in wanted:
                Output(stamp.parent).remove()


def start_phase(config: Config, name: str, phase: int, data: Path, exp: Path) -> None:
    """Print how many jobs to run."""
    print(Queue(exp, name).start_phase(config, data, phase))


def close(name: str, exp: Path) -> None:
    queue = Queue(exp, name)
    models = len(queue.read()["started"])
    queue.path.unlink()
    print(f"{exp}: {count(models, 'fit')} finished")
