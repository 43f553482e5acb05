"""Which runs of pieces are someone's attempt at a prompt. Who says them is decided later."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from math import inf, log
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from earmark.align.cutting import vowels
from earmark.align.cutting.script import Part
from earmark.align.cutting.sound import FRAMES, Sound, Stretch
from earmark.align.cutting.voices import voice_of

if TYPE_CHECKING:
    from earmark.align.cutting.listening import Listener, Match, Slice, Window

    Matches = dict[Slice, dict[int, Match]]

PAUSE = 0.3  # seconds that usually part two turns
_LONGEST_PAUSE = 4.0  # within a take
_OWN, _WHOLE, _OVERLAP = (13.0, 21.0), 28.0, 8.0  # seconds of a window
_ROUNDS = (0.6, PAUSE, 0.1, 0.0)  # the least pause after which each looks for a take
_TRIES = 4  # spans that are read for each likely start
# Whisper forgives missing words, so that both halves of a take would pass for it at no price.
_PRICE = 0.25  # of a prompt's surprise


@dataclass
class Turn:
    """An attempt at a prompt, or a phrase of other sound."""

    first: int
    last: int  # piece
    matches: "dict[int, Match]" = field(default_factory=dict)  # by part


class Search:
    def __init__(self, sound: Sound, parts: Sequence[Part]) -> None:
        self.sound, self.parts = sound, parts
        self.held = vowels.held(sound, sound.runs, vowels.SURELY)
        self.pieces = sound.pieces(outside(sound.runs, self.held))
        starts, ends = np.array(self.pieces, int).reshape(-1, 2).T
        # Seconds before each piece, and after the last. No take runs across a sustained vowel.
        self.gaps = np.r_[inf, (starts[1:] - ends[:-1]) / FRAMES, inf]
        self.gaps[np.searchsorted(starts, [each.start for each in self.held]).astype(int)] = inf
        lengths = (ends - starts) / FRAMES
        self._spoken = np.r_[0, np.cumsum(lengths + self.gaps[1 : len(lengths) + 1].clip(max=0.15))]
        self._heard = np.r_[0, np.cumsum(lengths + self.gaps[1 : len(lengths) + 1].clip(max=0.4))]
        # A faint piece is mostly a breath, and counts as part of the pause beside it.
        peaks = [sound.level[start:end].max() for start, end in self.pieces]
        near = [sound.level[max(a - FRAMES, 0) : b + FRAMES].max() for a, b in self.pieces]
        self._faint = ((np.array(near) - peaks - 10) / 8).clip(0, 1)
        before, after = (
            self.gaps[: len(lengths)].clip(max=1),
            self.gaps[1 : len(lengths) + 1].clip(max=1),
        )
        self._before = self.gaps + np.r_[0, self._faint * (lengths + before)]
        # One that runs on from louder sound is a word's end.
        self._after = self.gaps + np.r_[self._faint * (lengths + after) * (before > 0), 0]
        self._change = np.array([self._voice_change(n) for n in range(len(self.gaps))])
        self._before += self._change / 10
        self._after += self._change / 10
        self._seconds = [part.seconds for part in parts]

    def _voice_change(self, gap: int) -> float:
        """Nats against one take's running across the pause before this piece."""
        if not 0.08 <= self.gaps[gap] <= _LONGEST_PAUSE:
            return 0.0
        first, last = gap - 1, gap
        while self.gaps[first] < PAUSE and self.stretch(first, gap - 1).seconds < 1.2:
            first -= 1
        while self.gaps[last + 1] < PAUSE and self.stretch(gap, last).seconds < 1.2:
            last += 1
        sides = self.stretch(first, gap - 1), self.stretch(gap, last)
        if min(map(self.sound.voiced_seconds, sides)) < 0.25:
            return 0.0
        odds = voice_of(self.sound, sides[0]).odds_same(voice_of(self.sound, sides[1]))
        return float(np.clip(-odds / 2 - 1, 0, 5))

    def stretch(self, first: int, last: int) -> Stretch:
        return Stretch(self.pieces[first].start, self.pieces[last].end)

    def windows(self) -> Iterator[tuple[int, int, int]]:
        """The first piece of each, the first that is left to the next, and the first unheard."""
        first, total = 0, len(self.pieces)
        while first < total:
            since = self._heard[first : first + 600] - self._heard[first]
            end = own = first + max(int(np.searchsorted(since, _WHOLE)) - 1, 1)
            if end < total:
                low, high = (first + np.searchsorted(since, _OWN)).clip(first + 1, end)
                own = int(low + self.gaps[low : high + 1].argmax())
                reach = _OVERLAP * (self.gaps[own] <= _LONGEST_PAUSE)
                end = min(end, first + int(np.searchsorted(since, since[own - first] + reach)))
            yield first, own, end
            first = own

    def listen(self, listener: "Listener", bounds: tuple[int, int, int]) -> "Matches":
        """All that was read in one window."""
        from earmark.align.cutting.listening import Window

        first, own, end = bounds
        reading = _Reading(
            self, Window(listener, self.sound.pcm, self.pieces[first:end]), first, end
        )
        tried: set[int] = set()
        for pause in _ROUNDS:
            starts = [n for n in reading.starts(pause) if n < own and n not in tried]
            reading.try_starts(starts)
            tried.update(starts)
        reading.try_together(own)
        while reading.try_longer():
            pass
        reading.try_borders()
        reading.try_neighbours(own)
        return reading.matches

    def cost(self, first: int, last: int, part: int) -> float:
        """Nats against a span, from its length, the pauses in it, and the lack of them round it."""
        within = self.gaps[first + 1 : last + 1]
        if within.max(initial=0) > _LONGEST_PAUSE:
            return inf
        pace = log((self._spoken[last + 1] - self._spoken[first]) / self._seconds[part])
        # Some speakers take five times as long, and pause after every word.
        length = (pace / 0.35) ** 2 / 2 if pace < 0 else min(pace**2 / 0.5, 1.6 * pace)
        pauses = float(np.linalg.norm(np.log((within / PAUSE).clip(min=1))))
        ends = sum(log(max(0.4 / (gap + 0.04), 1)) for gap in self.margins(first, last))
        ends += self._faint[first] + self._faint[last] * min(self.gaps[last] / PAUSE, 1)
        return length + 1.5 * (ends + pauses) + self._change[first + 1 : last + 1].max(initial=0)

    def margins(self, first: int, last: int) -> tuple[float, float]:
        """Seconds of pause before and after a span."""
        return self._before[first], self._after[last + 1]

    def worth(self, first: int, last: int, part: int, match: "Match") -> float:
        gain = match.evidence + match.ending + 1 - self.cost(first, last, part)
        return max(gain - _PRICE * match.surprise, gain / 10)

    def turns(self, matches: "Matches", first: int = 0, end: int | None = None) -> list[Turn]:
        """The attempts that are worth most and do not overlap, with the phrases between them."""
        end = len(self.pieces) if end is None else end
        ending: dict[int, list[tuple[float, int]]] = {}
        for (start, last), own in matches.items():
            worth = max(self.worth(start, last, *each) for each in own.items())
            ending.setdefault(last, []).append((worth, start))
        best: dict[int, tuple[float, int | None]] = {first: (0.0, None)}
        for last in range(first, end):
            ways = [(best[start][0] + worth, start) for worth, start in ending.get(last, ())]
            best[last + 1] = max([(best[last][0], None), *ways], key=lambda way: way[0])
        turns = []
        while end > first:
            if (begun := best[end][1]) is None:
                begun = end - 1
                while begun > first and self.gaps[begun] < PAUSE and best[begun][1] is None:
                    begun -= 1
            turns.append(Turn(begun, end - 1, matches.get((begun, end - 1), {})))
            end = begun
        return turns[::-1]

    def parts_takes(self, gap: int) -> bool:
        return bool(self.gaps[gap] > _LONGEST_PAUSE / 2 or self._change[gap] > 1)

    def is_plain(self, turn: Turn) -> bool:
        return any(match.fit > 0.6 for match in turn.matches.values())

    def may_be_speech(self, turn: Turn) -> bool:
        """Not a click or a breath."""
        stretch = self.stretch(turn.first, turn.last)
        is_faint = self._faint[turn.first : turn.last + 1].min() > 0.3
        return stretch.seconds > 0.2 and not (
            is_faint and self.sound.voiced_seconds(stretch) < 0.15
        )

    def reach(self, first: int, seconds: float, end: int) -> int:
        """The last piece of so much speech."""
        last = int(np.searchsorted(self._spoken, self._spoken[first] + seconds)) - 1
        barriers = np.flatnonzero(self.gaps[first + 1 : last + 1] > _LONGEST_PAUSE)
        return int(np.clip(first + barriers[0] if len(barriers) else last, first, end - 1))


