"""Stage 5: every system's prediction table, and one set of results for them all."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.evaluate.background import measure_backgrounds
from earmark.evaluate.evaluation import Evaluation, evaluate
from earmark.evaluate.evidence import NOISY, SEED, TRAINING, UNCALIBRATED, Evidence, Scores
from earmark.evaluate.predictions import PREDICTIONS, Prediction, write_lines
from earmark.evaluate.results import RESULTS, YARDSTICKS, Run, Schedule, Setup, write_results
from earmark.experiment.details import part_predictions, write_details
from earmark.experiment.finished import Experiment
from earmark.experiment.presumed import describe_presumed
from earmark.experiment.wrong_prompts import list_other_words
from earmark.features.pretrained.names import is_pinned
from earmark.report.description import describe, in_brief
from earmark.report.document import as_latex, as_markdown, markdown_of
from earmark.store.atomic import write_text
from earmark.store.outputs import Output
from earmark.store.provenance import describe_run
from earmark.store.stamps import STAMP
from earmark.systems.catalog import CATALOG, hears_whole_sittings

RESULTS_STAMP = "results.stamp.json"


def score(config: Config, data: Path, exp: Path) -> None:
    experiment = Experiment(config, data, exp)
    evidence = with_backgrounds(gather(experiment))
    for name in experiment.systems:
        _write_predictions(experiment, evidence, name)

    output = Output(exp, RESULTS_STAMP)
    inputs = {fit.directory(exp) / STAMP: 4 for fit in experiment.fits}
    settings = config.settings("systems", "score", "studies", "scale", "scales", "seeds")
    draft = output.begin(output.stamp(5, settings, experiment.freshness, inputs))
    evaluation = write_evaluation(draft, evidence)
    _write_probes(experiment, evidence, evaluation)
    list_other_words(experiment, draft)
    output.commit()
    print(markdown_of(in_brief(evaluation.results)), end="\n\n")
    print(f"{exp}/RESULTS.md has these in full; {exp}/<system>/predictions.tsv has every score.")


def write_evaluation(folder: Path, evidence: Evidence) -> Evaluation:
    """Write results.json, RESULTS.md and results.tex. It needs no experiment and no audio."""
    evaluation = evaluate(evidence)
    document = describe(evaluation.results)
    write_results(folder / RESULTS, evaluation.results)
    write_text(folder / "RESULTS.md", as_markdown(document))
    write_text(folder / "results.tex", as_latex(document))
    return evaluation


def gather(experiment: Experiment) -> Evidence:
    """All that stages 5 and 6 read, but for the audio's backgrounds."""
    config, tables = experiment.config, defaultdict[str, list[Prediction]](list)
    for fit in experiment.fits:
        scale = experiment.scale_of(fit).name
        held_out = experiment.held_out_by_fold(scale, fit.system, fit.variant)[fit.fold]
        parts = {fit.variant: held_out.scores, fit.variant + NOISY: held_out.noisy}
        parts |= {} if fit.variant else {UNCALIBRATED: held_out.raw, TRAINING: held_out.training}
        fallbacks = set(held_out.fallbacks)
        for variant, scores in parts.items():
            tables[variant] += (
                Prediction(id, "utterance", scale, fit.system, fit.fold, value, id in fallbacks)
                for id, value in scores.items()
            )
    for name in experiment.systems:
        details = experiment.pooled(config.scale.name, name).details
        tables[""] += part_predictions(experiment.tested, details, config.scale.name, name)
    return Evidence(
        speech=experiment.corpus,
        ratings=experiment.ratings,
        predictions=tables.pop(""),
        variants={variant: rows for variant, rows in tables.items() if rows},
        systems={name: _describe_system(experiment, name) for name in experiment.systems},
        scales=config.scales,
        run=Run(**describe_run(experiment.exp)),
        alignment=experiment.alignment.notes if experiment.alignment else {},
        cautions=describe_presumed(experiment.presumed),
        language=config.language,
        seed=config.seed,
        resamples=config.score.resamples,
        adult_age=config.score.adult_age,
        audit=config.score.audit,
        test_snr_db=config.studies.test_snr_db,
    )


def with_backgrounds(evidence: Evidence) -> Evidence:
    """The one step that reads audio, and only if there is something to audit."""
    if not (evidence.audit and any(evidence.targets.values())):
        return evidence
    sounds = ((u.id, read_pcm(u.audio)) for u in evidence.speech)
    return replace(evidence, backgrounds=measure_backgrounds(sounds))


def _describe_system(experiment: Experiment, name: str) -> Setup:
    config, spec, schedule = experiment.config, CATALOG[name], None
    if network := spec.network(config):
        versions = {} if config.augment.enabled else {"versions": "original"}
        schedule = Schedule.model_validate(network.model_dump() | versions)
    model = spec.model(experiment.pinned_config) or ""
    held_out = experiment.pooled(config.scale.name, name)
    return Setup(
        unit="speaker" if hears_whole_sittings(name, config) else "utterance",
        remark=held_out.remark,
        kinds=held_out.detail_kinds,
        raw_title=spec.raw_title,
        raw_scale=spec.raw_scale,
        model=model if is_pinned(model) else Path(model).name,  # a path is private
        schedule=schedule,
    )


def _write_predictions(experiment: Experiment, evidence: Evidence, name: str) -> None:
    config, output = experiment.config, Output(experiment.exp / name)
    files = {PREDICTIONS: "", "raw.tsv": UNCALIBRATED}
    for seed in config.seeds if config.seeds[1:] else ():
        files[f"{SEED}{seed}/{PREDICTIONS}"] = "" if seed == config.seed else f"{SEED}{seed}"
    fits = [f for f in experiment.fits if f.system == name and f.variant in files.values()]
    inputs = {fit.directory(experiment.exp) / STAMP: 4 for fit in fits}
    inputs[experiment.data / "clean" / STAMP] = 0
    draft = output.begin(output.stamp(5, {}, experiment.freshness, inputs))
    for file, variant in files.items():
        by_scale = {s.name: evidence.scores(s.name, name, variant) for s in config.scales}
        if any(by_scale.values()):
            write_lines(draft / file, evidence.lines(by_scale))

    held_out = experiment.pooled(config.scale.name, name)
    ratings = experiment.ratings.part_targets(config.scale.name) if held_out.details else {}
    write_details(draft, experiment.tested, held_out.details, ratings, held_out.words)
    output.commit()


def _write_probes(experiment: Experiment, evidence: Evidence, evaluation: Evaluation) -> None:
    """The audit's are one output, so that none outlives its column or the audit."""
    folders: dict[str, dict[str, dict[str, Scores]]] = {name: {} for name in [*YARDSTICKS, "audit"]}
    for name, by_scale in evaluation.probes.items():
        folder, inner = (name, ".") if name in YARDSTICKS else ("audit", name)
        folders[folder][inner] = by_scale
    inputs = {experiment.data / "clean" / STAMP: 0}
    settings = experiment.config.settings("scale", "scales")
    for folder, tables in folders.items():
        output = Output(experiment.exp / folder)
        if not tables:
            output.remove()
            continue
        draft = output.begin(output.stamp(5, settings, experiment.freshness, inputs))
        for inner, by_scale in tables.items():
            write_lines(draft / inner / PREDICTIONS, evidence.lines(by_scale))
        output.commit()
