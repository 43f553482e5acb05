"""`earmark evaluate`: packed models and other tools' tables, judged on any rated corpus."""

import re
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from earmark.config import Config, Scale
from earmark.config.files import Layers
from earmark.corpus.pcm import read_pcm
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.errors import Problems, UserError
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.predictions import (
    PREDICTIONS,
    Interval,
    Line,
    Prediction,
    read_lines,
    write_lines,
)
from earmark.evaluate.results import YARDSTICKS, Results, Run, Setup
from earmark.experiment.details import Details, part_predictions, write_details
from earmark.experiment.export import EVIDENCE, table_of
from earmark.experiment.prepare import Rated, read_rated
from earmark.experiment.scoring import with_backgrounds, write_evaluation
from earmark.jobs.cores import available_cores
from earmark.jobs.progress import ProgressLine
from earmark.predict.formats import printable
from earmark.predict.inputs import Item
from earmark.predict.manifest import direction
from earmark.predict.model import Model, load_model
from earmark.predict.ready import find_model
from earmark.predict.results import FLAGS, Scores, SpeakerScore
from earmark.ratings.table import Level, sitting_id
from earmark.report.description import in_brief
from earmark.report.document import markdown_of
from earmark.report.pages import REPORT, write_report
from earmark.store import provenance
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp
from earmark.systems.catalog import hears_whole_sittings
from earmark.wording import count, listed

_STAMP = "evaluation.stamp.json"

Table = list[Line]


@dataclass
class _Said:
    """What one model or table says of the corpus."""

    setup: Setup
    predictions: list[Prediction] = field(default_factory=list)
    intervals: list[Interval] = field(default_factory=list)
    details: Details = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)  # for the results, so they name nobody
    remarks: list[str] = field(default_factory=list)  # for the terminal


def evaluate(
    paths: Sequence[Path],
    corpus: Path,
    out: Path,
    ratings: Sequence[Path] = (),
    config_file: Path | None = None,
) -> dict[str, Results]:
    """Each of `paths` is a packed model's folder or a table of predictions. Nothing is trained."""
    paths, problems = list(map(find_model, paths)), Problems()
    sources = [load_model(path) if path.is_dir() else read_lines(path) for path in paths]
    config, rated, scales = read_for_judging(sources, corpus, ratings, config_file, problems)

    output, stamp = Output(out, _STAMP), Stamp(5, {})
    stamp.add_sources([*filter(Path.is_file, paths), *rated.sources])
    draft = output.begin(stamp)
    try:
        rated.decode(draft / ".audio", config, problems)
        print(*rated.lines, sep="\n", flush=True)
        said = {
            name: _from_model(name, source, rated, config)
            if isinstance(source, Model)
            else _from_table(name, source, rated, config)
            for name, source in zip(_names(paths, sources), sources, strict=True)
        }
        words = [*(p.resolve().name for p in [*paths, corpus])]
        words += [word for path in ratings for word in ("--ratings", path.name)]
        words += ["--config", config_file.name] if config_file else []
        evidence = with_backgrounds(_evidence(said, rated, scales, config, words))
        results = write_evaluation(draft, evidence).results
        write_report(draft, evidence, results)
        _write_tables(draft, evidence, said)
        evidence.write(draft / EVIDENCE)
        output.commit()
    finally:
        output.discard()  # it holds the patients' audio
    print("", markdown_of(in_brief(results)), "", sep="\n")
    print(f"{out}/RESULTS.md and {out}/{REPORT} have these in full.")
    return results


def read_for_judging(
    sources: Sequence[Model | Table],
    corpus: Path,
    ratings: Sequence[Path],
    config_file: Path | None,
    problems: Problems,
) -> tuple[Config, Rated, tuple[Scale, ...]]:
    """The settings, the corpus without its audio, and the scales on which it is rated."""
    config = _config(sources, ratings, config_file)
    rated = read_rated(config, corpus, problems, use_split=False)
    scales = tuple(s for s in config.scales if rated.ratings.targets(s.name, rated.utterances))
    if not scales and not problems.messages:
        names = listed(scale.name for scale in config.scales)
        cure = "Add a score column or --ratings. To score without judging, use `earmark score`."
        problems.add(corpus, f"has no ratings of {names}. {cure}")
    return config, rated, scales


def _config(sources: Sequence[Model | Table], ratings: Sequence[Path], file: Path | None) -> Config:
    """The user's settings. A scale starts from the model's scale of that name, or its only one."""
    layers, models = Layers(), [source for source in sources if isinstance(source, Model)]
    known = {s.name: s.model_dump() for model in reversed(models) for s in model.scales}
    tabled = (line.scale for t in sources if not isinstance(t, Model) for line in t if line.scale)
    known = known or {name: {"name": name} for name in tabled}
    if models:
        layers.set(("language",), models[0].config.language, str(models[0].folder))
    if file:
        layers.add_file(file, file.parent)
    if ratings:
        layers.set(("ratings",), list(ratings), "--ratings")
    given = layers.values.get("scale", list(known.values()) or {})
    only = next(iter(known.values())) if len(known) == 1 else {}

    def completed(scale: object) -> object:
        return known.get(str(scale.get("name")), only) | scale if isinstance(scale, dict) else scale

    many = isinstance(given, list)
    layers.values["scale"] = list(map(completed, given)) if many else completed(given)
    return layers.config()


