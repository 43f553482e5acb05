"""Ordered letter-to-sound rules."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """One way to say a group of letters. A rare one counts only where it matches the target."""

    phones: tuple[str, ...]
    rare: bool = False


Choice = tuple[Reading, ...]  # the usual reading first


def parse_choice(readings: str) -> Choice:
    """Readings are parted by |. "-" is silence, and ? marks a rare reading."""
    return tuple(
        Reading(tuple(reading.strip(" -?").split()), rare="?" in reading)
        for reading in readings.split("|")
    )


class Rules[Sounds]:
    """Reads a word from left to right. At each letter, the first pattern that matches is taken."""

    def __init__(self, rules: dict[str, Sounds]) -> None:
        self._sounds = {f"rule{i}": sounds for i, sounds in enumerate(rules.values())}
        self._pattern = re.compile("|".join(f"(?P<rule{i}>{p})" for i, p in enumerate(rules)))

    def apply(self, word: str) -> list[Sounds]:
        return [self._sounds[str(match.lastgroup)] for match in self._pattern.finditer(word)]
