"""Stage 7: refit a system for each scale on all training speakers, and pack them as one model."""

import json
from dataclasses import replace
from functools import partial
from itertools import count as counting
from pathlib import Path

import numpy as np

from earmark import __version__
from earmark.align.cutting.script import shared_prompts
from earmark.config import Config, Scale
from earmark.corpus.pcm import read_pcm
from earmark.corpus.twins import mark_of
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.evaluate.results import YARDSTICKS, Results, read_results
from earmark.experiment.calibration import calibrate
from earmark.experiment.card import Card, describe_choice, describe_intervals
from earmark.experiment.choice import Choice, Chooser
from earmark.experiment.finished import Experiment
from earmark.experiment.fits import REFIT
from earmark.experiment.held_out import HeldOut
from earmark.experiment.queue import Queue
from earmark.experiment.reference import make_reference
from earmark.experiment.scoring import RESULTS_STAMP
from earmark.experiment.steadiness import Trial, make_probe
from earmark.predict.arrays import MARKS, PROBE, Arrays
from earmark.predict.manifest import CARD, Manifest, ScaleModel, as_scored, checksum, write_manifest
from earmark.predict.screening import Traits, Usual, measure
from earmark.predict.settings import pack_settings
from earmark.store.atomic import write_json, write_text
from earmark.store.outputs import Output
from earmark.store.stamps import STAMP, Stamp, files_under
from earmark.systems.catalog import parts_of
from earmark.systems.scorer import Scorer
from earmark.wording import count

FOLDER = "model"
MODEL_STAMP = "model.stamp.json"  # beside the folder, since a stamp names this machine's files
_CHOICES = ".pack.choices.json"  # from `begin` to `end`


def begin(config: Config, data: Path, exp: Path) -> None:
    """Queue the refits as "pack". If the choice needs fits first, queue those, as "compare"."""
    chooser, compare = Chooser(config, data, exp), Queue(exp, "compare")
    results = _read_results(chooser)
    compare.path.unlink(missing_ok=True)
    if any(chooser.in_phases(chooser.comparisons)):
        print("Comparing the systems on folds within the training speakers")
        compare.open(chooser, chooser.comparisons)
        return

    trial, choices, refits = Trial(chooser), [], []
    for scale in config.scales:
        choices.append(choice := chooser.choose(results[scale.name], scale, trial))
        refits.append(chooser.fit(choice.system, REFIT, scale))
        refits += chooser.site_fits(choice.system, scale)  # for its intervals
        title = f" for {scale.name}" if config.scales[1:] else ""
        print(f"Refitting {choice.system}{title}.", *describe_choice(choice, config))
    write_json(exp / _CHOICES, [choice.model_dump() for choice in choices])
    Queue(exp, "pack").open(chooser, refits)


