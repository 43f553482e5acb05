"""A speaker's visits: their order, and whether a score has changed by more than it would anyway."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from math import sqrt
from statistics import NormalDist, fmean, pvariance
from typing import Any

from earmark.phonetics.prompts import plain_words
from earmark.predict.manifest import ScaleModel
from earmark.predict.results import Change, RecordingScore
from earmark.predict.takes import grouped

_FALSE_ALARMS = 0.05  # of unchanged speakers, on one scale
_ON_ALL_SCALES = 0.2  # summed. Scales move together, so about a quarter as many speakers have any
_USUAL_WEIGHT = 2  # items: what held-out speakers' spread counts for, beside the speaker's own
_COMPARABLE = {"fallback", "transcribed", "short", "long"}  # flags that say nothing of the room
_DATES = (
    *("%Y %m %d", "%Y %m %d %H %M %S", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B %Y", "%b %Y", "%Y %m", "%m %Y"),
)
_NUMBER = re.compile(r"((?<![\w.])-)?\d+(?:\.\d+)?")


def in_order(visits: Iterable[str]) -> list[str]:
    """By date, or by the number in names like "week 10". Otherwise, or in doubt, as given."""
    given = list(dict.fromkeys(visits))
    keys: list[list[Any]] = []
    for form in _DATES:
        with suppress(ValueError):
            keys.append([datetime.strptime(" ".join(re.findall(r"\w+", v)), form) for v in given])
    numbers = [[float(each[0]) for each in _NUMBER.finditer(visit)] for visit in given]
    wordings = {_NUMBER.sub("", visit).casefold().rstrip("s") for visit in given}
    if not keys and len(wordings) == 1 and all(len(each) == 1 for each in numbers):
        keys = [numbers]
    orders = {tuple(sorted(range(len(given)), key=each.__getitem__)) for each in keys}
    return [given[n] for n in orders.pop()] if len(orders) == 1 else given


def changes(models: Sequence[ScaleModel], recordings: list[RecordingScore]) -> Iterator[Change]:
    """For each speaker: from each visit to the next, and from the first to the last."""
    for own in grouped((r for r in recordings if r.visit), lambda r: r.speaker):
        visits = in_order(each.visit for each in own)
        heard = {(g[0].visit, g[0].scale): g for g in grouped(own, lambda r: (r.visit, r.scale))}
        for first, second in [*pairwise(visits), *[(visits[0], visits[-1])] * (len(visits) > 2)]:
            for model in models:
                name = model.scale.name
                yield compare(model, heard[first, name], heard[second, name], len(models))


def compare(
    model: ScaleModel, before: list[RecordingScore], after: list[RecordingScore], scales: int = 1
) -> Change:
    """`scales` counts those that are compared, each of which is a chance of a false alarm."""
    visits = [[r for r in each if _COMPARABLE.issuperset(r.flags)] for each in (before, after)]
    if not (is_judged := all(visits)):
        visits = [[r for r in each if "repeated" not in r.flags] for each in (before, after)]
    old, new = (_by_prompt(each) for each in visits)
    # `squares` shows how much this speaker's items vary, and `share` how much of that is left in
    # the difference between the visits.
    if shared := sorted(old.keys() & new.keys() - {()}):
        moves = [fmean(new[prompt]) - fmean(old[prompt]) for prompt in shared]
        of_one = fmean(1 / len(old[prompt]) + 1 / len(new[prompt]) for prompt in shared)
        difference, share = fmean(moves), of_one / len(moves)
        squares, freedom = pvariance(moves) / share, len(moves) - 1
    else:
        first, second = ([r.score for r in each] for each in visits)
        difference, share = fmean(second) - fmean(first), 1 / len(first) + 1 / len(second)
        squares = sum(len(each) * pvariance(each) for each in (first, second))
        freedom = len(first) + len(second) - 2

    margin, spread = None, model.intervals.spread
    rooms = [move for name, move in model.rooms.items() if name != "telephone"]
    if is_judged and spread and rooms:
        variance = (squares + _USUAL_WEIGHT * spread.within_speakers**2) / (freedom + _USUAL_WEIGHT)
        deviations = NormalDist().inv_cdf(1 - min(_FALSE_ALARMS, _ON_ALL_SCALES / scales) / 2)
        margin = deviations * sqrt(variance * share + max(rooms) ** 2)
    is_better = (difference > 0) == model.scale.higher_is_better
    return Change(
        before[0].speaker,
        model.scale.name,
        before[0].visit,
        after[0].visit,
        difference,
        margin,
        len(shared),
        "cannot tell"
        if margin is None
        else "no clear change"
        if abs(difference) <= margin
        else "better"
        if is_better
        else "worse",
    )


def _by_prompt(recordings: list[RecordingScore]) -> dict[tuple[str, ...], list[float]]:
    groups = grouped(recordings, lambda r: tuple(plain_words(r.text)))
    return {tuple(plain_words(own[0].text)): [r.score for r in own] for own in groups}
