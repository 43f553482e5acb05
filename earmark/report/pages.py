"""The files that people read, written into a folder from the results."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from earmark.evaluate.evidence import Evidence
from earmark.evaluate.results import Results
from earmark.report import accuracy_plots, attention_plots
from earmark.report.attention import Attention
from earmark.report.canvas import house_style, save
from earmark.report.description import describe
from earmark.report.document import Paragraph, Plot, Section, as_html
from earmark.report.speakers import KEY, Speaker, tested_speakers, write_key
from earmark.store.atomic import write_text

REPORT = "report.html"


def write_report(
    folder: Path,
    evidence: Evidence,
    by_scale: dict[str, Results],
    attentions: Sequence[Attention] = (),
) -> list[str]:
    """Write report.html, its key and figures/, and return the figures' names.

    The first of `attentions` is drawn over time, and the first that weighs pairs as a map.
    """
    speakers, simulated = tested_speakers(evidence), any(u.simulated for u in evidence.speech)
    rated = [results for results in by_scale.values() if results.systems]

    def figures() -> Iterator[tuple[str, Figure]]:
        yield from accuracy_plots.figures(rated, speakers) if rated else ()
        if attentions:
            yield from _attention_figures(attentions, speakers[attentions[0].scale.name])

    with house_style():
        images = {
            name: save(figure, folder / "figures" / name, simulated=simulated)
            for name, figure in figures()
        }
    section = _attention_section(attentions, images, len(by_scale) > 1) if attentions else None
    write_text(folder / REPORT, as_html(describe(by_scale, speakers, section), images))
    write_key(folder / KEY, speakers)
    return list(images)


def _attention_figures(
    attentions: Sequence[Attention], speakers: list[Speaker]
) -> Iterator[tuple[str, Figure]]:
    first = attentions[0]
    if examples := first.examples(speakers):
        yield "attention", attention_plots.over_time(examples)
    if bands := first.by_phone_class(speakers):
        yield "phone_classes", attention_plots.by_phone_class(bands, first.scale.name)
    if examples and (paired := [each for each in attentions if each.pairs]):
        yield "self_attention", attention_plots.maps(paired[0].examples(speakers))


def _attention_section(
    attentions: Sequence[Attention], images: dict[str, str], several_scales: bool
) -> Section:
    first = attentions[0]
    sentences = [
        "Each speaker is heard by the model of the fold that held them out. Weights are multiplied"
        " by the number of frames, so that 1 is uniform.",
        first.pairs and "A frame’s attention is the mean of what all frames pay to it.",
        "Attention shows what a network weighs, and does not prove what it uses.",
        "phone_classes" not in images
        and "No short utterance was aligned to known phones, so there is no figure by phone class.",
    ]
    examples = (
        "The best-rated speaker (a control, if there are any) and the worst-rated one. They were"
        " chosen by their ratings, not by the predictions."
    )
    classes = (
        "The mean over speakers, with its standard error. Phone boundaries come from stage 1, and"
        " are least sure in severe speech."
    )
    rows = "Each row shows how one frame spreads its attention over the utterance."
    paired = next((each.name for each in attentions if each.pairs), "")
    return Section(
        "attention",
        f"Where does {first.name} listen{f' for {first.scale.name}' * several_scales}?",
        [
            Paragraph(" ".join(each for each in sentences if each)),
            Plot("attention", "Waveform, spectrogram and attention", examples),
            Plot("phone_classes", "Attention by phone class and severity", classes),
            Plot("self_attention", f"Self-attention maps of {paired}", rows),
        ],
    )
