"""Word and phone scores, for any system that can place a prompt's phones. See docs/words.md.

A level's scores are of one of three kinds. "rated" ones are learnt from that level's ratings.
"calibrated" ones are the utterance's score, moved up or down by each part's goodness. "raw" ones
are that goodness alone, where nothing was rated.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from earmark.config import Config
from earmark.corpus.utterance import Utterance
from earmark.features.pretrained.summary import Summary, goodness
from earmark.jobs.seeds import derive_seed
from earmark.phonetics.lexicon import read_lexicon
from earmark.systems.base import (
    Fitting,
    PhoneScore,
    State,
    WordScore,
    as_array,
    fit_line,
    nest,
    unnest,
)
from earmark.systems.dataset import Dataset
from earmark.systems.joint_network import Inputs, Levels, fit_joint, predict_joint
from earmark.systems.placing import Placer, Said, discriminate, fit_aligner, fit_discriminant

_LEVELS = ("phone", "word")  # in the order of `Levels`
_FEWEST_RATINGS = 50  # of a level, for it to be learnt
_HOURS, _RATED_HOURS = 1, 6  # of speech that a fit takes: without ratings of parts, and with them
_COMPONENTS = {"phone": 192, "word": 256}
_ROWS_PER_COMPONENT = 20  # so that no component is one recording's
_TEMPERATURE = 4.0  # a discriminant is too sure of itself by about this much
_SHARE, _HALF_SHARE_AT = 0.5, 200  # the network's say in an utterance's score; rated utterances
_PLAINLY_WRONG = 3.0  # a loss of goodness, and no less, may move a score across its whole scale
_LIMIT = 6.0  # deviations


def detail_kinds(state: State) -> dict[str, str]:
    """By level. Empty if the state cannot score words."""
    if "details.phones" not in state:
        return {}
    unrated = "calibrated" if "details.slope" in state else "raw"
    return {
        level: "rated" if f"details.{level}.ratings" in state else unrated
        for level in reversed(_LEVELS)
    }


def fit_details(train: Dataset, config: Config, fitting: Fitting, kind: str = "encoder") -> State:
    """From a pretrained model's features. Empty if there is nothing to score words with."""
    if not fitting.details:
        return {}

    def with_text(u: Utterance) -> Utterance:
        return (
            u
            if u.text
            else replace(u, text=Summary.from_matrix(train.features(kind, u)).transcript)
        )

    train = replace(train, utterances=list(map(with_text, train.utterances)))
    state = start_details(train, config)
    if not (found := fit_aligner(train, kind, Placer(state, config), config, fitting)):
        return {}
    state |= nest("details", found[1] | {"phones": as_array(found[0])})
    placer = Placer(state, config)

    def place(data: Dataset) -> Iterator[Said | None]:
        summaries = map(Summary.from_matrix, data.all_features(kind))
        return map(placer.from_summary, data.utterances, summaries)

    return fit_scores(state, place, train, config, fitting)


def start_details(train: Dataset, config: Config) -> State:
    """What says how words are pronounced."""
    state = {"lexicon": as_array(read_lexicon(config.lexicon) if config.lexicon else {})}
    for u in train.utterances:
        if not u.phones and any(len(place) == 2 for place in train.part_ratings.get(u.id, ())):
            return state | {"details.usual_forms": np.ones(1)}
    return state


