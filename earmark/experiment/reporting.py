"""Stage 6: one page that works offline, and each of its figures as files."""

import json
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from earmark.config import Config
from earmark.corpus.ctm import read_ctm
from earmark.evaluate import findings, formatting, markdown, reduction
from earmark.evaluate.markdown import Results
from earmark.experiment.finished import Experiment
from earmark.experiment.scoring import RESULTS_STAMP
from earmark.report import accuracy_plots, attention_plots
from earmark.report.attention import ATTENDING, SELF_ATTENDING, Attention
from earmark.report.canvas import house_style, save
from earmark.report.opening import best_system, opening, system_names
from earmark.report.speakers import Speaker, tested_speakers
from earmark.store.atomic import write_text
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP
from earmark.wording import count

REPORT_STAMP = "report.stamp.json"
_LARGEST_ERRORS = 8


def report(config: Config, data: Path, exp: Path) -> None:
    experiment, output = Experiment(config, data, exp), Output(exp, REPORT_STAMP)
    inputs = {exp / "ali" / STAMP: 1, exp / RESULTS_STAMP: 5}
    draft = output.begin(output.stamp(6, {}, experiment.freshness, inputs))
    results = json.loads((exp / "results.json").read_bytes())
    speakers, simulated = tested_speakers(experiment), results["corpus"]["simulated"]
    with house_style():
        images = {
            name: save(figure, draft / "figures" / name, simulated=simulated)
            for name, figure in _figures(experiment, results, speakers)
        }
    write_text(draft / "report.html", _page(results, speakers, images))
    output.commit()
    beside = f", with {count(len(images), 'figure')} also in {exp}/figures" if images else ""
    print(f"{exp}/report.html: open it in a browser{beside}")


def _figures(
    experiment: Experiment, results: Results, speakers: list[Speaker]
) -> Iterator[tuple[str, Figure]]:
    if "systems" not in results:
        return
    best, scale = best_system(results), experiment.config.scale
    yield "systems", accuracy_plots.systems(results)
    yield "prediction", accuracy_plots.prediction(speakers, best, scale)
    agreement = results["agreement"]["systems"][best]
    yield "bland_altman", accuracy_plots.bland_altman(speakers, best, agreement)
    if "audit" in results:
        yield "audit", accuracy_plots.audit(results)
    if results["reduction"]:
        yield "items_needed", accuracy_plots.items_needed(results, best)

    if not (name := _attending(results)):
        return
    phones = read_ctm(experiment.exp / "ali" / "phones.ctm")
    attention = Attention(experiment, name, phones)
    if examples := attention.examples(speakers):
        yield "attention", attention_plots.over_time(examples)
    if bands := attention.by_phone_class(speakers):
        yield "phone_classes", attention_plots.by_phone_class(bands, scale.name)
    if examples and SELF_ATTENDING in results["systems"]:
        examples = Attention(experiment, SELF_ATTENDING, phones).examples(speakers)
        yield "self_attention", attention_plots.maps(examples)


def _attending(results: Results) -> str | None:
    return next((name for name in ATTENDING if name in results["setup"]), None)


def _page(results: Results, speakers: list[Speaker], images: dict[str, str]) -> str:
    environment = Environment(
        loader=PackageLoader("earmark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"p_value": formatting.p_value, "counted": count}
    environment.globals |= {
        "results": results,
        "images": images,
        "label": lambda name: markdown.label(results, name),
        "findings": findings,
        "reduction": reduction,
    }
    best = best_system(results) if "systems" in results else None
    if best:
        speakers = sorted(speakers, key=lambda s: -abs(s.error(best)))[:_LARGEST_ERRORS]
    return environment.get_template("page.html.jinja").render(
        opening=opening(results),
        names=system_names(results),
        best=best,
        speakers=speakers,
        attending=_attending(results),
    )
