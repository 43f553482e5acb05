"""Viterbi training of monophone HMMs from a flat start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earmark.align.graph import STATES, Pronunciations
from earmark.align.hmm import UNSEEN, Aligned, Hmms, coefficients, powers
from earmark.config import Config, Hmm
from earmark.corpus.utterance import Utterance
from earmark.features.spectral import Mfccs
from earmark.jobs.seeds import derive_seed
from earmark.phonetics.lexicon import Lexicon, read_lexicon, words_of
from earmark.phonetics.phones import BREAK, SILENCE, phone_class

_FRAMES_PER_GAUSSIAN = 40
_PRIOR_FRAMES = 3.0  # pulls the estimates of rare states towards those of all speech
_UNUSED = -1e4  # the log weight of a Gaussian that a pdf has too few frames for
_LONG_S = 30  # a flat start on a long passage is nearly all wrong, so these come last


@dataclass(frozen=True)
class Heard:
    """An utterance as the HMMs see it."""

    words: list[str]
    pronunciations: Pronunciations
    frames: np.ndarray  # [frames, dims], without the silence far from the speech
    kept: np.ndarray  # each of those frames' number in the whole utterance
    is_speech: np.ndarray


class FrontEnd:
    """From samples and a prompt to what the HMMs need. The corpus's MFCC settings do not apply."""

    def __init__(self, config: Config, lexicon: Lexicon | None = None, dims: int = 39) -> None:
        entries = read_lexicon(config.lexicon) if config.lexicon and not lexicon else None
        self.lexicon = lexicon or Lexicon(config.language, entries)
        self.mfccs = Mfccs(Config(front_end=config.front_end))
        self.dims = dims

    def __call__(self, pcm: np.ndarray, text: str) -> Heard:
        words, matrix = words_of(text, self.lexicon.language), self.mfccs.extract(pcm)
        pronunciations = self.lexicon.pronounce_all(words)
        frames = self.mfccs.finish(matrix)[:, : self.dims]
        return Heard(words, pronunciations, frames, *self.mfccs.speech_frames(matrix))


def training_sample(utterances: Sequence[Utterance], settings: Hmm, seed: int) -> list[Utterance]:
    """Monophones need little speech, so a large corpus costs no more to train on."""
    ranked = sorted(
        (u for u in utterances if u.text),
        key=lambda u: (u.duration > _LONG_S, derive_seed(seed, u.id)),
    )
    before = np.cumsum([0, *(u.duration for u in ranked)])
    return [u for u, s in zip(ranked, before, strict=False) if s < 60 * settings.training_minutes]


def train_hmms(
    utterances: Sequence[Heard],
    settings: Hmm,
    progress: Callable[[float], None],
    by_class: bool = False,
) -> Hmms:
    """Mixtures stay single for the first third of the iterations, while boundaries settle.

    With `by_class`, all the states of a class of phones share one model for the first half. In a
    corpus of few prompts, a phone's states would otherwise learn the sounds of its neighbours.
    """
    phones = {p for u in utterances for word in u.pronunciations for each in word for p in each}
    names = [UNSEEN, SILENCE, *sorted(phones - {SILENCE, BREAK})]
    speech = np.concatenate([u.frames for u in utterances])
    prior = speech.mean(axis=0, dtype=float), speech.var(axis=0, dtype=float) + 1e-6
    shape = (STATES * len(names), 1, 1)
    hmms = Hmms(names, np.zeros(shape[:2]), np.tile(prior[0], shape), np.tile(prior[1], shape))

    graphs = [hmms.graph(u.pronunciations) for u in utterances]
    pdfs = np.concatenate([_flat_start(u, hmms) for u in utterances])
    classes = [phone_class(name) or name for name in names]
    shared = STATES * np.repeat([classes.index(each) for each in classes], STATES)
    for iteration in range(settings.iterations):
        growth = np.clip(2.4 * (iteration + 1) / settings.iterations - 0.8, 0, 1)
        tied = by_class and iteration < settings.iterations // 2
        pdfs = np.where(pdfs < 0, -1, shared[pdfs]) if tied else pdfs
        hmms = _reestimate(hmms, speech, pdfs, round(settings.gaussians**growth), prior)
        if tied:
            hmms = Hmms(names, hmms.log_weights[shared], hmms.means[shared], hmms.variances[shared])
        if iteration + 1 < settings.iterations:
            paths = hmms.align(zip(graphs, (u.frames for u in utterances), strict=True))
            pdfs = np.concatenate(
                [
                    np.full(len(u.frames), -1) if path is None else _pdfs(path, evenly=tied)
                    for u, path in zip(utterances, paths, strict=True)
                ]
            )
        progress((iteration + 1) / settings.iterations)
    return hmms


