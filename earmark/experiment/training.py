"""One job of stage 4 or 7: fit a system on a fold's training speakers, and score the rest."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from earmark.augment.noise import add_noise, noise_files, recorded_bank
from earmark.config import Config
from earmark.corpus.items import item_kinds
from earmark.corpus.pcm import read_pcm, to_pcm
from earmark.corpus.utterance import NEVER_TESTED, Utterance
from earmark.experiment.fits import MODEL, Design, Fit
from earmark.experiment.held_out import HeldOut
from earmark.experiment.queue import Queue
from earmark.jobs.progress import Progress
from earmark.jobs.seeds import derive_seed
from earmark.ratings.folds import stratified_folds
from earmark.ratings.table import speaker_scores
from earmark.store.outputs import Output
from earmark.systems.base import Fitting, State
from earmark.systems.catalog import hears_whole_sittings, make_system
from earmark.systems.dataset import ArkSource, Dataset, Source
from earmark.systems.scorer import Scorer

Report = Callable[[float, str], None]


def run_job(config: Config, name: str, job: int, data: Path, exp: Path) -> None:
    """A job's fits differ only in their scale, so they share what work they can."""
    design, source = Design(config, data, exp), ArkSource(config, data)
    fits = Queue(exp, name).job(job)
    progress = Progress(replace(fits[0], scale="").label())
    # Each inner fold is done for every scale before the next, so only its shared work is kept.
    rounds = config.fusion.inner_folds if fits[0].inner else 1
    results = {fit: HeldOut() for fit in fits}
    for number in range(1, rounds + 1):
        memo: dict[Hashable, Any] = {}
        for done, fit in enumerate(fits, start=(number - 1) * len(fits)):
            output = Output(fit.directory(exp))
            (scratch := output.draft / ".scratch").mkdir(exist_ok=True)
            seed = derive_seed(config.seed if fit.seed is None else fit.seed, fit.system, fit.fold)
            report = _share(progress, done, rounds * len(fits))
            fitting = Fitting(seed, scratch, report, memo, _is_detailed(design, fit))
            if fit.inner:
                _run_inner_fold(design, fit, number, source, fitting, results[fit])
            else:
                results[fit] = _run_fit(design, fit, source, fitting)
            if number == rounds:
                results[fit].write(output.draft)
                output.commit()
    progress(1.0, "done")


def _is_detailed(design: Design, fit: Fit) -> bool:
    """Whether it scores words and phones, which belong to the first scale.

    Nothing reads a variant's, but their ratings also improve an utterance's score, and a variant
    must differ in one way only. Inner folds only set a stack's weights, and are spared the work.
    """
    first = design.config.scale
    if fit.inner or design.scale_of(fit) != first:
        return False
    return not fit.variant or bool(design.ratings.part_targets(first.name))


def _config_of(design: Design, fit: Fit) -> Config:
    config = design.config.on(design.scale_of(fit))
    if not fit.copies:
        original_only = getattr(config, fit.system).model_copy(update={"versions": "original"})
        config = config.model_copy(update={fit.system: original_only})
    return config


def _training_set(design: Design, fit: Fit, source: Source, details: bool = False) -> Dataset:
    """It holds no rating of a test speaker, at any level or on any scale."""
    (training, _), scale = design.split(fit), design.scale_of(fit).name
    members = {
        each.system: HeldOut.read(each.directory(design.exp)).scores
        for each in fit.prerequisites(design.config)
        if each.inner
    }
    others = design.training_targets(fit)
    rated = design.ratings.part_targets(scale) if details else {}
    parts = {u.id: rated[u.id] for u in training if u.id in rated}
    return Dataset([*training, *design.presumed], source, others.pop(scale), members, parts, others)


def _run_fit(design: Design, fit: Fit, source: Source, fitting: Fitting) -> HeldOut:
    config, (training, testing) = _config_of(design, fit), design.split(fit)
    train = _training_set(design, fit, source, fitting.details)
    system = make_system(fit.system, config)
    system.fit(train, fitting)
    state = {name: np.ascontiguousarray(array) for name, array in system.state.items()}
    save_file(state, Output(fit.directory(design.exp)).draft / MODEL)
    held_out = HeldOut(remark=system.remark, calibrated=system.is_calibrated)
    never_tested = {u.id for u in training if u.fold == NEVER_TESTED}  # no other fit can list them
    held_out.other_words = sorted(system.doubted_in_training & never_tested)
    if not testing:
        return held_out

    def state_of(part: str) -> State:
        return state if part == fit.system else design.state(replace(fit, system=part))

    scorer = Scorer(fit.system, config, state_of)
    held_out.add(testing, scorer.score(testing, source))
    by_utterance = not hears_whole_sittings(fit.system, config)
    if by_utterance and not fit.variant and item_kinds(training, config.language):
        held_out.training = _by_id(training, scorer.score(training, source).scores)
    if fit.hears_test_noise(config):
        held_out.noisy = _by_id(testing, scorer.score(testing, _with_noise(config)).scores)
    return held_out


def _share(progress: Report, done: int, parts: int) -> Report:
    return lambda fraction, note: progress((done + fraction) / parts, note)


def _by_id(utterances: list[Utterance], scores: np.ndarray) -> dict[str, float]:
    return dict(zip((u.id for u in utterances), scores.tolist(), strict=True))


def _run_inner_fold(
    design: Design, fit: Fit, fold: int, source: Source, fitting: Fitting, held_out: HeldOut
) -> None:
    """Predict some training speakers, from a model that heard neither them nor the test."""
    config, train = _config_of(design, fit), _training_set(design, fit, source)
    scores = train.speaker_scores
    first = speaker_scores(train.utterances, train.other_ratings.get(design.config.scale.name, {}))
    if first.keys() == scores.keys():  # then the scales have the same folds, and can share work
        scores = first
    if fold > (folds := min(config.fusion.inner_folds, len(scores))):
        return
    fold_of = stratified_folds((u.speaker for u in train.utterances), scores, folds, config.seed)
    (scratch := fitting.scratch / str(fold)).mkdir(exist_ok=True)
    system = make_system(fit.system, config)
    system.fit(
        train.where(lambda u: fold_of[u.speaker] != fold),
        replace(fitting, seed=derive_seed(fitting.seed, fold), scratch=scratch),
    )
    left_out = train.where(lambda u: fold_of[u.speaker] == fold)
    held_out.add(left_out.utterances, system.score(left_out))


def _with_noise(config: Config) -> Source:
    assert config.studies.test_noise
    bank = recorded_bank(noise_files(config.studies.test_noise))

    def audio(utterance: Utterance) -> np.ndarray:
        position = np.random.default_rng(derive_seed(config.seed, utterance.id, "test")).random()
        samples = read_pcm(utterance.audio).astype(np.float32)
        return to_pcm(add_noise(samples, bank, position, config.studies.test_snr_db))

    return Source(config, audio)
