"""Word and phone scores, judged on the same resamples of speakers as whole utterances are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from earmark.config import Scale
from earmark.corpus.utterance import Utterance
from earmark.evaluate.comparison import mean_correlations, shared_correlation
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.metrics import correlation, estimate, mae, pearson, rmse
from earmark.evaluate.results import Figures, PartGroup, Parts
from earmark.evaluate.sample import Level, Sample, rater_table
from earmark.ratings import table
from earmark.ratings.table import CONSENSUS, PARTS, split_id

Groups = dict[str, Callable[[Utterance], object]]  # by title: who belongs


@dataclass(frozen=True)
class _Items:
    """Rated words or phones."""

    utterances: np.ndarray  # [items]: rows of the sample
    ratings: np.ndarray  # [items]: the raters' consensus
    given: np.ndarray  # [raters, items]
    scores: dict[str, np.ndarray]  # by system: [items], running the way that the scale does
    on_scale: set[str]  # the systems whose scores are in the ratings' units


def judge_parts(evidence: Evidence, scale: Scale, groups: Groups) -> Iterator[tuple[str, Parts]]:
    """For each level that is rated or scored. Only what every system scored counts."""
    rows = {u.id: row for row, u in enumerate(evidence.tested)}
    for level in PARTS:
        scores = {
            name: own
            for name in evidence.systems
            if (own := {r.id: r.value for r in evidence.rows(scale.name, name) if r.level == level})
        }
        if not scores:
            continue
        kinds = {name: evidence.systems[name].kinds.get(level, "rated") for name in scores}
        by_rater = evidence.ratings.parts_by_rater(scale.name, level)
        rated = {id: rows[utt] for id in by_rater if (utt := split_id(id, level)[0]) in rows}
        ids = sorted(id for id in rated if all(id in each for each in scores.values()))
        consensus = CONSENSUS[scale.at(level).consensus]
        items = _Items(
            np.array([rated[id] for id in ids], int),
            np.array([consensus(by_rater[id].values()) for id in ids]),
            rater_table([by_rater[id] for id in ids]),
            {
                name: _direction(kinds[name], scale) * np.array([each[id] for id in ids])
                for name, each in scores.items()
            },
            {name for name, kind in kinds.items() if _is_on_scale(kind, scale, level)},
        )
        everyone: Groups = {"all": lambda u: True}
        judged = {t: _judge(evidence, items, keep) for t, keep in (everyone | groups).items()}
        found = {title: group for title, group in judged.items() if group}
        yield level, Parts(kinds=kinds, unscored=len(rated) - len(ids), groups=found)


def _direction(kind: str, scale: Scale) -> int:
    """A raw score is a goodness."""
    return -1 if kind == "raw" and not scale.higher_is_better else 1


def _is_on_scale(kind: str, scale: Scale, level: table.Level) -> bool:
    return kind == "rated" or (kind == "calibrated" and scale.at(level).range == scale.range)


def _judge(
    evidence: Evidence, items: _Items, keep: Callable[[Utterance], object]
) -> PartGroup | None:
    speech = evidence.tested
    rows = [row for row in np.unique(items.utterances).tolist() if keep(speech[row])]
    if not rows:
        return None
    kept = np.isin(items.utterances, rows)
    utterance = np.searchsorted(rows, items.utterances[kept])
    members = [speech[row] for row in rows]
    sample = Sample(members, {u.id: 0 for u in members}, evidence.resamples, evidence.seed)
    whole = sample.levels["utterance"]
    level = replace(whole, ratings=items.ratings[kept], speakers=whole.speakers[utterance])

    def figures(name: str) -> Figures:
        scores = items.scores[name][kept]
        within = (_less_own_mean(each, utterance) for each in (scores, level.ratings))
        draws = {"pearson": pearson(level, scores), "pearson_within": correlation(level, *within)}
        if name in items.on_scale:
            draws |= {"mae": mae(level, scores), "rmse": rmse(level, scores)}
        return {
            metric: estimate(each, level.num_speakers, sides=int(metric.startswith("pearson")))
            for metric, each in draws.items()
        }

    return PartGroup(
        items=len(utterance),
        speakers=level.num_speakers,
        systems={name: figures(name) for name in items.scores},
        raters=_raters(level, items.given[:, kept]),
    )


def _less_own_mean(values: np.ndarray, utterance: np.ndarray) -> np.ndarray:
    """What is left says where in an utterance the fault lies, and not how good the utterance is."""
    return values - (np.bincount(utterance, values) / np.bincount(utterance))[utterance]


def _raters(level: Level, given: np.ndarray) -> Figures:
    if len(given) < 2:
        return {}
    return mean_correlations(given, level.speakers, lambda a, b: shared_correlation(level, a, b))