def end(config: Config, data: Path, exp: Path) -> None:
    experiment, output = Experiment(config, data, exp), Output(exp, MODEL_STAMP)
    results, pinned = _read_results(experiment), experiment.pinned_config
    choices = [Choice.model_validate(each) for each in json.loads((exp / _CHOICES).read_bytes())]
    chosen = list(zip(config.scales, choices, strict=True))
    refits = [experiment.fit(p, REFIT, s) for s, c in chosen for p in parts_of(c.system, config)]
    inputs = {exp / RESULTS_STAMP: 5} | {fit.directory(exp) / STAMP: 7 for fit in refits}
    folder = output.begin(output.stamp(7, config.settings("pack"), experiment.freshness, inputs))
    (folder := folder / FOLDER).mkdir()

    arrays = Arrays(folder)
    models = [_scale_model(experiment, results[s.name], s, c, arrays) for s, c in chosen]
    scorers = {
        m.scale.name: Scorer(m.system, pinned.on(m.scale), partial(arrays.state, m)) for m in models
    }
    probe, pcm = make_probe(pinned, scorers)
    arrays.add(PROBE, {"pcm": pcm})
    training, presumed = experiment.split(refits[0])[0], experiment.presumed
    traits, marks = zip(*map(_examine, training + presumed), strict=True)
    if config.pack.marks:
        arrays.add(MARKS, {MARKS: np.array([list(mark) for mark in sorted(marks)], np.uint8)})
    arrays.save()
    stored, bundled = pack_settings((choice.system for choice in choices), pinned, folder)
    said = [(u.speaker, u.text) for u in sorted(training, key=lambda u: (u.speaker, u.offset))]
    manifest = Manifest(
        earmark=__version__,
        simulated=any(u.simulated for u in experiment.corpus),
        scales=tuple(models),
        usual=Usual.of(traits),
        reference=make_reference(experiment, models, training + presumed),
        probe=probe,
        prompts=tuple(shared_prompts(said, config.language)),
        config=stored,
        bundled=bundled,
        checksums={str(path.relative_to(folder)): checksum(path) for path in files_under(folder)},
    )
    write_manifest(folder, manifest.model_dump(mode="json"))
    card = Card(manifest, config, results, choices, training, experiment.targets, presumed)
    write_text(folder / CARD, card.text())
    _set_edited_card_aside(output)
    output.commit()
    for path in (Queue(exp, "pack").path, exp / _CHOICES):
        path.unlink(missing_ok=True)

    for model in models:
        if model.intervals.narrowest_from:
            title = f"{model.scale.name}: " if models[1:] else ""
            print(title + describe_intervals(model), end="\n\n")
    for caution in manifest.cautions():
        print(caution)
    systems = ", ".join(dict.fromkeys(model.system for model in models))
    speakers = count(len({u.speaker for u in training}), "speaker")
    print(f"{exp / FOLDER}: {systems}, fitted on {speakers}. Its {CARD} is the model card.")


def _read_results(experiment: Experiment) -> dict[str, Results]:
    exp = experiment.exp
    if not (exp / RESULTS_STAMP).exists():
        raise UserError(f"{exp} has no results to choose a system by. Run with --stage 5.")
    experiment.freshness.require(exp / RESULTS_STAMP, 5)
    return read_results(exp)


def _scale_model(
    experiment: Experiment, results: Results, scale: Scale, choice: Choice, arrays: Arrays
) -> ScaleModel:
    name = choice.system
    refits = {p: experiment.fit(p, REFIT, scale) for p in parts_of(name, experiment.config)}
    calibrated = HeldOut.read(refits[name].directory(experiment.exp)).calibrated
    gaps = results.differences.get(name, {})
    not_beaten = [
        y for y in YARDSTICKS if y in gaps and (gaps[y]["speaker"]["rmse"].value or 0) >= 0
    ]
    probes = results.audit.probes.values() if results.audit else []
    return ScaleModel(
        scale=as_scored(scale, name, calibrated),
        system=name,
        calibrated=calibrated,
        intervals=calibrate(experiment, scale, name),
        beats_mean=results.clearly_beats(name) if gaps else None,
        not_beaten=tuple(map(results.label, not_beaten)),
        confounds=tuple(probe.title for probe in probes if probe.predicts),
        steadiness=choice.steadiness,
        rooms=choice.rooms,
        arrays={part: arrays.add(part, experiment.state(fit)) for part, fit in refits.items()},
    )


def _examine(utterance: Utterance) -> tuple[Traits, bytes]:
    pcm = read_pcm(utterance.audio)
    return measure(pcm, utterance.quality), mark_of(pcm)


def _set_edited_card_aside(output: Output) -> None:
    name = f"{FOLDER}/{CARD}"
    if not ((card := output.directory / name).is_file() and output.stamp_path.exists()):
        return
    stamp = Stamp.read(output.stamp_path)
    written = stamp.files.get(name)
    if written and not replace(stamp, files={name: written}).damage(output.directory):
        return
    places = (card.with_suffix(f".edited{n if n > 1 else ''}.md") for n in counting(1))
    kept = card.rename(next(path for path in places if not path.exists()))
    print(f"{card} had been edited, and is kept as {kept.name}. It describes the earlier model.")
