"""Ratings that read well but cannot be meant: an odd rater, a missing code, a scale upside down."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import atanh, sqrt
from statistics import StatisticsError, correlation, fmean, median, pstdev

from earmark.config.ratings import Scale, Sheets
from earmark.corpus.entries import parse_number
from earmark.corpus.rows import column_name, words_in
from earmark.corpus.utterance import Utterance
from earmark.errors import Problems
from earmark.ratings.columns import NOT_RATERS, UNNAMED, is_named
from earmark.ratings.table import PARTS, Ratings, sitting_id, speaker_scores
from earmark.wording import count, listed

_FEWEST = 5  # ratings, to judge a rater by
_CODES = (9, 88, 98, 99, 888, 998, 999)

Item = tuple[str, str]  # level and id
Panel = dict[Item, dict[str, float]]  # each rater's mean, as a share of the scale


def check_ratings(
    ratings: Ratings, speech: list[Utterance], config: Sheets, place: object, problems: Problems
) -> None:
    speaker_of = {id: u.speaker for u in speech for id in (u.id, sitting_id(u))}
    controls = {id for u in speech if u.is_control for id in (u.id, sitting_id(u))}
    for scale in config.scales:
        faults = _heaped_codes(ratings, scale, speaker_of, config)
        faults = faults or _odd_raters(_panel(ratings, scale), scale, controls, config)
        for fault in faults or _wrong_direction(ratings, scale, speech, config):
            problems.add(place, fault)


def _panel(ratings: Ratings, scale: Scale) -> Panel:
    passes: dict[Item, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in ratings.rows:
        if row.scale == scale.name and row.level in ("sitting", "utterance"):
            share = (row.value - scale.low) / (scale.high - scale.low)
            passes[row.level, row.id][row.rater].append(share)
    return {item: {r: fmean(v) for r, v in given.items()} for item, given in passes.items()}


def _heaped_codes(
    ratings: Ratings, scale: Scale, speaker_of: dict[str, str], config: Sheets
) -> list[str]:
    # A speaker's rating, repeated on each of their rows, was given once.
    rows = (row for row in ratings.rows if row.scale == scale.name and row.level not in PARTS)
    tally = Counter(v for _, _, v in {(speaker_of.get(r.id, r.id), r.rater, r.value) for r in rows})
    trusted = set(map(parse_number, config.trust))

    def near(code: int) -> int:
        reach = max((scale.high - scale.low) / (20 if tally[code] > 2 else 10), 2)
        return sum(n for value, n in tally.items() if 0 < abs(value - code) <= reach)

    return [
        f"{code} is given {tally[code]} times on {scale.name}, with hardly a rating near it, as a"
        f" code for no rating would be. In the config, write missing: [{code}] if it is one, or"
        f" trust: [{code}] if not."
        for code in _CODES
        if code > (scale.low + 2 * scale.high) / 3
        and code not in trusted
        and tally[code] >= (2 if code > 9 else _FEWEST)
        and tally[code] > 4 * near(code)
        and len(tally) > 3
    ]


def _odd_raters(panel: Panel, scale: Scale, controls: Collection[str], config: Sheets) -> list[str]:
    """The worst goes first, so that the others are not blamed for differing from them."""
    items: dict[str, list[Item]] = defaultdict(list)
    for item, given in panel.items():
        for rater in given:
            items[rater].append(item)
    named = {rater for rater in items if is_named(config, rater, f"{scale.name}_{rater}")}
    # One that is named like a scale has been doubted once already.
    left_out = {rater for rater in named if NOT_RATERS.intersection(words_in(rater))}
    left_out |= {r for r in items if column_name(r) in map(column_name, config.trust)}
    faults = []
    while found := [
        (*oddity, rater)
        for rater in items.keys() - left_out
        if (oddity := _oddity(rater, items[rater], panel, left_out, named, scale, controls))
    ]:
        _, what, key, rater = max(found, key=lambda each: (round(each[0], 9), each[-1]))
        left_out.add(rater)
        who = "the only rater" if rater == UNNAMED and len(items) == 1 else f"the rater {rater}"
        faults.append(
            f"on {scale.name}, {who} {what}. Correct the ratings, or list the column in the"
            f" config's `ignore_columns`. If they are meant, write {key}: [{rater}]."
        )
    return faults


def _oddity(
    rater: str,
    items: list[Item],
    panel: Panel,
    left_out: set[str],
    named: set[str],
    scale: Scale,
    controls: Collection[str],
) -> tuple[float, str, str] | None:
    """How surely a rater is at fault, how, and the setting that overrules it."""
    own, others, names = [], [], set[str]()
    for item in items:
        if rest := {r: v for r, v in panel[item].items() if r != rater and r not in left_out}:
            own.append(panel[item][rater])
            others.append(median(rest.values()))
            names.update(rest)
    span, n = scale.high - scale.low, len(own)
    if n < _FEWEST:  # with nobody to compare with, only the plainest faults show
        own = [panel[item][rater] for item in items if item[1] not in controls]
        values = {scale.low + span * share for share in own}
        if len(own) >= 2 * _FEWEST and len(values) == 1 and len(items) < len(panel):
            return 3, f"gives {values.pop():g} every time", "trust"
        if len(own) >= _FEWEST and span >= 10 and _are_shares(values):
            return 3, f"stays between 0 and 1, on a scale to {scale.high:g}", "trust"
        return None

    # Among healthy voices, honest raters need not correlate. But then they differ little.
    gap = fmean(abs(a - b) for a, b in zip(own, others, strict=True))
    values = {round(scale.low + span * share, 9) for share in own}
    beside = listed(sorted(names), 4)
    if span >= 3 and _are_shares(values) and scale.low + span * max(others) > 2:
        return 3, f"stays between 0 and 1, unlike {beside}", "trust"
    if gap > max(0.1, 0.6 / sqrt(n)) and pstdev(others) > 0.1:
        if len(values) == 1:
            return 3, f"gives {values.pop():g} every time, unlike {beside}", "trust"
        if max(own) <= 0.26 * max(others) and fmean(own) < 0.3 * fmean(others):
            what = f"stays between {min(values):g} and {max(values):g}, far below {beside}"
            return 3, what, "trust"
    r = _correlation(own, others) or 0.0
    unrelated = r < 0.2 and _upper_bound(r, n, 1.645 if gap > 0.27 or n >= 20 else 2.33) < atanh(
        0.5
    )
    if gap < 0.2 or not (unrelated or gap > 0.45):
        return None
    evidence = f"{beside} (r {r:.2f}, and {gap * span:.2g} apart, over {count(n, 'rating')})"
    if r < -0.5 and fmean(abs(1 - a - b) for a, b in zip(own, others, strict=True)) < 0.7 * gap:
        return gap - r, f"seems reversed beside {evidence}", "trust"
    if rater in named or names <= named:
        return None
    return gap - r, f"does not agree at all with {evidence}", "raters"


def _are_shares(values: set[float]) -> bool:
    return all(0 <= v <= 1 for v in values) and sum(0 < v < 1 for v in values) > 2


def _wrong_direction(
    ratings: Ratings, scale: Scale, speech: list[Utterance], config: Sheets
) -> list[str]:
    if column_name(scale.name) in map(column_name, config.trust):
        return []
    targets = ratings.targets(scale.name, speech)
    controls, patients = (
        list(
            speaker_scores(
                [u for u in speech if u.group and u.is_control == wanted], targets
            ).values()
        )
        for wanted in (True, False)
    )
    if not patients:  # a sheet may mark its controls alone
        patients = list(speaker_scores([u for u in speech if not u.group], targets).values())
    scores, better = controls + patients, 1 if scale.higher_is_better else -1
    r = _correlation([better] * len(controls) + [-better] * len(patients), scores)
    if r is None or len(scores) <= _FEWEST or r > -0.3 or _upper_bound(r, len(scores), 2.2) > 0:
        return []
    return [
        f"on {scale.name}, controls average {fmean(controls):.3g} and the others"
        f" {fmean(patients):.3g}, so controls would rate worst. In the config, set the scale's"
        f" higher_is_better: {str(not scale.higher_is_better).lower()}, or correct `controls`."
        f" If that is meant, write trust: [{scale.name}]."
    ]


def _correlation(a: Sequence[float], b: Sequence[float]) -> float | None:
    try:
        return correlation(a, b)
    except StatisticsError:
        return None


def _upper_bound(r: float, n: int, deviations: float) -> float:
    """On Fisher's scale."""
    return atanh(max(r, -0.999)) + deviations / sqrt(n - 3)