def fit_scores(
    state: State,
    place: Callable[[Dataset], Iterable[Said | None]],
    train: Dataset,
    config: Config,
    fitting: Fitting,
) -> State:
    """`state`, which is enough for a `Placer`, with all that a `Detailer` needs besides."""
    data = _sample(train, fitting.seed)
    pairs = [(u, said) for u, said in zip(data.utterances, place(data), strict=True) if said]
    if not pairs:
        return {}
    saids, targets = [said for _, said in pairs], [_targets(data, *pair) for pair in pairs]
    sign, placer = 1 if config.scale.higher_is_better else -1, Placer(state, config)

    names = np.array([placer.number(phone) for said in saids for phone in said.phones])
    states = np.concatenate([said.states for said in saids])
    well = _well_said(saids, targets, sign)
    counts = np.bincount(names[well], minlength=len(placer.numbers))
    own = nest("models", fit_discriminant([(states[well], names[well])], len(counts)))
    own["known"] = counts > 0
    state = state | nest("details", own)
    detailer = Detailer(state, config)

    wholes = np.concatenate([each[2] for each in targets])
    if (rated := np.isfinite(wholes)).any():
        # A line through the sittings' means, since single words are noisy and would flatten it.
        raw = np.array([said.by_word(detailer.raw(said)).mean() for said in saids])[rated]
        _, sitting = np.unique(
            np.array([" ".join(u.sitting) for u, _ in pairs])[rated], return_inverse=True
        )
        means = (np.bincount(sitting, x) / np.bincount(sitting) for x in (raw, wholes[rated]))
        steepest = (config.scale.high - config.scale.low) / _PLAINLY_WRONG
        state["details.slope"] = sign * np.clip(sign * fit_line(*means)[:1], 0, steepest)

    levels = dict(
        zip((*_LEVELS, "whole"), map(np.concatenate, zip(*targets, strict=True)), strict=True)
    )
    learnt = {name: x for name, x in levels.items() if np.isfinite(x).sum() >= _FEWEST_RATINGS}
    if not learnt.keys() & set(_LEVELS):
        return state
    members = np.eye(len(counts), dtype=np.float32)[names[well]]
    centres = (members.T @ states[well] + states.mean(axis=0)) / (counts[:, None] + 1)
    word_states = np.concatenate(
        [x.word_states for x in saids if x.word_states.size] or [np.empty((1, 0))]
    )
    cues = np.concatenate([detailer.cues(said) for said in saids])
    own = {
        "phone.centres": centres.astype(np.float32),
        "phone.axes": _principal_axes(states - centres[names].astype(np.float32), "phone"),
        "word.centre": word_states.mean(axis=0),
        "word.axes": _principal_axes(word_states - word_states.mean(axis=0), "word"),
        "cues": np.array([cues.mean(axis=0), cues.std(axis=0) + 1e-6]),
        "share": np.array([_SHARE * rated.sum() / (rated.sum() + _HALF_SHARE_AT)]),
    }
    moments = {name: np.array([np.nanmean(x), np.nanstd(x) + 1e-9]) for name, x in learnt.items()}
    state |= nest("details", own | {f"{name}.ratings": x for name, x in moments.items()})
    mean, deviation = np.array([moments.get(name, [np.nan] * 2) for name in levels]).T
    scaled = [tuple((x - mean[n]) / deviation[n] for n, x in enumerate(each)) for each in targets]
    inputs = list(map(Detailer(state, config).inputs, saids))
    return state | nest("details.network", fit_joint(inputs, scaled, len(counts), fitting.seed))


class Detailer:
    """For a state whose `detail_kinds` are not empty."""

    def __init__(self, state: State, config: Config) -> None:
        self.placer, self._scale = Placer(state, config), config.scale
        self._own = unnest("details", state)

    def score(
        self, utterance: Utterance, summary: Summary, overall: float
    ) -> tuple[float, list[WordScore]]:
        """From a pretrained model's features; see `judge`."""
        score, words = self.judge(self.placer.from_summary(utterance, summary), overall)
        return overall if summary.transcript else score, words  # the network learnt from prompts

    def judge(self, said: Said | None, overall: float) -> tuple[float, list[WordScore]]:
        """The utterance's score, which is `overall` unless a network has a say, and its words."""
        if said is None:
            return overall, []
        own, learnt = self._own, dict[str, np.ndarray]()
        if self._network:
            found = predict_joint(self._network, self.inputs(said))
            for name, standard in zip((*_LEVELS, "whole"), found, strict=True):
                if (moments := own.get(f"{name}.ratings")) is not None:
                    learnt[name] = moments[0] + moments[1] * standard
        # Without the recogniser's reading of the words, the network has little to add.
        if "whole" in learnt and said.word_states.size:
            overall += float(own["share"][0] * (learnt["whole"][0] - overall))
        raw = self.raw(said)
        scores = {"phone": raw, "word": said.by_word(raw)}
        centre = scores["word"].mean()
        for level in _LEVELS:
            if level in learnt:
                scores[level] = learnt[level].clip(*self._scale.at(level).range)
            elif "slope" in own:
                moved = overall + own["slope"] * (scores[level] - centre)
                scores[level] = moved.clip(*self._scale.range)
        return overall, _assemble(said, scores["word"], scores["phone"])

    def raw(self, said: Said) -> np.ndarray:
        """Each phone's goodness: the mean of its own and its word's."""
        return (self._opinions(said)[:, 0] + said.word_goodness[said.owners]) / 2

    def cues(self, said: Said) -> np.ndarray:
        """[phones, cues]: how well each was said, how long it and the pauses beside it are, and
        where it stands.
        """
        starts, ends = np.nan_to_num(said.times).T
        pauses = np.log1p(100 * np.pad(starts[1:] - ends[:-1], 1).clip(0))
        borders = np.pad(np.diff(said.owners), 1, constant_values=1)
        rows = np.arange(len(starts))
        return np.column_stack([
            *(said.word_goodness[said.owners], said.goodness, self._opinions(said)),
            *(np.log1p(100 * (ends - starts)), pauses[:-1], pauses[1:]),
            *(borders[:-1], borders[1:], rows == 0, rows == rows[-1]),
            np.log(np.bincount(said.owners))[said.owners],
        ])  # fmt: skip

    def inputs(self, said: Said) -> Inputs:
        own, names, sizes = self._own, self._names(said), np.bincount(said.owners)
        # Among hundreds of components, the few cues must be louder to be noticed.
        cues = 2 * ((self.cues(said) - own["cues"][0]) / own["cues"][1]).clip(-_LIMIT, _LIMIT)
        phones = (said.states - own["phone.centres"][names]) @ own["phone.axes"]
        words = np.zeros((len(sizes), own["word.axes"].shape[1]))
        if said.word_states.size and words.size:
            words = (said.word_states - own["word.centre"]) @ own["word.axes"]
        phones = np.hstack([phones, cues], dtype=np.float32)
        words = np.hstack([words, cues[np.cumsum(sizes) - 1, :1]], dtype=np.float32)
        return Inputs(phones, names, words, sizes)

    @cached_property
    def _network(self) -> State:
        return unnest("network", self._own)

    def _names(self, said: Said) -> np.ndarray:
        return np.array([self.placer.number(phone) for phone in said.phones])

    def _opinions(self, said: Said) -> np.ndarray:
        """[phones, 3], by the models of well-said phones: the goodness of its own, that one's lead
        over the best of the others, and its likelihood. A phone without a model is as its word.
        """
        names, rows = self._names(said), np.arange(len(said.phones))
        scores = discriminate(unnest("models", self._own), said.states) / _TEMPERATURE
        own = scores[rows, names]
        posterior = goodness(own - np.logaddexp.reduce(scores, axis=1))
        scores[rows, names] = -np.inf
        opinions = np.column_stack([posterior, np.arcsinh(own - scores.max(axis=1)), own])
        lacking = ~self._own["known"][names] | np.isnan(said.times[:, 0])
        opinions[lacking, 0] = said.word_goodness[said.owners[lacking]]
        return opinions


