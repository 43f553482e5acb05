"""From a sitting's turns to the patient's take of each prompt."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from earmark.align.cutting import vowels
from earmark.align.cutting.roles import Said, find_roles
from earmark.align.cutting.script import Script
from earmark.align.cutting.search import Search, Turn, outside
from earmark.align.cutting.sound import FRAMES, Stretch
from earmark.align.cutting.voices import voice_of
from earmark.corpus.utterance import RATE
from earmark.wording import listed

if TYPE_CHECKING:
    from earmark.align.cutting.listening import Match

_PLAIN_FIT, _PLAIN_NATS = 0.28, 6.0  # of a take that needs no help from its place
_ECHO, _NEXT = 5.0, 2.5  # nats for the prompt that the clinician has just said, or that is due
_CLOSE = 2.0  # nats
_PASSAGE_PAUSE = 10 * FRAMES
_UNLIKE_PATIENT = 12.0  # nats. A held vowel is unlike anyone's speech, so it takes more.


@dataclass(frozen=True)
class Take:
    start: float  # seconds
    end: float
    text: str = ""  # the alternative that was said, as the list has it
    doubt: str = ""  # why a person should check it


@dataclass
class Cuts:
    """What was found in one recording. Each list of takes is in order of time."""

    seconds: float
    takes: list[Take] = field(default_factory=list)  # the patient's, one for each prompt
    repeats: list[Take] = field(default_factory=list)  # the patient's other attempts
    others: list[Take] = field(
        default_factory=list
    )  # another voice, with its prompt if it says one
    missing: list[str] = field(default_factory=list)  # lines of the list
    doubt: str = ""  # about the whole of it
    is_sitting: bool = True  # or else one sentence, which may be none of the prompts

    def remarks(self) -> list[str]:
        """What a person should look at."""
        lacking = listed(f'"{line[:60]}"' for line in self.missing)
        lines = [f"did not find {lacking}" * bool(lacking), self.doubt]
        lines += [
            f'check "{t.text[:60]}" at {t.start:.1f} s: {t.doubt}' for t in self.takes if t.doubt
        ]
        return list(filter(None, lines))


@dataclass
class _Attempt:
    stretch: Stretch
    part: int
    fit: float
    lead: float = np.inf  # nats for the patient's voice
    doubt: str = ""
    turn: int = -1  # the last that it holds


def choose(search: Search, turns: list[Turn], script: Script, patient: str) -> Cuts:
    return _Choice(search, turns, script, patient).cuts()


def _is_plain(match: "Match") -> bool:
    least = np.clip(_PLAIN_FIT * match.surprise, min(_PLAIN_NATS, 0.6 * match.surprise), None)
    return bool(match.evidence >= min(least, max(2 * _PLAIN_NATS, 0.2 * match.surprise)))


class _Choice:
    def __init__(self, search: Search, turns: list[Turn], script: Script, patient: str) -> None:
        self.search, self.script, self.parts = search, script, script.parts
        self.stretches = [search.stretch(turn.first, turn.last) for turn in turns]
        # A vowel that was not plainly held is one, unless it is plainly words.
        worded = [s for s, t in zip(self.stretches, turns, strict=True) if search.is_plain(t)]
        free = outside(search.sound.runs, sorted([*worded, *search.held]))
        perhaps = vowels.held(search.sound, free, vowels.PERHAPS)
        if not any(part.vowel for part in self.parts):  # a brief one may be a drawn-out word
            perhaps = [each for each in perhaps if each.seconds > vowels.SURELY[1]]
        self.held = sorted([*search.held, *perhaps])
        kept = set(outside(self.stretches, perhaps))
        kept -= {
            stretch
            for stretch, turn in zip(self.stretches, turns, strict=True)
            if self._best(turn, {}) is None and not search.may_be_speech(turn)
        }
        self.every = sorted({*self.stretches, *self.held})
        self.turns = [t for t, s in zip(turns, self.stretches, strict=True) if s in kept]
        self.stretches = [each for each in self.stretches if each in kept]

        self.said = [self._best(turn, {}) for turn in self.turns]  # each turn's part, if plain
        self.roles = find_roles(self._for_roles(), patient)
        self.own = [n for n, lead in enumerate(self.roles.leads) if lead > 0]
        self.in_order = self._follows_the_list()
        self._use_the_context()

    def _best(self, turn: Turn, bonuses: dict[int, float]) -> int | None:
        def worth(part: int) -> float:
            return turn.matches[part].evidence + bonuses.get(self.parts[part].item, 0)

        best = max(turn.matches, key=worth, default=None)
        return best if best is not None and _is_plain(turn.matches[best]) else None

    def _item(self, turn: int) -> int | None:
        return None if (part := self.said[turn]) is None else self.parts[part].item

    def _fitting(self, turn: int, item: int) -> tuple[int, float]:
        """The item's part that suits a turn best, with its fit. What was not read has none."""
        matches = self.turns[turn].matches
        own = [n for n, part in enumerate(self.parts) if part.item == item and part.words]
        best = max(own, key=lambda n: matches[n].evidence if n in matches else -np.inf)
        return best, matches[best].fit if best in matches else 0.0

    def _cost(self, turn: int, part: int) -> float:
        return self.search.cost(self.turns[turn].first, self.turns[turn].last, part)

    def _for_roles(self) -> list[Said]:
        found, last, sound = [], None, self.search.sound
        for n, stretch in enumerate(self.stretches):
            echoes = False
            if self.said[n] is None and last is not None and n - last <= 2:
                part, fit = self._fitting(n, self._item(last) or 0)
                least = 0.12 if len(self.parts[part].words) > 2 else 0.02
                echoes = fit > least and self._cost(n, part) < 4
            said = self.said[n]
            voiced = 0 if sound.is_even(stretch) else sound.voiced_seconds(stretch)
            # The phrases of a passage are not takes of one another.
            key = None if said is None else self.parts[said].item * 1000 + self.parts[said].number
            found.append(
                Said(
                    voice_of(sound, stretch),
                    key,
                    echoes,
                    voiced,
                )
            )
            last = last if said is None else n
        return found

    def _follows_the_list(self) -> bool:
        items = [item for n in range(len(self.turns)) if (item := self._item(n)) is not None]
        steps = [b > a for a, b in pairwise(dict.fromkeys(items))]
        return sum(steps) >= 0.75 * len(steps)

    def _use_the_context(self) -> None:
        """Of prompts that sound alike, prefer the one that was asked for."""
        bonuses: dict[int, float] = {}
        for n, turn in enumerate(self.turns):
            is_own = self.roles.leads[n] > 0
            if is_own and (better := self._best(turn, bonuses)) is not None:
                self.said[n] = better
            if (item := self._item(n)) is not None:
                bonuses = {item + 1: _NEXT * self.in_order} if is_own else {item: _ECHO}

    def cuts(self) -> Cuts:
        attempts = self._with_passages_joined(self._plain_attempts())
        # How well this speaker is understood: far less than that is chat, or a false start.
        best = {self.parts[a.part].item: a.fit for a in sorted(attempts, key=lambda a: a.fit)}
        usual = float(np.median(list(best.values()))) if best else 0.0
        attempts = [a for a in attempts if a.fit >= 0.42 * usual]
        for each in attempts:
            each.doubt = each.doubt or self._doubt(each, usual)
        unheard = len(self.script.items) - len(best)
        # A few lucky words say little of a speaker, most of whose turns are not understood.
        if min(unheard, len(self.own) - len(attempts)) > len(best) and self._is_of_words():
            usual = 0.0
        self._complete(attempts)
        attempts += self._vowels()
        attempts += self._echoes(attempts, usual)
        attempts += self._by_order(attempts, usual)
        attempts.sort(key=lambda each: each.stretch)

        by_item: dict[int, list[_Attempt]] = {}
        for each in attempts:
            by_item.setdefault(self.parts[each.part].item, []).append(each)
        chosen = {
            id(a) for item, own in by_item.items() for a in _last(own, self.script.wanted[item])
        }
        cuts = Cuts(len(self.search.sound.pcm) / RATE)
        cuts.missing = self.script.missing(
            self.parts[a.part].text for a in attempts if id(a) in chosen
        )
        if self.roles.is_close:
            cuts.doubt = "either voice may be the patient's; --patient can say which"
        theirs = [n for n, lead in enumerate(self.roles.leads) if lead <= 0]
        starts, ends = np.sort(np.array(self.every, int).reshape(-1, 2), axis=0).T

        def take(stretch: Stretch, part: int | None, doubt: str = "") -> Take:
            low, high = ends.searchsorted(stretch.start, "right"), starts.searchsorted(stretch.end)
            before = int(ends[low - 1]) if low else 0
            after = int(starts[high]) if high < len(starts) else len(self.search.sound.level)
            times = self.search.sound.times(stretch, before, after)
            return Take(*times, "" if part is None else self.parts[part].text, doubt)

        for each in attempts:
            (cuts.takes if id(each) in chosen else cuts.repeats).append(
                take(each.stretch, each.part, each.doubt)
            )
        cuts.others = [take(self.stretches[n], self.said[n]) for n in theirs]
        cuts.is_sitting = self._is_sitting(attempts)
        return cuts

    def _is_of_words(self) -> bool:
        """Whether the prompts are too short to be recognised in a severe speaker."""
        return np.median([len(part.words) for part in self.parts if part.words] or [9]) <= 2

    def _plain_attempts(self) -> list[_Attempt]:
        return [
            _Attempt(
                self.stretches[n],
                part,
                self.turns[n].matches[part].fit,
                self.roles.leads[n],
                turn=n,
            )
            for n in self.own
            if (part := self.said[n]) is not None
        ]

    def _with_passages_joined(self, attempts: list[_Attempt]) -> list[_Attempt]:
        """A passage's fit is the mean of its phrases', and it never holds another voice."""
        whole: list[_Attempt] = []
        for each in attempts:
            part = self.parts[each.part]
            each.fit /= part.count
            if whole and part.count > 1:
                last, before = whole[-1], self.parts[whole[-1].part]
                goes_on = before.text == part.text and (
                    before.number < part.number or 0 < before.number == part.number
                )
                is_alone = min(self.roles.leads[last.turn : each.turn]) > -_CLOSE
                if (
                    goes_on
                    and is_alone
                    and each.stretch.start - last.stretch.end
                    < _PASSAGE_PAUSE * (part.number - before.number + 1)
                ):
                    last.fit += each.fit * (before.number < part.number)
                    last.stretch = Stretch(last.stretch.start, each.stretch.end)
                    last.part, last.turn = each.part, each.turn
                    continue
            each.doubt = "its beginning was not heard" * (part.number > 0)
            whole.append(each)
        for each in whole:
            if (part := self.parts[each.part]).number < part.count - 1:
                each.doubt = "its end was not heard"
        return whole

    def _doubt(self, attempt: _Attempt, usual: float) -> str:
        if attempt.lead < _CLOSE or attempt.turn in self.roles.unechoed:
            return "it may be the clinician's"
        matches, own = self.turns[attempt.turn].matches, self.parts[attempt.part]
        for part, match in matches.items():
            is_rival = self.parts[part].text != own.text
            if is_rival and match.evidence > matches[attempt.part].evidence - _CLOSE:
                return f'it may be "{self.parts[part].text}"'
        return "some of its words were not heard" * (attempt.fit < 0.65 * usual)

    def _complete(self, attempts: list[_Attempt]) -> None:
        """Give a take that lacks words the speech that runs on from it and was not understood."""
        free = set(self._unused(attempts)[0])
        for each in (a for a in attempts if a.fit < 0.85 and self.parts[a.part].count == 1):
            usual = self.parts[each.part].seconds
            is_halting = each.fit < 0.6 and each.stretch.seconds > 1.4 * usual
            pause, most = (1.2, 6 * usual) if is_halting else (0.2, each.stretch.seconds + 0.8)
            while (n := each.turn + 1) in free and not self.search.parts_takes(self.turns[n].first):
                longer = Stretch(each.stretch.start, self.stretches[n].end)
                gap = Stretch(each.stretch.end, self.stretches[n].start)
                if longer.seconds > most or gap.seconds > pause:
                    break
                each.stretch, each.turn = longer, n
                each.doubt = each.doubt or "its end was not understood" * is_halting

    def _unused(self, attempts: list[_Attempt]) -> tuple[list[int], list[int]]:
        """The patient's turns that are no attempt, and the prompts that have none."""
        free = set(outside(self.stretches, sorted(each.stretch for each in attempts)))
        items = {part.item for part in self.parts if part.words and part.count == 1}
        items -= {self.parts[each.part].item for each in attempts}
        return [n for n in self.own if self.stretches[n] in free], sorted(items)

    def _guess(
        self, turn: int, item: int, usual: float, doubt: str
    ) -> tuple[float, _Attempt] | None:
        """An attempt that is known by its place, with its worth, unless the sound belies it."""
        part, fit = self._fitting(turn, item)
        cost = self._cost(turn, part)
        if fit < usual / 2 - 0.17 or cost > 4:
            return None
        attempt = _Attempt(self.stretches[turn], part, fit, self.roles.leads[turn], doubt, turn)
        return 8 + 15 * fit - cost, attempt

    def _echoes(self, attempts: list[_Attempt], usual: float) -> list[_Attempt]:
        """What the patient says after the clinician's prompt, if it could not be recognised."""
        free, items = map(set, self._unused(attempts))
        asked, found = None, dict[int, tuple[float, _Attempt]]()
        for n in range(len(self.turns)):
            if self.said[n] is not None:
                asked = self._item(n) if self.roles.leads[n] <= 0 else None
            elif n in free and asked is not None and asked in items:
                guess = self._guess(n, asked, usual, "it is known only by following the prompt")
                if guess and guess[0] > found.get(asked, (0,))[0]:
                    found[asked] = guess
        return [attempt for _, attempt in found.values()]

    def _by_order(self, attempts: list[_Attempt], usual: float) -> list[_Attempt]:
        """Turns that lie where the list has a prompt that was not recognised."""
        free, items = self._unused(attempts)
        known = sorted((a.turn, self.parts[a.part].item) for a in attempts if a.turn >= 0)
        is_bare = not known and not (
            self._is_of_words() and 1 < len(items) <= len(free) <= 2 * len(items)
        )
        if is_bare or not self.in_order:
            return []
        found: list[_Attempt] = []
        bounds = [(-1, -1), *known, (len(self.turns), len(self.script.items))]
        for (early, low), (late, high) in pairwise(bounds):
            turns = free[slice(*np.searchsorted(free, [early, late]))]
            due = [item for item in items if low < item < high]
            if due and len(turns) <= 3 * len(due) + 2:
                found += (new := self._in_step(turns, due, usual))
                items = [n for n in items if all(self.parts[a.part].item != n for a in new)]
        return found

    def _in_step(self, turns: list[int], items: list[int], usual: float) -> list[_Attempt]:
        """The best pairing in which both go forward."""
        best: list[tuple[float, list[_Attempt]]] = [(0.0, [])] * (len(items) + 1)
        for turn in turns:
            before, best = best, best[:1]
            for n, item in enumerate(items):
                ways = [best[n], before[n + 1]]
                if guess := self._guess(
                    turn, item, usual, "it is known only by its place in the list"
                ):
                    ways.append((before[n][0] + guess[0], [*before[n][1], guess[1]]))
                best.append(max(ways, key=lambda way: way[0]))
        return best[-1][1]

    def _vowels(self) -> list[_Attempt]:
        wanted = [n for n, part in enumerate(self.parts) if part.vowel]
        found: list[_Attempt] = []
        for stretch in self.held if wanted else ():
            if not vowels.is_a_voice(self.search.sound, stretch):
                continue
            alike = vowels.likeness(self.search.sound, stretch)
            part = max(wanted, key=lambda n: alike[self.parts[n].vowel])
            own = alike[self.parts[part].vowel]
            lead = self.roles.lead(voice_of(self.search.sound, stretch))
            if own > max(0.3, max(alike.values()) - 0.4) and lead > -_UNLIKE_PATIENT:
                doubt = "it may be another vowel" * (own < max(0.5, max(alike.values()) - 0.25))
                doubt = doubt or "it may be the clinician's" * (lead < 0)
                is_sure = stretch in self.search.held
                doubt = doubt or "it is brief or unsteady" * (not is_sure and stretch.seconds < 1.5)
                found.append(_Attempt(stretch, part, 1.0 if is_sure else 0.8, lead, doubt))
        # Prompts for one vowel, such as a soft and a loud one, take its last takes in their order.
        for vowel in {self.parts[n].vowel for n in wanted}:
            own_parts = {
                self.parts[n].item: n for n in reversed(wanted) if self.parts[n].vowel == vowel
            }
            due = [
                own_parts[item]
                for item in sorted(own_parts)
                for _ in range(self.script.wanted[item])
            ]
            said = _last([a for a in found if self.parts[a.part].vowel == vowel], len(due))
            for attempt, part in zip(said, due, strict=False):
                attempt.part = part
        return found

    def _is_sitting(self, attempts: list[_Attempt]) -> bool:
        """Whether prompts were said apart, and are not the words of one sentence."""
        apart = [
            each
            for each in attempts
            if each.turn < 0
            or (
                each.fit >= _PLAIN_FIT
                and min(
                    self.search.margins(self.turns[each.turn].first, self.turns[each.turn].last)
                )
                > 0.15
            )
        ]
        if len(apart) != 1:
            return (
                len(apart) > 1
                or len(attempts) > 2
                or (self.roles.clinician is not None and any(self.said))
            )
        rest = sum(each.seconds for each in outside(self.stretches, [apart[0].stretch]))
        return apart[0].fit > 0.6 and rest > 1.0


def _last(attempts: list[_Attempt], count: int) -> list[_Attempt]:
    """The last whole ones. To choose the clearest would flatter the patient."""
    if not attempts:
        return []
    fit = max(each.fit for each in attempts)
    seconds = float(np.median([each.stretch.seconds for each in attempts if each.fit > fit - 0.1]))
    lead = min(max(each.lead for each in attempts) - 6, 0)

    def is_whole(each: _Attempt) -> bool:
        is_cut_off = each.fit < fit - 0.15 and each.stretch.seconds < 0.75 * seconds
        return not is_cut_off and each.stretch.seconds > 0.45 * seconds and each.lead >= lead

    return sorted(sorted(attempts, key=is_whole)[-count:], key=lambda each: each.stretch)
