"""Stage 5: every system's prediction table, and one set of results for them all."""

from pathlib import Path
from typing import Any

from earmark.config import Config
from earmark.corpus.entries import parse_number
from earmark.corpus.items import cluster_classes
from earmark.corpus.sheets import write_tsv
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.evaluate import markdown
from earmark.evaluate.agreement import agreement, by_metadata, speaker_accuracy
from earmark.evaluate.audit import Audit
from earmark.evaluate.comparison import compare
from earmark.evaluate.reduction import Reduction
from earmark.evaluate.sample import Sample
from earmark.experiment import studies
from earmark.experiment.finished import Experiment
from earmark.experiment.held_out import HeldOut
from earmark.features.pretrained.names import is_pinned
from earmark.store.atomic import write_json, write_text
from earmark.store.outputs import Output
from earmark.store.provenance import describe_run
from earmark.store.stamps import STAMP, Stamp
from earmark.systems.catalog import CATALOG

RESULTS_STAMP = "results.stamp.json"
FORMAT = 1


def score(config: Config, data: Path, exp: Path) -> None:
    experiment = Experiment(config, data, exp)
    for name, held_out in experiment.held_out.items():
        _write_predictions(experiment, name, held_out)

    results = {
        "format": FORMAT,
        "run": describe_run(exp),
        "corpus": _describe_corpus(experiment),
        "scale": config.scale.model_dump(),
        "resamples": config.score.resamples,
        "setup": {name: _describe_system(experiment, name) for name in experiment.held_out},
    }
    audit = None
    if sample := experiment.sample:
        columns = experiment.columns
        systems = {name: columns[name] for name in experiment.systems}
        results |= compare(sample, columns)
        results["subgroups"] = {
            name: compare(group, columns) | {"accuracy": speaker_accuracy(group, systems)}
            for name, group in _age_groups(sample, config).items()
        }
        results["agreement"] = agreement(sample, systems, config.scale)
        results["by_metadata"] = by_metadata(sample, systems)
        if config.score.audit:
            audit = Audit(experiment, sample)
            results["audit"] = audit.results()
        results["reduction"] = _reduction(experiment, sample)
        results["speaker_counts"] = studies.speaker_counts(experiment, sample)
        results["copies"] = studies.copies(experiment, sample)
        results["test_snr_db"] = config.studies.test_snr_db
    _write_audit(experiment, audit)

    output = Output(exp, RESULTS_STAMP)
    inputs = {fit.directory(exp) / STAMP: 4 for fit in experiment.fits}
    settings = config.settings("systems", "score", "studies", "scale")
    draft = output.begin(output.stamp(5, settings, experiment.freshness, inputs))
    write_json(draft / "results.json", results)
    write_text(draft / "RESULTS.md", markdown.document(results))
    output.commit()
    print(markdown.summary(results))
    print(f"{exp}/RESULTS.md has these in full; {exp}/<system>/predictions.tsv has every score.")


def _write_predictions(experiment: Experiment, name: str, held_out: HeldOut) -> None:
    output = Output(experiment.exp / name)
    fits = [fit for fit in experiment.fits if fit.system == name and not fit.variant]
    inputs = {fit.directory(experiment.exp) / STAMP: 4 for fit in fits}
    inputs[experiment.data / "clean" / STAMP] = 0
    draft = output.begin(output.stamp(5, {}, experiment.freshness, inputs))
    for file, scores in (("predictions.tsv", held_out.scores), ("raw.tsv", held_out.raw)):
        if scores:
            _write_table(draft / file, experiment, scores)
    if held_out.words:
        words = (
            (u.name, u.speaker_name, position, word, float(value))
            for u in experiment.tested
            for position, (word, value) in enumerate(held_out.words[u.id], start=1)
        )
        write_tsv(draft / "words.tsv", ("utt", "speaker", "position", "word", "score"), words)
    output.commit()


def _write_audit(experiment: Experiment, audit: Audit | None) -> None:
    """One output for all of its probes, so that none outlives its column or the audit."""
    output = Output(experiment.exp / "audit")
    if audit is None:
        output.remove()
        return
    inputs = {experiment.data / "clean" / STAMP: 0}
    settings = experiment.config.settings("scale")
    draft = output.begin(output.stamp(5, settings, experiment.freshness, inputs))
    for name, scores in audit.scores.items():
        _write_table(draft / name / "predictions.tsv", experiment, scores)
    output.commit()


def _write_table(path: Path, experiment: Experiment, scores: dict[str, float]) -> None:
    rows = ((u.name, u.speaker_name, u.fold, u.score, scores[u.id]) for u in experiment.tested)
    write_tsv(path, ("utt", "speaker", "fold", "rating", "prediction"), rows)


def _describe_corpus(experiment: Experiment) -> dict[str, Any]:
    corpus, alignment = experiment.corpus, experiment.exp / "ali" / STAMP
    folds = {u.fold for u in corpus}
    return {
        "simulated": any(u.simulated for u in corpus),
        "utterances": len(corpus),
        "speakers": len({u.speaker for u in corpus}),
        "hours": sum(u.duration for u in corpus) / 3600,
        "unrated": sum(not u.ratings for u in corpus),
        "narrow_band": sum(u.quality.narrow_band for u in corpus),
        "folds": None if NEVER_TESTED in folds else len(folds),
        "alignment": Stamp.read(alignment).notes if alignment.exists() else {},
    }


def _describe_system(experiment: Experiment, name: str) -> dict[str, Any]:
    config, held_out = experiment.config, experiment.held_out[name]
    setup = {
        "unit": CATALOG[name].unit,
        "probe": CATALOG[name].probe,
        "remark": held_out.remark,
        "fallbacks": len(held_out.fallbacks),
    }
    if name in config.networks() and CATALOG[name].features(config):
        shown = {"features", "epochs", "batch_size", "versions"}
        setup["schedule"] = getattr(config, name).model_dump(include=shown)
        if not config.augment.enabled:
            setup["schedule"]["versions"] = "original"  # type: ignore[index]
    if name in ("encoder", "gop") and (model := getattr(experiment.pinned_config, name).model):
        setup["model"] = model if is_pinned(model) else Path(model).name  # a path is private
    return setup


def _age_groups(sample: Sample, config: Config) -> dict[str, Sample]:
    def is_adult(utterance: Utterance) -> bool | None:
        age = parse_number(utterance.metadata.get("age", ""))
        return None if age is None else age >= config.score.adult_age

    children = sample.where(lambda u: is_adult(u) is False)
    adults = sample.where(is_adult)
    return {"children": children, "adults": adults} if children and adults else {}


def _reduction(experiment: Experiment, sample: Sample) -> dict[str, Any]:
    """Speaker systems are left out: their scores are not means over items."""
    language, results = experiment.config.language, {}
    if sample.sizes.max() < 2 or sample.levels["speaker"].num_speakers < 3:
        return {}
    classes = cluster_classes(sample.utterances, language)
    for name, held_out in experiment.held_out.items():
        if CATALOG[name].probe or CATALOG[name].unit == "speaker":
            continue
        reduction = Reduction(sample, held_out.scores)
        training = {fold: each.training for fold, each in experiment.folds[name, ""].items()}
        results[name] = reduction.items_needed() | {
            "clusters": reduction.by_cluster(classes) if classes else {},
            "short_test": reduction.chosen_on_training(experiment.corpus, training, language),
        }
    return results