def _sample(train: Dataset, seed: int) -> Dataset:
    """Those with rated parts first, so that a large corpus costs no more than a middling one."""
    ranked = sorted(
        (u for u in train.utterances if u.text),
        key=lambda u: (
            not train.part_ratings.get(u.id),
            u.id not in train.ratings,
            derive_seed(seed, u.id),
        ),
    )
    hours = np.cumsum([0, *(u.duration for u in ranked)]) / 3600
    chosen = {
        u.id
        for u, before in zip(ranked, hours, strict=False)
        if before < (_RATED_HOURS if train.part_ratings.get(u.id) else _HOURS)
    }
    return train.where(lambda u: u.id in chosen)


def _targets(data: Dataset, utterance: Utterance, said: Said) -> Levels:
    given = data.part_ratings.get(utterance.id, {})
    sizes = list(enumerate(np.bincount(said.owners).tolist(), 1))
    phones = [given.get((word, n + 1), np.nan) for word, size in sizes for n in range(size)]
    words = [given.get((word,), np.nan) for word, _ in sizes]
    return np.array(phones), np.array(words), np.array([data.ratings.get(utterance.id, np.nan)])


def _well_said(saids: list[Said], targets: list[Levels], sign: int) -> np.ndarray:
    """The better half of all the phones, by the finest level at which most have a rating."""
    spread = [
        (phones, words[said.owners], whole.repeat(len(phones)))
        for said, (phones, words, whole) in zip(saids, targets, strict=True)
    ]
    for level in zip(*spread, strict=True):
        if np.isfinite(merit := sign * np.concatenate(level)).mean() > 0.5:
            return merit >= np.nanmedian(merit)
    return np.ones(len(merit), bool)


def _principal_axes(centred: np.ndarray, level: str) -> np.ndarray:
    """[width, components], half whitened, and scaled so that the mean variance is 1."""
    count = min(_COMPONENTS[level], centred.shape[1], len(centred) // _ROWS_PER_COMPONENT)
    if not count:
        return np.empty((centred.shape[1], 0), np.float32)
    scatter = (centred.T @ centred).astype(float) / len(centred)
    deviations = np.sqrt(np.diag(scatter)) + 1e-6
    values, axes = np.linalg.eigh(scatter / np.outer(deviations, deviations))
    sizes = np.sqrt(values[-count:].clip(1e-3))
    return (axes[:, -count:] / np.sqrt(sizes * sizes.mean()) / deviations[:, None]).astype(
        np.float32
    )


def _assemble(said: Said, words: np.ndarray, phones: np.ndarray) -> list[WordScore]:
    times = [[None if np.isnan(t) else round(t, 3) for t in pair] for pair in said.times.tolist()]
    parts: list[list[PhoneScore]] = [[] for _ in said.words]
    for owner, phone, score, pair in zip(
        said.owners, said.phones, phones.tolist(), times, strict=True
    ):
        parts[owner].append(PhoneScore(phone, score, *pair))
    return [
        WordScore(word, score, own[0].start, own[-1].end, tuple(own))
        for word, score, own in zip(said.words, words.tolist(), parts, strict=True)
    ]
