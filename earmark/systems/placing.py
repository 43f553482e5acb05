"""Where each phone of a prompt was said, and what was heard there."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.align.graph import STATES, Pronunciations, build_graph
from earmark.align.hmm import UNSEEN, Aligned
from earmark.align.search import best_paths
from earmark.config import Config
from earmark.corpus.pcm import to_pcm
from earmark.corpus.utterance import Utterance
from earmark.features.pretrained.summary import Summary, goodness, unpack
from earmark.features.pretrained.waveform import speech_samples
from earmark.phonetics.lexicon import Lexicon, words_of
from earmark.phonetics.phones import BREAK, SILENCE
from earmark.systems.base import Fitting, State, from_array, nest, unnest
from earmark.systems.dataset import Dataset

_STEP = 0.01  # seconds, for a frame of the search
_SHRINKAGE = 0.05  # of a covariance towards its diagonal, however many rows there are
_AT_CUT = 10.0  # nats a step
_ACOUSTIC_SCALE = 0.3  # a pretrained model's frames overlap, so each counts for less


@dataclass(frozen=True)
class Said:
    """One utterance's words and phones. It depends on no rating."""

    words: list[str]
    phones: list[str]
    owners: np.ndarray  # [phones]: each one's word
    times: np.ndarray  # [phones, 2]: seconds in the recording, or NaN if they could not be placed
    states: np.ndarray  # [phones, width]: the mean of each one's frames
    goodness: np.ndarray  # [phones]: of its own model against the best, over those frames
    word_states: np.ndarray  # [words, width], where the width may be 0
    word_goodness: np.ndarray  # [words]

    def by_word(self, values: np.ndarray) -> np.ndarray:
        """The mean of each word's phones."""
        return np.bincount(self.owners, values) / np.bincount(self.owners)


