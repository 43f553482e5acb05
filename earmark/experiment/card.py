"""The model card. Like the model, it names no speaker and no path."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from earmark.config import Config, Scale
from earmark.corpus.utterance import Utterance, speaker_scores
from earmark.evaluate.findings import findings
from earmark.evaluate.formatting import ABSENT, figure, literal, table
from earmark.evaluate.markdown import label
from earmark.predict.intervals import NEGLIGIBLE, Intervals, Margin
from earmark.predict.manifest import Manifest
from earmark.predict.settings import hub_models
from earmark.systems.catalog import parts_of
from earmark.wording import count

_LIMITS = """\
- **It is not a medical device.** It has had no clinical validation. Do not base a diagnosis or a \
treatment on it.
- It has been tested only on speakers from its own corpus. Another language, age group, disorder, \
prompt list, microphone or room may shift its scores, and the intervals do not allow for that.
- It learns whatever went with the ratings in that corpus, which may include how it was recorded.
- An interval is meant to hold for nine speakers in ten, not equally at every severity. It is not \
a bound on the change between two visits.
- The intervals come from the folds' models. This one was fitted afterwards, so it has no held-out \
result of its own."""
_STEPS = """
- `wagner_fischer` labels whole phones, so another gain or file format can move one recording's \
score by a large step. Use a speaker's score from many items."""


@dataclass(frozen=True)
class Card:
    manifest: Manifest
    config: Config
    results: dict[str, Any]  # results.json
    training: list[Utterance]
    rivals: int  # other systems that it was chosen over, by their held-out errors
    stored_vectors: int

    def text(self) -> str:
        parts = [f"# Model card: {self.manifest.system}"]
        parts += [f"**{caution}**" for caution in self.manifest.cautions()]
        for section in (self._use, self._data, self._results, self._intervals, self._contents):
            parts += section()
        versions = ", ".join(f"{name} {v}" for name, v in self.results["run"]["versions"].items())
        moves_in_steps = "wagner_fischer" in parts_of(self.manifest.system, self.config)
        limits = _LIMITS + _STEPS if moves_in_steps else _LIMITS
        return "\n\n".join([*parts, "## Limits", limits, f"Made with {versions}."]) + "\n"

    def _use(self) -> Iterator[str]:
        scale = self.config.scale
        yield "## Intended use"
        yield (
            f"For research: it estimates listeners' ratings of {literal(scale.name)}"
            f" ({scale.low:g} to {scale.high:g}, {'higher' if scale.higher_is_better else 'lower'}"
            " is better), for speech like that described below."
        )
        yield "    earmark score THIS_FOLDER recording.wav"

    def _data(self) -> Iterator[str]:
        training, usual = self.training, self.manifest.usual
        ratings = speaker_scores(training).values()
        controls = len({u.speaker for u in training if u.is_control})
        noun = "simulated utterance" if self.manifest.simulated else "utterance"
        yield "## Training data"
        yield (
            f"{count(len(training), noun)} ({sum(u.duration for u in training) / 3600:.2f} h) from"
            f" {count(len({u.speaker for u in training}), 'speaker')}, with {controls} marked as"
            f" controls and {len(ratings)} rated. The language is {literal(self.config.language)}."
            + (
                f" Speakers' ratings run from {min(ratings):.1f} to {max(ratings):.1f}."
                if ratings
                else ""
            )
        )
        yield (
            f"Nearly all recordings hold {usual.shortest_s:.1f} to {usual.longest_s:.1f} s of"
            f" speech, at least {usual.lowest_snr_db:.0f} dB above the background, and"
            f" {usual.narrow_band_share:.0%} are narrow-band. Unlike audio is flagged."
        )

    def _results(self) -> Iterator[str]:
        results, name = self.results, self.manifest.system
        yield "## Held-out results"
        if "systems" not in results:
            yield "There are none, since no test utterance had a rating."
            return
        rows = [
            [label(results, each), figure(levels.get("utterance", {}).get("pearson"))]
            + [figure(levels["speaker"].get(m)) for m in ("pearson", "spearman", "mae", "rmse")]
            for each, levels in results["systems"].items()
            if each == name or results["setup"].get(each, {}).get("probe")
        ]
        folds = results["corpus"]["folds"]
        yield (
            f"For {count(results['speakers'], 'held-out speaker')}, from"
            f" {f'{folds} speaker folds' if folds else 'a fixed split'}, with 95% intervals."
        )
        header = ["system", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"]
        yield table(header, rows)
        if audit := results.get("audit"):
            yield from findings(audit, literal)
        if self.rivals:
            yield (
                f"It was chosen on these results, as the lowest speaker RMSE of {self.rivals + 1}"
                " systems. The results and the intervals are therefore somewhat optimistic."
            )
        elif self.config.pack.system:
            yield (
                "It was named in the config, not chosen on these results by earmark. If it was"
                " named after seeing them, they are somewhat optimistic."
            )
        else:
            yield "It was the only candidate, so it was not chosen on these results."

    def _intervals(self) -> Iterator[str]:
        if self.manifest.intervals.enough_items:
            yield "## Intervals"
            yield describe_intervals(self.manifest.intervals, self.config.scale)

    def _contents(self) -> Iterator[str]:
        yield "## What this folder holds"
        yield "Arrays as safetensors, and settings as JSON. It has no audio and no speaker's name."
        if self.stored_vectors:
            yield (
                f"**Training vectors are stored:** {self.stored_vectors:,}, each a summary of one"
                " training utterance's sound and prompt. Someone who has another recording of a"
                " speaker may be able to tell that they took part. Share it as you would the data."
            )
        else:
            yield "No training vectors are stored, only parameters fitted to all speakers together."
        if self.config.lexicon and "lexicon" in self.manifest.config:
            yield "It includes the study's own lexicon."
        if self.manifest.bundled.keys() - {"lexicon"}:
            yield "It includes a copy of a pretrained model, whose own licence applies."
        for name in hub_models(self.manifest):
            yield f"It needs {literal(name)} from Hugging Face, which is downloaded on first use."


def describe_intervals(intervals: Intervals, scale: Scale) -> str:
    def row(title: str, margin: Margin) -> list[str]:
        shares = (margin.coverage, margin.worst_third_coverage)
        coverages = [ABSENT if share is None else f"{share:.1%}" for share in shares]
        return [title, *(f"±{margin.at(score):.2f}" for score in shown), *coverages]

    *fewer, full = intervals.by_items
    shown = [scale.low + share * (scale.high - scale.low) for share in (0.25, 0.5, 0.75)]
    enough = intervals.enough_items
    rows = [row("a recording", intervals.recording)]
    rows += [
        row(f"a speaker, from {count(margin.items, 'item')}", margin)
        for margin in fewer
        if margin.items in (1, 2, 4, 8, 16, enough)
    ]
    rows.append(row(f"a speaker, from all items (up to {full.items})", full))
    header = ["score of", *(f"at {s:g}" for s in shown), "coverage", "in the worst-rated third"]
    return "\n\n".join(
        [
            f"90% intervals from the errors on {count(intervals.speakers, 'held-out speaker')}."
            " Their width depends on the score. For coverage, each speaker is judged by intervals"
            " set without them.",
            table(header, rows),
            f"From {count(enough or 0, 'item')} on, the interval is within {NEGLIGIBLE:.0%} of its"
            " narrowest.",
        ]
    )
