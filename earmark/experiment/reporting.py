"""Stage 6: one page that works offline, and each of its figures as files."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from earmark.config import Config, Scale
from earmark.corpus.ctm import Token, read_ctm
from earmark.corpus.utterance import Utterance
from earmark.evaluate.privacy import Names
from earmark.evaluate.results import read_results
from earmark.experiment.finished import Experiment
from earmark.experiment.needs import needs_copies
from earmark.experiment.scoring import RESULTS_STAMP, gather
from earmark.report.attention import Attention
from earmark.report.pages import REPORT, write_report
from earmark.report.speakers import KEY
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP
from earmark.systems.catalog import CATALOG, make_system
from earmark.systems.dataset import Dataset, Source
from earmark.wording import count

if TYPE_CHECKING:
    from earmark.systems.neural import NetworkSystem

REPORT_STAMP = "report.stamp.json"


def report(config: Config, data: Path, exp: Path) -> None:
    experiment, output = Experiment(config, data, exp), Output(exp, REPORT_STAMP)
    attending = [n for n, spec in CATALOG.items() if spec.attention and n in experiment.systems]
    aligned = attending and (experiment.alignment or needs_copies(config))
    inputs = ({exp / "ali" / STAMP: 1} if aligned else {}) | {exp / RESULTS_STAMP: 5}
    draft = output.begin(output.stamp(6, {}, experiment.freshness, inputs))

    by_scale = read_results(exp)
    phones = read_ctm(exp / "ali" / "phones.ctm") if aligned else {}
    rated = [scale for scale in config.scales if by_scale[scale.name].systems]
    attentions = [
        attention_of(experiment, n, scale, phones) for scale in rated[:1] for n in attending
    ]
    figures = write_report(draft, gather(experiment), by_scale, attentions)
    output.commit()
    beside = f", with {count(len(figures), 'figure')} also in {exp}/figures" if figures else ""
    print(f"{exp}/{REPORT}: open it in a browser{beside}")
    print(f"It numbers the speakers. {exp}/{KEY} says who they are, so do not pass that on.")


def attention_of(
    experiment: Experiment, name: str, scale: Scale, phones: dict[str, list[Token]]
) -> Attention:
    """Each utterance is heard by the model of the fold that held it out."""
    config = experiment.config.on(scale)
    data = Dataset([], Source(config))

    @lru_cache(maxsize=1)
    def system_of(fold: int) -> "NetworkSystem":
        system = make_system(name, config)
        system.state = experiment.state(experiment.fit(name, fold, scale))
        return cast("NetworkSystem", system)

    def listen(utterance: Utterance) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        starts, weights = system_of(utterance.fold).attention(data, utterance)
        return data.source.recorded(utterance), starts, weights

    pairs = CATALOG[name].attention == "pairs"
    return Attention(name, scale, pairs, listen, phones, Names(experiment.corpus))
