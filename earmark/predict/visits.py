"""A speaker's visits: their order, and whether a score has changed by more than it would anyway."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any

from earmark.phonetics.prompts import plain_words
from earmark.predict.manifest import ScaleModel
from earmark.predict.results import Change, RecordingScore
from earmark.predict.takes import grouped

FALSE_ALARMS = 0.05  # of unchanged speakers, on any of a model's scales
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
    if shared := sorted(old.keys() & new.keys() - {()}):
        groups = [[each[prompt] for prompt in shared] for each in (old, new)]
    else:
        groups = [[[r.score for r in each]] for each in visits]
    first, second = (fmean(map(fmean, each)) for each in groups)

    margin, spread = None, model.intervals.spread
    rooms = [move for name, move in model.rooms.items() if name != "telephone"]
    if is_judged and spread and rooms:
        shares = sum(1 / len(scores) / len(each) ** 2 for each in groups for scores in each)
        noise = sqrt(spread.within_speakers**2 * shares + max(rooms) ** 2)
        widening = model.intervals.by_items[-1].widening.at((first + second) / 2).item()
        margin = NormalDist().inv_cdf(1 - FALSE_ALARMS / scales / 2) * noise * widening
    is_better = (second > first) == model.scale.higher_is_better
    return Change(
        before[0].speaker,
        model.scale.name,
        before[0].visit,
        after[0].visit,
        second - first,
        margin,
        len(shared),
        "cannot tell"
        if margin is None
        else "no clear change"
        if abs(second - first) <= margin
        else "better"
        if is_better
        else "worse",
    )


def _by_prompt(recordings: list[RecordingScore]) -> dict[tuple[str, ...], list[float]]:
    groups = grouped(recordings, lambda r: tuple(plain_words(r.text)))
    return {tuple(plain_words(own[0].text)): [r.score for r in own] for own in groups}
