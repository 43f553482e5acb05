"""One job of stage 4 or 7: fit a system on a fold's training speakers, and score the rest."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from earmark.augment.noise import add_noise, noise_files, recorded_bank
from earmark.config import Config
from earmark.corpus.datadir import read_corpus
from earmark.corpus.items import item_kinds
from earmark.corpus.pcm import read_pcm, to_pcm
from earmark.corpus.utterance import Utterance, speaker_scores
from earmark.experiment.fits import MODEL
from earmark.experiment.held_out import HeldOut
from earmark.experiment.queue import Queue
from earmark.jobs.progress import Progress
from earmark.jobs.seeds import derive_seed
from earmark.ratings.folds import stratified_folds
from earmark.store.outputs import Output
from earmark.systems.base import Fitting, System
from earmark.systems.catalog import make_system, members_of, spec_of
from earmark.systems.dataset import ArkSource, Dataset, Source


def run_job(config: Config, name: str, job: int, data: Path, exp: Path) -> None:
    fit = Queue(exp, name).job(job)
    output, source = Output(fit.directory(exp)), ArkSource(config, data)
    if not fit.copies:
        original_only = getattr(config, fit.system).model_copy(update={"versions": "original"})
        config = config.model_copy(update={fit.system: original_only})

    def members(inner: bool) -> dict[str, dict[str, float]]:
        fits = [replace(fit, system=each, inner=inner) for each in members_of(fit.system, config)]
        return {each.system: HeldOut.read(each.directory(exp)).scores for each in fits}

    training, testing = fit.split(read_corpus(data / "clean"), config.seed)
    train, test = Dataset(training, source, members(True)), Dataset(testing, source, members(False))
    scratch = output.draft / ".scratch"
    scratch.mkdir(exist_ok=True)
    fitting = Fitting(
        derive_seed(config.seed, fit.system, fit.fold), scratch, Progress(fit.label())
    )

    if fit.inner:
        held_out = _cross_validate(fit.system, config, train, fitting)
    else:
        system = make_system(fit.system, config)
        system.fit(train, fitting)
        save_file(
            {k: np.ascontiguousarray(v) for k, v in system.state.items()}, output.draft / MODEL
        )
        held_out = HeldOut(remark=system.remark, calibrated=system.is_calibrated)
        if testing:
            held_out.add(testing, system.score(test))
        by_utterance = spec_of(fit.system).unit == "utterance"
        if testing and by_utterance and not fit.variant and item_kinds(training, config.language):
            held_out.training = _by_id(training, system.score(train).scores)
        if fit.hears_test_noise(config):
            held_out.noisy = _by_id(testing, system.score(_with_noise(config, test)).scores)
    held_out.write(output.draft)
    output.commit()
    fitting.progress(1.0, "done")


def load_system(name: str, config: Config, model: Path) -> System:
    system = make_system(name, config)
    system.state = load_file(model)
    return system


def _by_id(utterances: list[Utterance], scores: np.ndarray) -> dict[str, float]:
    return dict(zip((u.id for u in utterances), scores.tolist(), strict=True))


def _cross_validate(name: str, config: Config, train: Dataset, fitting: Fitting) -> HeldOut:
    """Predictions for training speakers, each from a model that heard neither them nor the test."""
    scores = speaker_scores(train.utterances)
    folds = min(config.fusion.inner_folds, len(scores))
    fold_of = stratified_folds((u.speaker for u in train.utterances), scores, folds, config.seed)
    held_out = HeldOut()
    for fold in range(1, folds + 1):
        inside = {speaker for speaker in fold_of if fold_of[speaker] == fold}
        (scratch := fitting.scratch / str(fold)).mkdir(exist_ok=True)

        def progress(done: float, note: str, fold: int = fold) -> None:
            fitting.progress((fold - 1 + done) / folds, note)

        system = make_system(name, config)
        rest = replace(train, utterances=[u for u in train.utterances if u.speaker not in inside])
        system.fit(rest, Fitting(derive_seed(fitting.seed, fold), scratch, progress))
        left_out = replace(train, utterances=[u for u in train.utterances if u.speaker in inside])
        held_out.add(left_out.utterances, system.score(left_out))
    return held_out


def _with_noise(config: Config, test: Dataset) -> Dataset:
    assert config.studies.test_noise
    bank = recorded_bank(noise_files(config.studies.test_noise))

    def audio(utterance: Utterance) -> np.ndarray:
        position = np.random.default_rng(derive_seed(config.seed, utterance.id, "test")).random()
        samples = read_pcm(utterance.audio).astype(np.float32)
        return to_pcm(add_noise(samples, bank, position, config.studies.test_snr_db))

    return replace(test, source=Source(config, audio))
