"""The model card. Like the model, it names no speaker and no path."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from earmark.config import Config
from earmark.corpus.twins import MARK_BYTES
from earmark.corpus.utterance import Utterance
from earmark.evaluate.formatting import ABSENT, figure, literal, table
from earmark.evaluate.results import YARDSTICKS, Results
from earmark.experiment.choice import Choice
from earmark.experiment.presumed import describe_presumed
from earmark.predict.intervals import NEGLIGIBLE, Margin
from earmark.predict.manifest import STEADY, Manifest, ScaleModel, Steadiness, direction
from earmark.predict.settings import hub_models
from earmark.ratings.table import Targets, speaker_scores
from earmark.wording import count

_LIMITS = """\
- **It is not a medical device.** It has had no clinical validation. Do not base a diagnosis or a \
treatment on it.
- It has been tested only on speakers from its own corpus. Another language, age group, disorder \
or prompt list may shift its scores, as may a worse room than those above.
- It learns whatever went with the ratings in that corpus, which may include how it was recorded.
- An interval is meant to hold for nine speakers in ten, not equally at every severity. It is not \
a bound on the change between two visits.
- The intervals come from the folds' models. This one was fitted afterwards, so it has no held-out \
result of its own."""


@dataclass(frozen=True)
class Card:
    manifest: Manifest
    config: Config
    results: Mapping[str, Results]  # by the scale's name
    choices: list[Choice]  # for each scale
    training: list[Utterance]
    targets: Mapping[str, Targets]  # by the scale's name
    presumed: list[Utterance]

    def text(self) -> str:
        models = self.manifest.scales
        parts = [f"# Model card: {', '.join(dict.fromkeys(model.system for model in models))}"]
        parts += [f"**{literal(caution)}**" for caution in self.manifest.cautions()]
        parts += [*self._use(), *self._data()]
        for model, choice in zip(models, self.choices, strict=True):
            of = f": {literal(model.scale.name)}" if models[1:] else ""
            parts += [f"## Held-out results{of}", *self._results(model)]
            parts += [f"## Choice and steadiness{of}", " ".join(self._choice(choice))]
            if model.intervals.narrowest_from:
                parts += [f"## Intervals{of}", describe_intervals(model)]
        parts += [*self._contents(), "## Limits", _LIMITS]
        run = self.results[models[0].scale.name].run
        versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
        return "\n\n".join([*parts, f"Made with {versions}."]) + "\n"

    def _use(self) -> Iterator[str]:
        def aim(model: ScaleModel) -> str:
            scale = model.scale
            if not model.calibrated:
                return f"a measure in {model.system}'s own units ({direction(scale)})"
            return (
                f"listeners' ratings of {literal(scale.name)}"
                f" ({scale.low:g} to {scale.high:g}, {direction(scale)})"
            )

        aims = "; ".join(map(aim, self.manifest.scales))
        yield "## Intended use"
        yield f"For research, on speech like that described below. It estimates {aims}."
        yield "    earmark score THIS_FOLDER recording.wav"

    def _data(self) -> Iterator[str]:
        training, usual = self.training, self.manifest.usual
        controls = len({u.speaker for u in training if u.is_control})
        noun = "simulated utterance" if self.manifest.simulated else "utterance"
        sentences = [
            f"{count(len(training), noun)} ({sum(u.duration for u in training) / 3600:.2f} h) from"
            f" {count(len({u.speaker for u in training}), 'speaker')}, with {controls} marked as"
            f" controls. The language is {literal(self.config.language)}."
        ]
        for name, targets in self.targets.items():
            if ratings := speaker_scores(training, targets).values():
                sentences.append(
                    f"Ratings of {literal(name)}, for {count(len(ratings), 'speaker')}, run from"
                    f" {min(ratings):.1f} to {max(ratings):.1f}."
                )
        yield "## Training data"
        yield from filter(None, [literal(self.config.pack.credit)])
        yield " ".join(sentences)
        yield from describe_presumed(self.presumed)
        yield (
            f"Nearly all recordings hold {usual.shortest_s:.1f} to {usual.longest_s:.1f} s of"
            f" speech, at least {usual.lowest_snr_db:.0f} dB above the background, and"
            f" {usual.narrow_band_share:.0%} are narrow-band. Unlike audio is flagged."
        )

    def _results(self, model: ScaleModel) -> Iterator[str]:
        results = self.results[model.scale.name]
        if not results.systems:
            yield "There are none, since no test utterance had a rating."
            return
        rows = [
            [results.label(name), figure(levels.get("utterance", {}).get("pearson"))]
            + [figure(levels["speaker"].get(m)) for m in ("pearson", "spearman", "mae", "rmse")]
            for name, levels in results.systems.items()
            if name in (model.system, *YARDSTICKS)
        ]
        folds = results.corpus.folds
        kind = "folds by site" if self.config.folds == "site" else "speaker folds"
        yield (
            f"For {count(results.speakers, 'held-out speaker')}, from"
            f" {f'{folds} {kind}' if folds else 'a fixed split'}, with 95% intervals."
        )
        header = ["system", "utterance r", "speaker r", "speaker ρ", "speaker MAE", "speaker RMSE"]
        yield table(header, rows)
        if results.audit:
            yield from map(literal, results.audit.findings)

    def _choice(self, choice: Choice) -> Iterator[str]:
        yield from describe_choice(choice, self.config)
        if self.config.pack.system:
            yield "If it was named after seeing the results above, they are somewhat optimistic."
        elif choice.errors and not choice.within_training:
            yield (
                "It was chosen on these results, so they and the intervals are somewhat optimistic."
            )
        else:
            yield "The results above had no part in the choice."

    def _contents(self) -> Iterator[str]:
        yield "## What this folder holds"
        yield (
            "Arrays as safetensors, and settings as JSON. It has no speaker's audio or name. Its"
            " one sound is synthetic: a probe, whose scores are checked whenever it is loaded."
        )
        yield "No training vectors are stored: its parameters are fitted to all speakers."
        if self.config.pack.marks:
            yield (
                f"It keeps a {MARK_BYTES}-byte mark of each training recording, so that"
                " `earmark evaluate` can tell when it is given one. No sound can be made from a"
                " mark, and another take by the same speaker does not match it. Someone who has the"
                " very recording can tell that it was trained on."
            )
        else:
            yield (
                "It keeps no mark of its training recordings, so `earmark evaluate` cannot tell"
                " when it is given one. Do not judge it on the corpus that it learnt from."
            )
        if prompts := self.manifest.prompts:
            yield (
                f"It keeps the {count(len(prompts), 'prompt')} that its training speakers shared,"
                " to cut a whole sitting by. Cutting needs a Whisper, which is downloaded on first"
                " use."
            )
        if self.config.lexicon and "lexicon" in self.manifest.config:
            yield "It includes the study's own lexicon."
        if self.manifest.bundled.keys() - {"lexicon"}:
            yield "It includes a copy of a pretrained model, whose own licence applies."
        for name in hub_models(self.manifest):
            yield f"It needs {literal(name)} from Hugging Face, which is downloaded on first use."