def describe_scale(ratings: Ratings, scale: Scale, speech: list[Utterance]) -> list[str]:
    rows = [row for row in ratings.rows if row.scale == scale.name]
    direction = f"{'higher' if scale.higher_is_better else 'lower'} is better"
    labels = [f"{label} {value:g}" for label, value in scale.label_values.items()]
    line = f"Scale {scale.name}, {scale.low:g} to {scale.high:g}, {direction}"
    line += f" ({', '.join(labels)})" * bool(labels)
    if not rows:
        return [f"{line}: no ratings."]
    levels = Counter(level for level, _ in dict.fromkeys((row.level, row.id) for row in rows))
    raters = sorted({row.rater for row in rows}, key=lambda name: (len(name), name))
    who = f"{count(len(raters), 'rater')} ({listed(raters, 30)})"
    line += f": {listed(count(n, level) for level, n in levels.items())}, rated by"
    line += " one unnamed rater" if raters == [UNNAMED] else f" {who}"
    if repeats := len(rows) - len({row[:4] for row in rows}):
        line += f"; {repeats:,} ratings are repeated passes, which are averaged for each rater"
    lines = [f"{line}."]

    by_rater, heard = ratings.by_rater(scale.name, speech), defaultdict[str, set[str]](set)
    for utterance in speech:
        heard[utterance.speaker].update(by_rater.get(utterance.id, ()))
    if len(raters) > 1 and by_rater:
        paired = set().union(*(each for each in heard.values() if len(each) > 1))
        alone = [r for r in raters if r not in paired and any(r in each for each in heard.values())]
        if alone:
            lines.append(
                f"On {scale.name}, the {'raters' if alone[1:] else 'rater'} {listed(alone)} never"
                " shared a speaker with another, so agreement cannot be measured there, and a"
                " stricter rater looks like worse speech."
            )
    return lines