def _names(paths: Sequence[Path], sources: list[Model | Table]) -> Iterator[str]:
    """A model's system or a table's file, in letters that are safe for a folder."""
    taken = {*YARDSTICKS, "figures"}
    for path, source in zip(paths, sources, strict=True):
        if isinstance(source, Model):
            name = source.system if len(set(source.systems.values())) == 1 else "model"
        else:
            name = path.resolve().parent.name if path.stem == "predictions" else path.stem
        name = stem = re.sub(r"\W+", "_", name)[:40].strip("_") or "table"
        for number in range(2, len(taken) + 2):
            name = f"{stem}_{number}" if name.casefold() in taken else name
        taken.add(name.casefold())
        yield name


def counterpart_of(own: Sequence[str], config: Config) -> Callable[[str], Scale | None]:
    """From a scale's name in a model or table to the config's. Two sole scales are one."""
    by_name = {scale.name.casefold(): scale for scale in config.scales}
    sole = config.scale if len(own) == len(config.scales) == 1 else None
    return lambda name: by_name.get(name.casefold(), sole)


def score_corpus(model: Model, rated: Rated, config: Config) -> Scores:
    """Under the corpus's own ids, once the model's scales are known to be the config's."""
    counterpart = counterpart_of(list(model.systems), config)
    for own in model.manifest.scales:
        _check_scale(model.folder, own.scale, counterpart(own.scale.name), own.calibrated)
    pairs = zip(rated.entries, rated.utterances, strict=True)
    items = [Item(entry, u.id, u.speaker, u.visit, u.text) for entry, u in pairs]
    return model.score_items(items, on_progress=ProgressLine(), jobs=available_cores())


def trained_on(model: Model, speech: list[Utterance]) -> list[Utterance] | None:
    """The recordings that the model has learnt from. None if it keeps no marks."""
    heard = [model.was_trained_on(read_pcm(u.audio)) for u in speech]
    return None if None in heard else list(compress(speech, heard))


def _from_model(name: str, model: Model, rated: Rated, config: Config) -> _Said:
    counterpart = counterpart_of(list(model.systems), config)
    whole = any(hears_whole_sittings(system, model.config) for system in model.systems.values())
    speech, scores = rated.utterances, score_corpus(model, rated, config)
    said = _Said(Setup(unit="speaker" if whole else "utterance", kinds=scores.detail_kinds))
    if first := counterpart(scores.scale.name):
        said.details = {r.id: r.word_details for r in scores.recordings if r.word_details}
        said.predictions += part_predictions(speech, said.details, first.name, name)
    sittings = {u.sitting: sitting_id(u) for u in speech}
    for score in [*scores.recordings, *scores.speakers]:
        if not (scale := counterpart(score.scale)):
            continue
        of_sitting = isinstance(score, SpeakerScore)
        level: Level = "sitting" if of_sitting else "utterance"
        key = (sittings[score.speaker, score.visit] if of_sitting else score.id), level, scale.name
        fallback = "fallback" in score.flags and not of_sitting
        said.predictions.append(Prediction(*key, name, NEVER_TESTED, score.score, fallback))
        if score.low is not None and score.high is not None:
            said.intervals.append(Interval(*key, name, score.low, score.high))

    said.remarks += scores.errors
    flags = Counter(flag for _, flag in {(r.id, f) for r in scores.recordings for f in r.flags})
    said.cautions += [
        f"{name} flagged {count(flags[flag], 'recording')} as {flag}: {meaning}."
        for flag, meaning in FLAGS.items()
        if flags[flag]
    ]
    said.cautions += [f"{name}: {caution}" for caution in model.manifest.cautions()]
    if (trained := trained_on(model, speech)) is None:
        said.cautions.append(
            f"{name} keeps no marks to tell whether it was trained on this speech."
        )
    elif trained:
        speakers = count(len({u.speaker for u in trained}), "speaker")
        said.cautions.append(
            f"{name} was trained on {len(trained):,} of these {count(len(speech), 'recording')},"
            f" from {speakers}. Its figures are therefore too good, and are not held-out results."
        )
        said.remarks.append(f"{name} was trained on: {listed((u.name for u in trained), 10)}.")
    return said


def _check_scale(folder: Path, own: Scale, given: Scale | None, calibrated: bool) -> None:
    if not calibrated:
        raise UserError(
            f"{folder} never saw a rating, so its scores are not on any rating scale."
            " Run a recipe on this corpus instead, which calibrates it in each fold."
        )
    facts = {"low", "high", "higher_is_better"}
    if given and given.model_dump(include=facts) != own.model_dump(include=facts):
        raise UserError(
            f"{folder} scores {own.name} from {own.low:g} to {own.high:g}, where {direction(own)},"
            f" but the config's {given.name} is another scale. Convert the ratings to the model's."
        )


