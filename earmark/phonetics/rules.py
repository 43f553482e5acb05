"""Ordered letter-to-sound rules."""

import re
from typing import Generic, TypeVar

Sounds = TypeVar("Sounds")


class Rules(Generic[Sounds]):
    """Reads a word from left to right. At each letter, the first pattern that matches is taken."""

    def __init__(self, rules: dict[str, Sounds]) -> None:
        self._sounds = {f"rule{i}": sounds for i, sounds in enumerate(rules.values())}
        self._pattern = re.compile("|".join(f"(?P<rule{i}>{p})" for i, p in enumerate(rules)))

    def apply(self, word: str) -> list[Sounds]:
        return [self._sounds[str(match.lastgroup)] for match in self._pattern.finditer(word)]
