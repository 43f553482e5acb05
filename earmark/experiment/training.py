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
from earmark.systems.base import Fitting, Predictions, State
from earmark.systems.catalog import hears_whole_sittings, make_system
from earmark.systems.dataset import ArkSource, Dataset, Source
from earmark.systems.scorer import Scorer

Report = Callable[[float, str], None]


def run_job(config: Config, name: str, job: int, data: Path, exp: Path) -> None:
    design, source, memo = Design(config, data, exp), ArkSource(config, data), dict[Hashable, Any]()
    fits = Queue(exp, name).job(job)
    progress = Progress(replace(fits[0], scale="").label())
    for done, fit in enumerate(fits):
        output = Output(fit.directory(exp))
        (scratch := output.draft / ".scratch").mkdir(exist_ok=True)
        seed = derive_seed(config.seed if fit.seed is None else fit.seed, fit.system, fit.fold)
        fitting = Fitting(seed, scratch, _share(progress, done, len(fits)), memo)
        _run_fit(design, fit, source, fitting).write(output.draft)
        output.commit()
    progress(1.0, "done")


def _run_fit(design: Design, fit: Fit, source: Source, fitting: Fitting) -> HeldOut:
    config = design.config.on(design.scale_of(fit))
    if not fit.copies:
        original_only = getattr(config, fit.system).model_copy(update={"versions": "original"})
        config = config.model_copy(update={fit.system: original_only})
    training, testing = design.split(fit)
    members = {
        each.system: HeldOut.read(each.directory(design.exp)).scores
        for each in fit.prerequisites(config)
        if each.inner
    }
    others = dict(design.targets)
    targets = others.pop(config.scale.name)
    # Words and phones belong to the first scale. Those of inner folds and variants are never read.
    detailed = config.scale == design.config.scale and not (fit.inner or fit.variant)
    parts = design.ratings.part_targets(config.scale.name) if detailed else {}
    everyone = Dataset(training, source, targets, members, parts, others)
    train = everyone.where(lambda utterance: True)  # which drops the test speakers' ratings
    fitting = replace(fitting, details=detailed)
    if fit.inner:
        # Scales that deal the same inner folds can share their work.
        first = speaker_scores(training, design.targets[design.config.scale.name])
        dealt_by = first if first.keys() == train.speaker_scores.keys() else train.speaker_scores
        return _cross_validate(fit.system, config, train, dealt_by, fitting)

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


def _cross_validate(
    name: str, config: Config, train: Dataset, scores: dict[str, float], fitting: Fitting
) -> HeldOut:
    """Predictions for training speakers, each from a model that heard neither them nor the test."""
    folds = min(config.fusion.inner_folds, len(scores))
    fold_of = stratified_folds((u.speaker for u in train.utterances), scores, folds, config.seed)

    def predict(fold: int) -> tuple[list[Utterance], Predictions]:
        (scratch := fitting.scratch / str(fold)).mkdir(exist_ok=True)
        progress = _share(fitting.progress, fold - 1, folds)
        system = make_system(name, config)
        system.fit(
            train.where(lambda u: fold_of[u.speaker] != fold),
            replace(
                fitting, seed=derive_seed(fitting.seed, fold), scratch=scratch, progress=progress
            ),
        )
        left_out = train.where(lambda u: fold_of[u.speaker] == fold)
        return left_out.utterances, system.score(left_out)

    held_out = HeldOut()
    for fold in range(1, folds + 1):
        held_out.add(*predict(fold))
    return held_out


def _with_noise(config: Config) -> Source:
    assert config.studies.test_noise
    bank = recorded_bank(noise_files(config.studies.test_noise))

    def audio(utterance: Utterance) -> np.ndarray:
        position = np.random.default_rng(derive_seed(config.seed, utterance.id, "test")).random()
        samples = read_pcm(utterance.audio).astype(np.float32)
        return to_pcm(add_noise(samples, bank, position, config.studies.test_snr_db))

    return Source(config, audio)
