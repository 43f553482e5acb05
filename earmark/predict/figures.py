"""How scores are put into figures and words, alike in the terminal and on a patient's page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import ceil, exp, log10

from earmark.align.cutting.script import held_vowel
from earmark.config import Scale
from earmark.predict.manifest import direction
from earmark.predict.results import RecordingScore, Score, Scores
from earmark.systems.base import PhoneScore, WordScore
from earmark.wording import listed

WEAK = 0.35  # of the way from the best score of a word or a phone to the worst
_STANDS_OUT = 0.1  # of the scale
_STEPS = 2.5  # of the last digit, at the least, in half an interval
_KINDS = {
    "rated": "were learnt from listeners' ratings of them, and go {}",
    "calibrated": "are estimates, since no listener rated them one by one, and go {}",
    "raw": "only say how well a speech recogniser heard each one, with 0 as the best",
}


class Figures:
    """Each scale has as many decimals as its narrowest interval deserves."""

    def __init__(self, scores: Scores) -> None:
        self._halves: dict[str, float] = {}
        for each in scores.speakers:
            if each.low is not None and each.high is not None:
                half = max(each.score - each.low, each.high - each.score, 0.01)
                self._halves[each.scale] = min(half, self._halves.get(each.scale, half))

    def number(self, value: float | None, scale: str, signed: bool = False) -> str:
        decimals = max(ceil(log10(_STEPS / self._halves.get(scale, 0.1))), 0)
        if value is None:
            return ""
        return f"{value:{'+' * (signed and round(value, decimals) != 0)}z.{decimals}f}"

    def span(self, low: float | None, high: float | None, scale: str) -> str:
        return "" if low is None else f"{self.number(low, scale)} to {self.number(high, scale)}"

    def describe(self, scale: Scale) -> str:
        if scale.name not in self._halves:
            return f"in the model's own units, where {direction(scale)}"
        return _range(scale)


def in_words(scale: Scale, score: Score) -> str:
    """The labels nearest to the interval's ends. One word alone would claim too much."""
    if not scale.labels or score.low is None or score.high is None:
        return ""
    step = (scale.high - scale.low) / (len(scale.labels) - 1)
    nearest = (scale.labels[round((end - scale.low) / step)] for end in (score.low, score.high))
    return " to ".join(dict.fromkeys(nearest))


def detail_scale(scale: Scale, level: str, kinds: Mapping[str, str]) -> Scale:
    """The range and the direction of the scores of a "word" or a "phone"."""
    if (kind := kinds.get(level, "raw")) == "raw":
        return scale.model_copy(update={"higher_is_better": True})
    return scale.at(level) if kind == "rated" else scale


def is_weak(scores: Scores, recording: RecordingScore, part: WordScore | PhoneScore) -> bool:
    level = "word" if isinstance(part, WordScore) else "phone"
    if part.score is None or not (kind := scores.detail_kinds.get(level)):
        return False
    if held_vowel(recording.text, ""):  # it has no word to get wrong
        return False
    if kind == "raw":
        return exp(min(part.score, 0)) < WEAK
    scale = detail_scale(scores.scale, level, scores.detail_kinds)

    def shortfall(score: float) -> float:
        gap = scale.high - score if scale.higher_is_better else score - scale.low
        return gap / (scale.high - scale.low)

    # Estimates follow their recording's score, so a hoarse voice would make every word weak.
    must_stand_out = kind == "calibrated" and (level == "phone" or recording.word_details[1:])
    least = shortfall(recording.score) + _STANDS_OUT if must_stand_out else 0
    return shortfall(part.score) > max(WEAK, least)


def describe_details(scores: Scores, phone: str = "phone") -> Iterator[str]:
    """Which kind the scores of words and phones are. `phone` is what to call one."""
    units = defaultdict(list)
    for level, kind in scores.detail_kinds.items():
        scale = detail_scale(scores.scale, level, scores.detail_kinds)
        units[_KINDS[kind].format(_range(scale))].append(f"{phone if level == 'phone' else level}s")
    return (f"The scores of {listed(names)} {kind}." for kind, names in units.items())


def _range(scale: Scale) -> str:
    return f"from {scale.low:g} to {scale.high:g}, where {direction(scale)}"
