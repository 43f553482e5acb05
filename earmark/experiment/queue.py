"""The list of jobs of stage 4 or 7. A fit whose inputs have not changed is not in it."""

import json
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

from earmark.config import Config
from earmark.experiment.fits import Design, Fit
from earmark.store.atomic import write_json
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP
from earmark.systems.catalog import spec_of
from earmark.wording import count


class Queue:
    def __init__(self, exp: Path, name: str) -> None:
        self.path = exp / f".{name}.queue.json"

    def open(self, design: Design, fits: list[Fit]) -> None:
        phases = design.in_phases(fits)
        for fit in phases[0]:
            design.stamp(fit)  # refuses stale inputs before any loss
        write_json(self.path, {"phases": [list(map(asdict, p)) for p in phases], "reused": 0})

    def start_phase(self, design: Design, phase: int) -> int:
        """Get the phase's drafts ready, and return how many jobs it needs."""
        queue, jobs = self.read(), defaultdict(list)
        for fields in queue["phases"][phase - 1]:
            fit = Fit(**fields)
            output, stamp = Output(fit.directory(design.exp)), design.stamp(fit)
            if output.reuse(stamp):
                queue["reused"] += 1
            else:
                output.begin(stamp, resume=True)
                jobs[replace(fit, scale="")].append(fields)  # its scales share much of their work
        write_json(self.path, queue | {"jobs": list(jobs.values())})
        return len(jobs)

    def job(self, number: int) -> list[Fit]:
        return [Fit(**fields) for fields in self.read()["jobs"][number - 1]]

    def read(self) -> dict:
        return json.loads(self.path.read_bytes())


def open_training(config: Config, data: Path, exp: Path) -> None:
    design = Design(config, data, exp)
    design.freshness.require(data / "clean" / STAMP, 0)
    if skipped := [name for name in config.systems if name not in design.systems]:
        print(f"The corpus has no ratings, so these are left out: {' '.join(skipped)}")
    for name in design.systems:
        spec_of(name).check(config, design.corpus)
    Queue(exp, "train").open(design, design.fits)

    # Nothing that came from the old models may pass for a result of the new ones.
    wanted = {fit.directory(exp) for phase in design.in_phases(design.fits) for fit in phase}
    for system in design.systems:
        Output(exp / system).remove()
        for pattern in (f"fold*/{STAMP}", f"scale_*/fold*/{STAMP}"):
            for stamp in list((exp / system).glob(pattern)):
                if stamp.parent not in wanted:
                    Output(stamp.parent).remove()


def start_phase(config: Config, name: str, phase: int, data: Path, exp: Path) -> None:
    """Print how many jobs to run."""
    print(Queue(exp, name).start_phase(Design(config, data, exp), phase))


def close(name: str, exp: Path) -> None:
    queue = Queue(exp, name)
    state = queue.read()
    queue.path.unlink()
    reused = f", of which {state['reused']:,} needed no new training" if state["reused"] else ""
    print(f"{exp}: {count(sum(map(len, state['phases'])), 'fit')} finished{reused}")