class Placer:
    """From a fitted state: the "lexicon", and under "details" the phones that have models."""

    def __init__(self, state: State, config: Config) -> None:
        self._state, self._language = state, config.language
        self._own = unnest("details", state)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {phone: n for n, phone in enumerate(from_array(self._own["phones"]))}

    def number(self, phone: str) -> int:
        return self.numbers.get(phone, self.numbers[UNSEEN])

    @cached_property
    def lexicon(self) -> Lexicon:
        stored = from_array(self._state["lexicon"])
        return Lexicon(self._language, {w: list(map(tuple, each)) for w, each in stored.items()})

    def pronunciations(self, utterance: Utterance, words: list[str]) -> Pronunciations:
        """Ratings count the phones that the corpus gives, or else those of the usual form."""
        if len(utterance.phones) == len(words) and all(utterance.phones):
            return [[phones] for phones in utterance.phones]
        most = 1 if "usual_forms" in self._own else None
        found = self.lexicon.pronounce_all(words)
        return [[way for way in ways if set(way) - {BREAK}][:most] or [("'",)] for ways in found]

    def place(
        self,
        utterance: Utterance,
        scores: np.ndarray,
        times: np.ndarray,
        frames: np.ndarray,
        rows: np.ndarray,
    ) -> Said | None:
        """From each step's log likelihoods, times, and row of `frames`. None without words."""
        if not (words := words_of(utterance.text, self._language)):
            return None
        ways = self.pronunciations(utterance, words)
        graph = build_graph(ways, lambda phone: STATES * self.number(phone))
        (nodes,) = best_paths([graph], [scores])
        if nodes is None:  # too few frames for the phones, so each has them all
            pairs = [(p, n) for n, each in enumerate(ways) for p in each[0] if p != BREAK]
            spans, ratios = np.tile([0, len(scores)], (len(pairs), 1)), np.full(len(pairs), np.nan)
            seconds = np.full(spans.shape, np.nan)
        else:
            aligned = Aligned(graph, nodes, scores)
            spoken = [segment for segment in aligned.segments() if segment.word is not None]
            pairs = [(segment.phone, segment.word or 0) for segment in spoken]
            spans = np.array([(segment.start, segment.end) for segment in spoken])
            own = phone_ratios(scores)[np.arange(len(nodes)), aligned.pdfs // STATES]
            ratios = np.array([own[start:end].mean() for start, end in spans])
            seconds = np.column_stack([times[spans[:, 0], 0], times[spans[:, 1] - 1, 1]])
        phones, owners = [phone for phone, _ in pairs], np.array([word for _, word in pairs])
        by_word = np.bincount(owners, ratios) / np.bincount(owners)
        return Said(
            *(words, phones, owners, seconds.clip(0, utterance.duration)),
            *(
                np.array([frames[rows[start:end]].mean(axis=0) for start, end in spans]),
                goodness(ratios),
            ),
            *(np.empty((len(words), 0), np.float32), goodness(by_word)),
        )

    def from_summary(self, utterance: Utterance, summary: Summary) -> Said | None:
        """By a pretrained model's frames, and with its own opinion of each word."""
        if summary.transcript:
            utterance = replace(utterance, text=summary.transcript, phones=())
        if not (utterance.text and len(summary.frames)):
            return None
        frames, (starts, lengths) = unpack(summary.frames), summary.runs.reshape(-1, 2).T
        scores = discriminate(unnest("aligner", self._own), frames) * np.float32(_ACOUSTIC_SCALE)
        # The search takes shorter steps than the model, whose states are interpolated.
        steps = np.arange(max(round(float(lengths.sum()) / _STEP), 1))
        places = ((steps + 0.5) * len(frames) / len(steps)).clip(max=len(frames) - 1)
        before = places.astype(int)
        share = (places - before).astype(np.float32)[:, None]
        scores = (1 - share) * scores[before] + share * scores[np.ceil(places).astype(int)]
        offsets = np.cumsum(lengths, dtype=float) - lengths
        run = np.searchsorted(offsets, (steps + 0.5) * _STEP) - 1
        times = (steps * _STEP + (starts - offsets)[run])[:, None] + [0, _STEP]
        # Little is left of a pause that was cut short, so silence is favoured there.
        silence = STATES * self.number(SILENCE)
        for cut in np.flatnonzero(np.diff(run)):
            scores[max(cut - 1, 0) : cut + 3, silence : silence + STATES] += _AT_CUT
        scores -= scores.max(axis=1, keepdims=True)
        said = self.place(utterance, scores, times, frames, before)
        if said and len(summary.words) == len(said.words):
            said = replace(said, word_goodness=goodness(summary.words))
            if len(summary.word_states):
                said = replace(said, word_states=unpack(summary.word_states))
        return said


def fit_aligner(
    train: Dataset, kind: str, placer: Placer, config: Config, fitting: Fitting
) -> tuple[list[str], State] | None:
    """The phones, and a classifier of a pretrained model's frames into their states.

    HMMs on MFCCs teach it, since their short windows put the boundaries where the sound changes.
    None if the speech has no prompts, or its features no frames.
    """
    from earmark.align.training import FrontEnd, train_hmms, training_sample

    front_end, heard, states = FrontEnd(config, placer.lexicon), [], []
    for u in training_sample(train.utterances, config.hmm, fitting.seed):
        if len(packed := Summary.from_matrix(train.features(kind, u)).frames):
            samples = speech_samples(train.source.recorded(u), config.front_end)
            if (each := front_end(to_pcm(samples * 2**13), u.text)).words:
                heard.append(replace(each, pronunciations=placer.pronunciations(u, each.words)))
                states.append((packed, len(samples) / 160))
    if not heard:
        return None
    hmms = train_hmms(heard, config.hmm, lambda fraction: None, by_class=True)
    paths = hmms.align((hmms.graph(each.pronunciations), each.frames) for each in heard)

    def examples() -> Iterable[tuple[np.ndarray, np.ndarray]]:
        for each, path, (packed, steps) in zip(heard, paths, states, strict=True):
            frames = unpack(packed)
            # An MFCC frame's centre is one step after its start.
            wanted = np.rint(np.arange(len(frames)) * steps / len(frames)).astype(int) - 1
            found = np.searchsorted(each.kept, wanted).clip(max=len(each.kept) - 1)
            if path and (known := each.kept[found] == wanted).any():
                yield frames[known], path.pdfs[found[known]]

    aligner = fit_discriminant(examples(), STATES * len(hmms.phones))
    return (hmms.phones, nest("aligner", aligner)) if aligner else None


def fit_discriminant(examples: Iterable[tuple[np.ndarray, np.ndarray]], classes: int) -> State:
    """Gaussians with one covariance, from blocks of rows and their classes. Empty without any."""
    counts, sums, scatter, origin = np.zeros(classes), 0.0, 0.0, None
    for rows, labels in examples:
        origin = rows.mean(axis=0) if origin is None else origin  # keeps float32 products exact
        members, rows = np.eye(classes, dtype=np.float32)[labels], rows - origin
        counts += members.sum(axis=0)
        sums += (members.T @ rows).astype(float)
        scatter += (rows.T @ rows).astype(float)
    if origin is None:
        return {}
    centre = np.sum(sums, axis=0) / counts.sum()
    means = (sums + centre) / (counts[:, None] + 1)  # a class that was never met is like all speech
    within = (scatter - means.T @ (2 * sums - counts[:, None] * means)) / counts.sum()
    variances = np.diag(within) + np.trace(within) / len(within) / 100 + 1e-6
    within += np.diag(variances * (_SHRINKAGE + len(within) / counts.sum()))
    weights = np.linalg.solve(within, (means - centre).T)
    bias = -((means + centre) / 2 + origin).T * weights
    return {"weights": weights.astype(np.float32), "bias": bias.sum(axis=0).astype(np.float32)}


def discriminate(discriminant: State, rows: np.ndarray) -> np.ndarray:
    """[rows, classes]: log likelihoods, less that of the rows' mean class."""
    return rows @ discriminant["weights"] + discriminant["bias"]


def phone_ratios(scores: np.ndarray) -> np.ndarray:
    """[frames, pdfs] to [frames, phones]: each phone's log likelihood, less the best one's."""
    by_phone = scores.reshape(len(scores), -1, STATES).max(axis=2)
    return by_phone - by_phone.max(axis=1, keepdims=True)