def _from_table(name: str, lines: Table, rated: Rated, config: Config) -> _Said:
    """A row names its utterance as our own tables do, or else by its audio file."""
    named: dict[str, set[str]] = defaultdict(set)
    for entry, u in zip(rated.entries, rated.utterances, strict=True):
        for key in filter(None, [u.id, u.recording, Path(str(entry.audio)).name]):
            named[key].add(u.id)
    named |= {u.name: {u.id} for u in rated.utterances}
    by_id = {u.id: u for u in rated.utterances}
    counterpart = counterpart_of(sorted({line.scale for line in lines}), config)

    said, strays, seen = _Said(Setup()), [], set[tuple[str, str]]()
    for line in lines:
        ids = named.get(line.utt) or named.get(Path(line.utt).name, set())
        ids = {id for id in ids if line.speaker in ("", by_id[id].speaker_name)} or ids
        if len(ids) != 1:
            strays.append(line.utt)
        elif line.prediction is not None and (scale := counterpart(line.scale)):
            if (min(ids), scale.name) in seen:
                raise UserError(f"{name} has two predictions for {line.utt}. Keep one.")
            seen.add((min(ids), scale.name))
            fold = line.fold or NEVER_TESTED
            said.predictions.append(
                Prediction(min(ids), "utterance", scale.name, name, fold, line.prediction, False)
            )
    if strays:
        strays = list(dict.fromkeys(strays))
        said.remarks.append(
            f"{name} has {count(len(strays), 'id')} that no one utterance of the corpus has:"
            f" {listed(strays, 10)}."
        )
    if not said.predictions:
        raise UserError(
            f"{name} predicts none of this corpus. Its utt column must hold the corpus's ids, such"
            f" as {rated.utterances[0].name}, and with several scales it needs a scale column."
        )
    scored = {id for id, _ in seen}
    if missed := [u.name for u in rated.utterances if u.id not in scored]:
        said.remarks.append(
            f"{name} lacks {count(len(missed), 'utterance')}: {listed(missed, 10)}."
        )
    folds = {(by_id[p.id].speaker, p.fold) for p in said.predictions}
    if len(folds) > len(dict(folds)):
        said.cautions.append(
            f"{name} has one speaker in several folds. If it was trained on those folds, it heard"
            " its test speakers, and its figures are too good."
        )
    return said


def _evidence(
    said: dict[str, _Said],
    rated: Rated,
    scales: tuple[Scale, ...],
    config: Config,
    words: list[str],
) -> Evidence:
    predictions = [row for each in said.values() for row in each.predictions]
    predicted = {row.scale for row in predictions}
    remarks = [remark for each in said.values() for remark in each.remarks]
    kept = tuple(scale for scale in scales if scale.name in predicted)
    if left_out := [scale.name for scale in config.scales if scale not in kept]:
        remarks.append(f"Left out, for want of ratings or predictions: {listed(left_out)}.")
    for remark in remarks:
        print(printable(remark), file=sys.stderr)
    if not kept:
        raise UserError("Nothing that has a rating was scored. Check the scales' names.")
    command = shlex.join(["earmark", "evaluate", *words])
    return Evidence(
        speech=_in_folds(rated.utterances, predictions),
        ratings=rated.ratings,
        predictions=predictions,
        intervals=[row for each in said.values() for row in each.intervals],
        systems={name: each.setup for name, each in said.items()},
        scales=kept,
        run=Run(
            recipe="evaluation",
            command=command,
            versions=provenance.versions(),
            commit=provenance.commit(),
        ),
        cautions=[caution for each in said.values() for caution in each.cautions],
        language=config.language,
        seed=config.seed,
        **config.score.model_dump(),
    )


def _in_folds(speech: list[Utterance], predictions: list[Prediction]) -> list[Utterance]:
    """The tables' own folds, if they agree on them, so that the probes are fitted as they were."""
    speaker_of = {u.id: u.speaker for u in speech}
    pairs = {(speaker_of[p.id], p.fold) for p in predictions if p.fold != NEVER_TESTED}
    folds = dict(pairs)
    everyone, one_fold = folds.keys() == set(speaker_of.values()), len(set(folds.values())) == 1
    if len(pairs) > len(folds) or everyone == one_fold:  # neither folds nor a fixed split
        return speech
    return [replace(u, fold=folds.get(u.speaker, NEVER_TESTED)) for u in speech]


def _write_tables(folder: Path, evidence: Evidence, said: dict[str, _Said]) -> None:
    """The first system's table lies at the top. With several, each has one in its own folder."""
    names = list(evidence.systems)
    for name, place in [(names[0], "."), *(zip(names, names, strict=True) if names[1:] else ())]:
        write_lines(folder / place / PREDICTIONS, table_of(evidence, name))
        rows = (row for row in said[name].predictions if row.level == "phone")
        ratings = evidence.ratings.part_targets(next((row.scale for row in rows), ""))
        write_details(folder / place, evidence.speech, said[name].details, ratings)