def _pdfs(path: Aligned, evenly: bool) -> np.ndarray:
    """States that share a model cannot tell their frames apart, so they get equal parts."""
    if not evenly:
        return path.pdfs
    sizes = [segment.end - segment.start for segment in path.segments()]
    states = np.concatenate([np.arange(size) * STATES // size for size in sizes])
    return path.pdfs // STATES * STATES + states


def _flat_start(utterance: Heard, hmms: Hmms) -> np.ndarray:
    """The states share the speech evenly. The ends and the long pauses are silence."""
    phones = [p for word in utterance.pronunciations for p in word[0] if p != BREAK] or [SILENCE]
    states = np.array([hmms.first_pdf(p) + state for p in phones for state in range(STATES)])
    speech = np.flatnonzero(utterance.is_speech)
    spoken = utterance.is_speech.copy()
    for before, after in pairwise(speech):
        spoken[before:after] |= after - before < 15  # a stop's closure is not a pause
    pdfs = hmms.first_pdf(SILENCE) + np.arange(len(spoken)) % STATES
    pdfs[spoken] = states[np.arange(spoken.sum()) * len(states) // spoken.sum()]
    return pdfs


def _reestimate(
    hmms: Hmms,
    frames: np.ndarray,
    pdfs: np.ndarray,
    gaussians: int,
    prior: tuple[np.ndarray, np.ndarray],
) -> Hmms:
    count, _, dims = hmms.means.shape
    log_weights = np.full((count, gaussians), _UNUSED)
    means, variances = (np.tile(moment, (count, gaussians, 1)) for moment in prior)
    order = np.argsort(pdfs, kind="stable")
    bounds = np.searchsorted(pdfs[order], np.arange(count + 1))
    for pdf in range(count):
        own = powers(frames[order[bounds[pdf] : bounds[pdf + 1]]].astype(float))
        if not len(own):
            log_weights[pdf, 0] = 0
            continue
        used = hmms.log_weights[pdf] > _UNUSED
        mixture = hmms.log_weights[pdf, used], hmms.means[pdf, used], hmms.variances[pdf, used]
        mixture = _split(*mixture, min(gaussians, len(own) // _FRAMES_PER_GAUSSIAN))
        for _ in range(2):
            scores = own @ coefficients(*mixture).T
            shares = np.exp(scores - scores.max(axis=1, keepdims=True))
            sums = (shares / shares.sum(axis=1, keepdims=True)).T @ own
            mass = sums[:, :1] + 1e-6
            mean = sums[:, 1 : 1 + dims] / mass
            scatter = (sums[:, 1 + dims :] - mass * mean**2).clip(0)
            variance = (scatter + _PRIOR_FRAMES * prior[1]) / (mass + _PRIOR_FRAMES)
            mixture = np.log(mass[:, 0] / mass.sum()), mean, np.maximum(variance, prior[1] / 100)
        size = len(mixture[0])
        log_weights[pdf, :size], means[pdf, :size], variances[pdf, :size] = mixture
    return Hmms(hmms.phones, log_weights, means, variances)


def _split(
    log_weights: np.ndarray, means: np.ndarray, variances: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Halve the heaviest Gaussian until there are `size`."""
    while len(log_weights) < size:
        heaviest = int(log_weights.argmax())
        rows = [*range(len(log_weights)), heaviest]
        log_weights, means, variances = log_weights[rows], means[rows], variances[rows]
        signs = np.random.default_rng(len(rows)).choice([-1, 1], means.shape[1])
        step = 0.2 * signs * np.sqrt(variances[heaviest])
        log_weights[[heaviest, -1]] -= np.log(2)
        means[heaviest] += step
        means[-1] -= step
    return log_weights, means, variances
