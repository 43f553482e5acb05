"""A regression from several views of an utterance to its ratings. It keeps no recording's vector.

A ridge regression predicts every scale, each from the mix of views that suits it best. It pays for
any difference between the scores of a recording and of its copies in other rooms. A link then bends
those predictions into the score of one scale, which lets the scales learn from each other.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from earmark.systems.base import State

# A speaker who is left out still has a say through their copies, which would flatter smaller ones.
PENALTIES = 10.0 ** np.arange(2.5, -1.1, -0.5)
COPIES_WEIGHT = 1.0  # of a copy's squared move, beside a squared error
ITEMS_WEIGHT = 0.2  # likewise, of an item's distance from the others that share its rating
TIE = 1.03  # squared errors so close are equal, and the simpler fit is taken
_SAMPLE = 2048  # utterances, from which each view's components are found
_COMPONENTS = 256  # of a view
_LIMIT = 8  # deviations
_WAVES, _BEND, _STRAIGHT = 128, 1.1, 0.2  # the link's size, its waves' frequency, its line's weight
_LINK_VARIANCE = 0.3  # of the ratings', which the link is expected to explain
_BLOCK = 512


class Examples:
    """Utterances and their copies, in the principal components of each view.

    Time and memory grow linearly with their number.
    """

    def __init__(self, rows: Iterable[np.ndarray], widths: Sequence[int]) -> None:
        """Each is [versions, all views' dims], the original first. Give them in random order."""
        rows = iter(rows)
        sample = list(islice(rows, _SAMPLE))
        self.state = normaliser(np.stack([each[0] for each in sample]))
        spans = list(pairwise(np.cumsum([0, *widths])))
        standard = standardise(self.state, np.vstack(sample))
        self.bases = [components(standard[:, start:end], _COMPONENTS) for start, end in spans]

        versions, blocks = list[int](), []
        for block in _blocks(chain(sample, rows)):
            versions += map(len, block)
            standard = standardise(self.state, np.vstack(block))
            views = zip(spans, self.bases, strict=True)
            blocks.append(np.hstack([standard[:, a:b] @ basis for (a, b), basis in views]))
        self.features = np.vstack(blocks)  # [all versions of all utterances, components]
        self.owners = np.arange(len(versions)).repeat(versions)
        self.originals = np.cumsum(versions) - versions

    def gains(self, mix: Sequence[float]) -> np.ndarray:
        """For each component, so that a view has its share of the variance whatever its width."""
        widths, sizes = np.transpose([basis.shape for basis in self.bases])
        shares = np.pad(mix, (0, len(widths) - len(mix))) / sum(mix)
        return np.sqrt(shares / widths.clip(1), dtype=np.float32).repeat(sizes)

    def expand(self, weights: np.ndarray) -> np.ndarray:
        """From weights of components to those of the views' own dimensions."""
        parts = np.split(weights, np.cumsum([basis.shape[1] for basis in self.bases])[:-1])
        return np.vstack([basis @ part for basis, part in zip(self.bases, parts, strict=True)])


class _Ridge(NamedTuple):
    weights: np.ndarray  # [scales, components]
    left_out: np.ndarray  # [scales, utterances], each as predicted without its speaker
    errors: np.ndarray  # [scales]
    penalties: np.ndarray  # [scales]


class Head:
    """All of a fit that the scales share."""

    def __init__(
        self,
        examples: Examples,
        mixes: Sequence[Sequence[float]],
        targets: np.ndarray,
        groups: np.ndarray,
        speakers: np.ndarray,
    ) -> None:
        """`targets` is [utterances, scales]. Utterances of one group share one rating, which their
        mean score is to match. A mix gives each view's share; list the simplest first.
        """
        self.examples = examples
        _, first, self._groups = np.unique(groups, return_index=True, return_inverse=True)
        self._speakers = np.unique(speakers, return_inverse=True)[1]
        self._group_speakers = self._speakers[first]
        self._offsets, self._units = targets[first].mean(axis=0), targets[first].std(axis=0) + 1e-9
        self._targets = ((targets[first] - self._offsets) / self._units).astype(np.float32)

        own = examples.features[examples.originals]
        self._centre = self._means(own).mean(axis=0)
        own -= self._centre
        scatter = self._scatter(own)
        self._fits = [(len(mix), self._ridge(own, scatter, examples.gains(mix))) for mix in mixes]

    def state(self, scale: int, extras: np.ndarray, views: int | None = None) -> State:
        """`extras` is [utterances, any]: more inputs, which only this scale's link sees. With
        `views`, it is for inputs that have only so many of them.
        """
        views = views or len(self.examples.bases)
        fits = [fit for needed, fit in self._fits if needed <= views]
        chosen = _first_best(np.array([each.errors for each in fits]))
        every = np.arange(len(chosen))
        best = _Ridge(*(np.array(part)[chosen, every] for part in zip(*fits, strict=True)))
        left_out, dims = best.left_out.T, sum(map(len, self.examples.bases[:views]))
        width = len(chosen) + extras.shape[1]
        state = {name: values[:dims] for name, values in self.examples.state.items()} | {
            "weights": self.examples.expand(best.weights.T)[:dims],
            "biases": -best.weights @ self._centre,
            "extras": np.stack([extras.mean(axis=0), extras.std(axis=0) + 1e-3]),
            "waves": np.random.default_rng(0).normal(0, _BEND / np.sqrt(width), (width, _WAVES)),
            "offset": self._offsets[[scale]],
            "mix": chosen[[scale]],
            "penalty": best.penalties[[scale]],
        }
        features = self._means(_link_features(state, left_out, extras))
        residuals = self._targets[:, scale] - self._means(left_out)[:, scale]
        penalty = (np.mean(residuals**2) + 1e-3) / _LINK_VARIANCE * np.eye(features.shape[1])
        link = np.linalg.solve(features.T @ features + penalty, features.T @ residuals)
        link[2 * _WAVES + scale] += 1 / _STRAIGHT  # the score that the link corrects
        return state | {"link": link * self._units[scale]}

    def _means(self, rows: np.ndarray) -> np.ndarray:
        """From a row for each utterance to one for each group."""
        sizes = np.bincount(self._groups)
        ordered = rows[np.argsort(self._groups, kind="stable")]
        return np.add.reduceat(ordered, sizes.cumsum() - sizes) / sizes[:, None].astype(rows.dtype)

    def _scatter(self, own: np.ndarray) -> np.ndarray:
        """The quadratic form of all that weights pay for: errors, and moves of copies and items."""
        examples, means = self.examples, self._means(own)
        scatter = means.T @ means
        if copies := len(examples.features) - len(own):
            moves = examples.features - examples.features[examples.originals[examples.owners]]
            scatter += moves.T @ moves * (COPIES_WEIGHT * len(means) / copies)
        if len(means) < len(own):
            apart = own - means[self._groups]
            scatter += apart.T @ apart * (ITEMS_WEIGHT * len(means) / len(own))
        return scatter

    def _ridge(self, own: np.ndarray, scatter: np.ndarray, gains: np.ndarray) -> _Ridge:
        """For each scale, with the penalty that errs least when each speaker is left out in turn.

        With H a speaker's block of the hat matrix, their residuals in a fit without them are
        (I - H)^-1 times those in the whole fit, so nothing is fitted again.
        """
        used = np.flatnonzero(gains)
        values, vectors = _eigen(scatter[np.ix_(used, used)] * np.outer(gains[used], gains[used]))
        vectors *= gains[used, None]
        features = own[:, used] @ vectors
        means = self._means(features)
        shrinkage = (1 / (values.clip(0) + PENALTIES[:, None, None])).astype(np.float32)
        weights = shrinkage.mT * (means.T @ self._targets)  # [penalties, components, scales]
        residuals, left_out = self._targets - means @ weights, features @ weights
        speakers = map(_indices_of_each, (self._speakers, self._group_speakers))
        for items, groups in zip(*speakers, strict=True):
            theirs = means[groups := groups[:_BLOCK]]
            influence = (theirs * shrinkage).mT  # [penalties, components, groups]
            unheard = np.linalg.solve(
                np.eye(len(groups)) - theirs @ influence, residuals[:, groups]
            )
            left_out[:, items] -= features[items] @ (influence @ unheard.astype(np.float32))
        errors = np.array([((self._means(x) - self._targets) ** 2).sum(axis=0) for x in left_out])
        best, scales = _first_best(errors), np.arange(errors.shape[1])
        expanded = np.zeros((len(scales), len(gains)), np.float32)
        expanded[:, used] = weights[best, :, scales] @ vectors.T
        return _Ridge(expanded, left_out[best, :, scales], errors.min(axis=0), PENALTIES[best])


def predict_head(state: State, inputs: np.ndarray, extras: np.ndarray) -> np.ndarray:
    """[utterances, all views' dims] to scores. In float64, so that batching leaves no trace."""
    heard = standardise(state, inputs).astype(float) @ state["weights"] + state["biases"]
    return _link_features(state, heard, extras) @ state["link"] + state["offset"]


def normaliser(rows: np.ndarray) -> State:
    variances = rows.var(axis=0)
    deviation = np.sqrt(variances + variances.mean() * 1e-6 + 1e-10)
    return {"mean": rows.mean(axis=0), "deviation": deviation}


def standardise(state: State, inputs: np.ndarray) -> np.ndarray:
    return ((inputs - state["mean"]) / state["deviation"]).clip(-_LIMIT, _LIMIT)


def components(rows: np.ndarray, most: int) -> np.ndarray:
    """[dims, components]: the directions in which the rows vary most."""
    if len(rows) < rows.shape[1]:
        return np.linalg.svd(rows, full_matrices=False)[2][:most].T
    return _eigen(rows.T @ rows)[1][:, -most:]


def _eigen(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.linalg import eigh  # numpy's works in float64, which takes twice as long

    return eigh(scatter, driver="evd")


def _link_features(state: State, heard: np.ndarray, extras: np.ndarray) -> np.ndarray:
    """Random Fourier features, which stand in for a Gaussian kernel, and the inputs themselves."""
    extras = ((extras - state["extras"][0]) / state["extras"][1]).clip(-_LIMIT, _LIMIT)
    inputs = np.hstack([heard, extras])
    phases = inputs @ state["waves"]
    waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(phases.shape[1])
    return np.hstack([waves, _STRAIGHT * inputs])


def _first_best(errors: np.ndarray) -> np.ndarray:
    """For each column, the first row that ties with the least."""
    return (errors <= TIE * errors.min(axis=0)).argmax(axis=0)


def _indices_of_each(numbers: np.ndarray) -> list[np.ndarray]:
    """Those of the 0s, of the 1s, and so on."""
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])


def _blocks(rows: Iterator[np.ndarray]) -> Iterator[list[np.ndarray]]:
    while block := list(islice(rows, _BLOCK)):
        yield block