class _Reading:
    """The search within one window. Reading is what takes time, so only likely spans are read."""

    def __init__(self, search: Search, window: "Window", first: int, end: int) -> None:
        self.search, self.window, self.first, self.end = search, window, first, end
        self.matches: Matches = {}
        lengths = [part.seconds for part in search.parts if part.words]
        self._usual = float(np.median(lengths))

    def starts(self, pause: float) -> list[int]:
        """Where a take may begin that is not yet accounted for."""
        search, found = self.search, []
        for turn in search.turns(self.matches, self.first, self.end):
            seconds = search.stretch(turn.first, turn.last).seconds
            room = max((search.parts[n].seconds for n in turn.matches), default=0)
            if search.is_plain(turn) and seconds < 1.45 * room:
                continue
            # The later starts must leave room for a take.
            latest = search.pieces[turn.last].end - 0.4 * self._usual * FRAMES
            found += [
                n
                for n in range(turn.first, turn.last + 1)
                if (n == self.first or search.gaps[n] >= pause)
                and (n == turn.first or search.pieces[n].start < latest)
            ]
        return found

    def try_starts(self, starts: list[int]) -> None:
        search = self.search
        openings = [(n, search.reach(n, 1.2 * self._usual, self.end)) for n in starts]
        lists = self.window.shortlist([self._local(each) for each in openings])
        likeliest: dict[Slice, list[int]] = {}
        for start, parts in zip(starts, lists, strict=True):
            longest = max(parts, key=lambda part: search.parts[part].seconds)
            likeliest[self._spans(start, longest, 1)[0]] = parts
        self._ask((span, part) for span, parts in likeliest.items() for part in parts)
        questions = []
        for (start, last), parts in likeliest.items():
            own = self.matches[start, last]
            least = max(max(own[part].evidence for part in parts) - 5, 0.5)
            for part in (part for part in parts if own[part].evidence > least):
                # No span can gain more than what is still unheard.
                evidence, surprise, ending = own[part]
                limit = search.cost(start, last, part) + (surprise - evidence) / 2 - ending - 0.5
                spans = self._spans(start, part, 4)
                questions += [(span, part) for span in spans if search.cost(*span, part) < limit]
        self._ask(questions)

    def try_together(self, own: int) -> None:
        """Read one voice's unclear phrases as one take, for a speaker who pauses at each word."""
        search, groups = self.search, list[list[Turn]]([[]])
        for turn in search.turns(self.matches, self.first, self.end):
            if search.is_plain(turn) or search.parts_takes(turn.first):
                groups.append([])
            if not search.is_plain(turn):
                groups[-1].append(turn)
        spans = [
            (each[0].first, each[-1].last) for each in groups if each[1:] and each[0].first < own
        ]
        spans = [span for span in spans if search.stretch(*span).seconds < 9 * self._usual]
        lists = self.window.shortlist([self._local(span) for span in spans])
        self._ask((span, part) for span, parts in zip(spans, lists, strict=True) for part in parts)

    def try_longer(self) -> bool:
        """Join the phrases round it to each take that lacks words. False if none is left to try."""
        search, questions = self.search, []
        turns = search.turns(self.matches, self.first, self.end)
        for n, turn in enumerate(turns):
            before = takewhile(lambda t: not search.is_plain(t), turns[max(n - 2, 0) : n][::-1])
            after = takewhile(lambda t: not search.is_plain(t), turns[n + 1 : n + 4])
            spans = [(t.first, turn.last) for t in before] + [(turn.first, t.last) for t in after]
            best = max((match.evidence for match in turn.matches.values()), default=0)
            for part, match in turn.matches.items():
                if match.evidence > max(best - 3, 4) and match.fit > 0.14:
                    unheard = match.surprise - match.evidence
                    limit = search.cost(turn.first, turn.last, part) + unheard / 2 - 1
                    questions += [
                        (span, part) for span in spans if search.cost(*span, part) < limit
                    ]
        return self._ask(questions)

    def try_borders(self) -> None:
        """Where two takes run together and one lacks words, move the border between them."""
        search, questions = self.search, []
        for one, other in pairwise(search.turns(self.matches, self.first, self.end)):
            if not (one.matches and other.matches) or search.gaps[other.first] >= PAUSE:
                continue
            (a, first), (b, second) = (
                max(t.matches.items(), key=itemgetter(1)) for t in (one, other)
            )
            if 0.25 < min(first.fit, second.fit) < 0.8:
                for n in range(
                    max(other.first - 2, one.first + 1), min(other.first + 2, other.last) + 1
                ):
                    questions += [((one.first, n - 1), a), ((n, other.last), b)]
        self._ask(questions)

    def try_neighbours(self, own: int) -> None:
        """Read what is unclear as the prompt before it, and as those beside its neighbours'."""
        search, questions = self.search, []
        turns = search.turns(self.matches, self.first, self.end)
        said = [max(t.matches, key=lambda p: t.matches[p].evidence, default=None) for t in turns]
        known = [
            (n, search.parts[part].item)
            for n, part in enumerate(said)
            if part is not None and turns[n].matches[part].fit > 0.15
        ]
        for n, turn in enumerate(turns):
            if search.is_plain(turn) or turn.first >= own:
                continue
            items = [item + step for m, item in known if m < n for step in (0, 1)][-2:]
            items += [item - 1 for m, item in known if m > n][:1]
            questions += [
                ((turn.first, turn.last), number)
                for number, part in enumerate(search.parts)
                if part.words
                and part.item in items
                and search.cost(turn.first, turn.last, number) < 6
            ]
        self._ask(questions)

    def _spans(self, start: int, part: int, starts: int) -> "list[Slice]":
        """The likeliest by their lengths and pauses, from this piece or the next few."""
        search, costs = self.search, {}
        for first in range(start, min(start + starts, self.end)):
            if first > start and search.gaps[first] >= PAUSE:
                break
            for last in range(
                first, search.reach(first, 4 * search.parts[part].seconds, self.end) + 1
            ):
                costs[first, last] = search.cost(first, last, part)
        ranked = sorted(costs, key=costs.__getitem__)
        ends = [span for span in ranked if span[0] == ranked[0][0]][:_TRIES]
        best = ends + [span for span in ranked if span[1] == ranked[0][1]][1:3]
        return [span for span in best if costs[span] < costs[best[0]] + 6]

    def _ask(self, questions: "Iterable[tuple[Slice, int]]") -> bool:
        new: dict[Slice, list[int]] = {}
        for span, part in dict.fromkeys(questions):
            if part not in self.matches.get(span, ()):
                new.setdefault(span, []).append(part)
        answers = self.window.match({self._local(span): parts for span, parts in new.items()})
        for span in new:
            self.matches.setdefault(span, {}).update(answers[self._local(span)])
        return bool(new)

    def _local(self, span: "Slice") -> "Slice":
        return span[0] - self.first, span[1] - self.first


def outside(runs: list[Stretch], taken: list[Stretch]) -> list[Stretch]:
    """The runs that begin in none of the stretches, which are in order."""
    places = np.searchsorted(np.ravel(taken), [run.start for run in runs], side="right")
    return [run for run, place in zip(runs, places, strict=True) if place % 2 == 0]
