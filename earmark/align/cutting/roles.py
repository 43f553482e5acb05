"""Which turns are the clinician's.

A disordered voice changes more within a sitting than two typical voices may differ, so sound alone
never splits a sitting. A second voice must also do what a clinician does: say a prompt that the
other voice says too, or talk about other things.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earmark.align.cutting.voices import Voice, pooled

# Log odds of one speaker, below which there are two: given that one pair of takes divides that
# way, that two do, and so on; and given chat alone.
_IN_PAIRS, _IN_CHAT = (-1.0, 3.0, 6.0, 8.5, 10.0), 2.5
_LEAST_CHAT = 0.25  # seconds of voice, which coughs and breaths lack
_PAIRED = 3.0  # nats that a turn's place in a pair counts for
_UNPAIRED = 2.5  # nats by which a take must be the other voice's, if that voice hardly prompts


@dataclass(frozen=True)
class Said:
    voice: Voice
    item: int | None = None  # the prompt that it plainly is
    echoes: bool = False  # whether it may be the last prompt again, however badly said
    voiced: float = 1.0  # seconds


@dataclass(frozen=True)
class Roles:
    leads: list[float]  # for each turn, nats for the patient: below 0 it is the clinician's
    patient: Voice | None = None
    clinician: Voice | None = None  # None: there is one voice
    is_close: bool = False  # whether the roles might be the other way round
    unechoed: frozenset[int] = frozenset()  # turns that may be a second voice's that sounds alike

    def lead(self, voice: Voice) -> float:
        if self.patient is None or self.clinician is None:
            return np.inf
        return voice.odds_same(self.patient) - voice.odds_same(self.clinician)


def find_roles(turns: Sequence[Said], patient: str = "auto") -> Roles:
    """`patient` is auto, first or second of two who say a prompt, or only."""
    alone = Roles([np.inf] * len(turns))
    pairs = _pairs(turns)
    takes = [n for n, turn in enumerate(turns) if turn.item is not None]
    if patient == "only" or not takes:
        return alone
    seconds = {b for _, b in pairs}
    chat = [
        n
        for n, turn in enumerate(turns)
        if turn.item is None and n not in seconds and turn.voiced > _LEAST_CHAT
    ]

    def odds(pair: tuple[int, int]) -> float:
        return turns[pair[0]].voice.odds_same(turns[pair[1]].voice)

    # The patient's own repeats are pairs too, so the least alike is also tried alone.
    seeds = [
        ([a for a, _ in each], [b for _, b in each])
        for each in (pairs, sorted(pairs, key=odds)[:1])
    ]
    found = []
    for one, other in (*seeds, (chat, takes)):
        if not (one and other) or not (split := _split(turns, one, other, pairs)):
            continue
        leads, voices = split
        crossed = [(a, b) for a, b in pairs if (leads[a] > 0) != (leads[b] > 0)]
        forward = sum(leads[b] > 0 for _, b in crossed)
        support = abs(2 * forward - len(crossed))
        limit = _IN_PAIRS[min(support, len(_IN_PAIRS)) - 1] if support else _IN_CHAT
        if (apart := voices[0].odds_same(voices[1])) < limit:
            found.append((-support, apart, leads, voices, crossed))
    if not found:
        firsts = {a for a, _ in pairs}
        lone = frozenset(n for n in takes if n not in firsts | seconds)
        return Roles(alone.leads, unechoed=lone if len(pairs) > len(lone) else frozenset())

    _, _, leads, voices, crossed = min(found, key=lambda each: each[:2])
    votes = _votes(turns, leads, crossed, set(chat), patient)
    if votes < 0:
        leads, voices = [-lead for lead in leads], voices[::-1]
    if not crossed and sum(lead < 0 for lead in leads) < 2:
        return alone
    if len(crossed) < 2:
        unpaired = set(takes).difference(*crossed)
        if sum(leads[n] < 0 for n in unpaired) > len(crossed) + sum(leads[n] < 0 for n in chat):
            return alone
        leads = [lead + _UNPAIRED * (n in unpaired) for n, lead in enumerate(leads)]
    return Roles(leads, voices[1], voices[0], abs(votes) < 1.5)


def _pairs(turns: Sequence[Said]) -> list[tuple[int, int]]:
    """Each prompt's first take in a row of them, with the next."""
    attempts = [n for n, turn in enumerate(turns) if turn.item is not None or turn.echoes]
    pairs: list[tuple[int, int]] = []
    for a, b in pairwise(attempts):
        is_new = not pairs or turns[pairs[-1][0]].item != turns[a].item
        if turns[a].item is not None and turns[b].item in (None, turns[a].item) and is_new:
            pairs.append((a, b))
    # A clinician may also read the whole list first.
    paired, firsts = {turns[a].item for a, _ in pairs}, dict[int, int]()
    for n in attempts:
        item = turns[n].item
        if item is not None and item not in paired and firsts.setdefault(item, n) != n:
            pairs.append((firsts[item], n))
            paired.add(item)
    return pairs


def _split(
    turns: Sequence[Said], one: list[int], other: list[int], pairs: list[tuple[int, int]]
) -> tuple[list[float], tuple[Voice, Voice]] | None:
    """From two sets of turns, each turn's nats for the second voice, and both voices."""
    groups = set(one), set(other)
    for _ in range(4):
        voices = [pooled(turns[n].voice for n in group) for group in groups]
        leads = []
        for n, turn in enumerate(turns):
            # A turn is left out of its own group, unless nothing else is known of that voice.
            rest = (
                voice - turn.voice if n in group and len(group) > 1 else voice
                for voice, group in zip(voices, groups, strict=True)
            )
            first, second = map(turn.voice.odds_same, rest)
            leads.append(second - first)
        usual = np.sign(sum(np.sign(leads[b]) - np.sign(leads[a]) for a, b in pairs))
        for a, b in pairs:
            leads[a] -= usual * _PAIRED
            leads[b] += usual * _PAIRED
        before = groups
        groups = (
            {n for n, x in enumerate(leads) if x <= 0},
            {n for n, x in enumerate(leads) if x > 0},
        )
        if not all(groups):
            return None
        if groups == before:
            break
    return leads, (
        pooled(turns[n].voice for n in groups[0]),
        pooled(turns[n].voice for n in groups[1]),
    )


def _votes(
    turns: Sequence[Said],
    leads: list[float],
    crossed: list[tuple[int, int]],
    chat: set[int],
    patient: str,
) -> float:
    """Above 0 if the second voice is the patient, who repeats, says more prompts and chats less."""
    signs = np.where(np.array(leads) > 0, 1, -1)
    repeats = sum(signs[b] for _, b in crossed)
    if patient != "auto" and repeats:
        return 10 * repeats * (1 if patient == "second" else -1)
    said: set[tuple[int, int | None]] = {
        (signs[n], turn.item) for n, turn in enumerate(turns) if turn.item is not None
    }
    said |= {(signs[b], turns[a].item) for a, b in crossed}
    talk = np.clip(sum(signs[n] for n in chat), -len(said) / 2, len(said) / 2)
    return float(2 * repeats + sum(sign for sign, _ in said) - talk / 2)