def describe_choice(choice: Choice, config: Config) -> Iterator[str]:
    def moved(found: Steadiness) -> str:
        return (
            f"in {count(found.recordings, 'recording')}, another gain or MP3 moved a score by up"
            f" to {found.largest_move:.1%} of the scale"
        )

    if config.pack.system:
        yield "It is named as pack.system."
    elif choice.errors:
        where = "folds within the training speakers" if choice.within_training else "held-out folds"
        errors = ", ".join(f"{name} {error:.3f}" for name, error in choice.errors.items())
        yield f"It was chosen by speaker RMSE on {where}: {errors}."
        if len(choice.moves) > 1:
            moves = ", ".join(f"{name} {move:.3f}" for name, move in choice.moves.items())
            yield f"How far a new room moves a speaker's score was counted as error too: {moves}."
    for name, found in choice.passed_over.items():
        yield (
            f"{name} was passed over as unsteady: {moved(found)}. To pack it all the same, name it"
            " as pack.system."
        )
    verdict = "steady" if choice.steadiness.is_steady else "unsteady"
    yield f"{choice.system} is {verdict}: {moved(choice.steadiness)} (the limit is {STEADY:.0%})."
    moves = ", ".join(f"{name} {move:.2f}" for name, move in choice.rooms.items())
    yield (
        "In simulated rooms that it was not trained in, held-out speakers' scores moved by these"
        f" amounts (root mean square): {moves}."
    )


def describe_intervals(model: ScaleModel) -> str:
    intervals, scale = model.intervals, model.scale

    def row(title: str, margin: Margin) -> list[str]:
        shares = (margin.coverage, margin.worst_third_coverage)
        coverages = [ABSENT if share is None else f"{share:.1%}" for share in shares]
        width = ABSENT if margin.mean_width is None else f"{margin.mean_width:.2f}"
        return [title, *(f"±{margin.at(score):.2f}" for score in shown), *coverages, width]

    *fewer, full = intervals.by_items
    shown = [scale.low + share * (scale.high - scale.low) for share in (0.25, 0.5, 0.75)]
    enough = intervals.narrowest_from
    rows = [row("a recording", intervals.recording)]
    rows += [
        row(f"a speaker, from {count(margin.items, 'item')}", margin)
        for margin in fewer
        if margin.items in (1, 2, 4, 8, 16, enough)
    ]
    rows.append(row(f"a speaker, from all items (up to {full.items})", full))
    header = ["score of", *(f"at {s:g}" for s in shown), "coverage", "in the worst-rated third"]
    source, judged = "", "each speaker is judged by intervals set without them"
    if intervals.sites:
        source = (
            f" of {intervals.sites} sites, each scored by a model that had not heard their site"
        )
        judged = "each site is judged by intervals set without it"
    return "\n\n".join(
        [
            f"90% intervals from the errors on {count(intervals.speakers, 'held-out speaker')}"
            f"{source}. Their width depends on the score. For coverage, {judged}.",
            table([*header, "mean width"], rows),
            f"From {count(enough or 0, 'item')} on, the interval is within {NEGLIGIBLE:.0%} of its"
            " narrowest.",
        ]
    )
