"""Listeners who type what they hear in ordinary French, each in their own way."""

import math
import random
from dataclasses import dataclass
from functools import cache

from earmark.phonetics import french
from earmark.phonetics.phones import is_vowel
from earmark.phonetics.ppd import load_costs
from earmark.phonetics.spelling import spell, spellings
from earmark.simulate.sounds import sounds_of

_TYPO_CHANCE = 0.04


@dataclass(frozen=True)
class Listener:
    slips: float  # the chance of mistaking a well-made phone
    fancy: float  # the chance of writing a phone in other than its plainest way
    capitals: bool

    def transcribe(self, said: list[tuple[str, float]], rng: random.Random) -> str:
        """What the listener types for some phones, each with its distortion from 0 to 1."""
        heard = []
        for phone, distortion in said:
            if not is_vowel(phone) and rng.random() < 0.3 * distortion**2:
                continue
            mistaken = rng.random() < self.slips + 0.8 * distortion
            heard.append(confusable(phone, 0.7 + distortion, rng) if mistaken else phone)
        blur = sum(distortion for _, distortion in said) / len(said)
        if rng.random() < 0.4 * blur**2:
            return "?"
        typed = self._write(tuple(heard), rng)
        if rng.random() < _TYPO_CHANCE:
            typed = _typo(typed, rng)
        return typed.capitalize() if self.capitals else typed

    def _write(self, phones: tuple[str, ...], rng: random.Random) -> str:
        varied = "".join(
            rng.choice(options) if rng.random() < self.fancy else options[0]
            for options in spellings(phones)
        )
        return varied if french.read(varied) == phones else spell(phones)


LISTENERS = (Listener(0.08, 0.15, False), Listener(0.11, 0.5, False), Listener(0.14, 0.3, True))


def confusable(phone: str, reach: float, rng: random.Random) -> str:
    """Another vowel or consonant. Each feature of difference makes it exp(1 / reach) rarer."""
    others, distances = zip(*_distances(phone).items(), strict=True)
    return str(rng.choices(others, [math.exp(-distance / reach) for distance in distances])[0])


@cache
def _distances(phone: str) -> dict[str, float]:
    return {
        other: _costs().substitution(phone, other)
        for other in sounds_of("fr")
        if other != phone and is_vowel(other) == is_vowel(phone)
    }


_costs = cache(load_costs)


def _typo(typed: str, rng: random.Random) -> str:
    """A letter left out, struck twice, or swapped with the next."""
    at = rng.randrange(len(typed))
    before, letter, following, after = (
        typed[:at],
        typed[at],
        typed[at + 1 : at + 2],
        typed[at + 2 :],
    )
    slip = rng.choice((following, 2 * letter + following, following + letter))
    return before + slip + after or typed
