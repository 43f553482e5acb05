"""From a word to its phones."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from earmark.errors import Problems, UserError
from earmark.phonetics import english, french
from earmark.phonetics.phones import BREAK, from_arpabet, is_vowel
from earmark.phonetics.prompts import fold, is_unspaced, spoken_forms
from earmark.phonetics.prompts import words_of as words_of
from earmark.store.text import read_text

Entries = dict[str, list[tuple[str, ...]]]

_LONGEST_ENTRY = 12  # units of a script without spaces


def read_lexicon(path: Path) -> Entries:
    """Read Kaldi's lexicon.txt or lexiconp.txt, or a CMU-style dictionary.

    An ARPAbet lexicon is turned into our IPA. Any other phone set is kept as it is.
    """
    rows = [
        (number, fields)
        for number, line in enumerate(read_text(Path(path)).splitlines(), 1)
        if not line.startswith((";;;", "# ")) and (fields := re.split(r"\s#", line)[0].split())
    ]
    if not rows:
        raise UserError(f"{path}: the lexicon is empty. Give one word a line, then its phones.")
    # SAMPA has phones named 1, 2 and 9, so a bare digit is a probability only if all lines agree.
    has_probabilities = all(re.fullmatch(r"[\d.e-]*\d", f[1]) for _, f in rows if len(f) > 1)

    problems = Problems()
    pronunciations = []
    for number, (word, *phones) in rows:
        phones = phones[has_probabilities:]
        while phones and re.fullmatch(r"\d*\.\d+(e-\d+)?", phones[0]):
            phones.pop(0)
        if not phones:
            problems.add(
                f"{path}:{number}",
                f'"{word}" has no phones. Write them after the word, with spaces between.',
            )
        pronunciations.append((fold(re.sub(r"(?<=.)\(\d+\)$", "", word)), phones))
    problems.raise_if_any()

    renamed = _arpabet_names([phone for _, phones in pronunciations for phone in phones])
    entries: Entries = {}
    for word, phones in pronunciations:
        pronunciation = tuple(renamed.get(phone, phone) for phone in phones)
        if pronunciation not in entries.setdefault(word, []):
            entries[word].append(pronunciation)
    return entries


def _arpabet_names(labels: list[str]) -> dict[str, str]:
    """IPA by label, if the labels are ARPAbet. Most phone sets share its consonants' names."""
    names = {label: phone for label in set(labels) if (phone := from_arpabet(label))}
    spoken = [label for label in labels if label.upper() not in ("SPN", "NSN")]
    mostly = sum(label in names for label in spoken) >= 0.9 * len(spoken)
    return names if mostly and any(map(is_vowel, names.values())) else {}


def joined(words: list[list[tuple[str, ...]]]) -> list[tuple[str, ...]]:
    """A phrase's pronunciations from its words': the usual one, and each with one word varied.

    To vary them all at once would give a long number thousands. A repeated word varies as one.
    """
    distinct = {tuple(word): word for word in words or [[()]]}.values()
    return list(
        dict.fromkeys(
            tuple(phone for word in words for phone in (way if word == varied else word[0]))
            for varied in distinct
            for way in varied
        )
    )


class Lexicon:
    """Pronunciations from the user's entries, else built in ("en", "fr"), else from letters."""

    def __init__(self, language: str, entries: Entries | None = None) -> None:
        self.language = language
        self.entries = entries or {}

    def pronounce(self, word: str) -> list[tuple[str, ...]]:
        """One or more pronunciations, the usual one first. None of them is empty."""
        unbroken = (tuple(p for p in way if p != BREAK) for way in self._with_breaks(word))
        return list(dict.fromkeys(way or ("'",) for way in unbroken))

    def pronounce_all(self, words: list[str]) -> list[list[tuple[str, ...]]]:
        """Each word's pronunciations, in a prompt's context. BREAK parts a number's words.

        An entry for a Chinese, Japanese or Thai word spans several of the prompt's units. The
        longest that fits is taken, and its phones are dealt evenly among them.
        """
        found: list[list[tuple[str, ...]]] = []
        for size, ways in self._spans(words):
            for part in range(size):
                cuts = (
                    (way, len(way) * part // size, len(way) * (part + 1) // size) for way in ways
                )
                found.append(list(dict.fromkeys(way[start:end] for way, start, end in cuts)))
        return found

    def unknown(self, words: list[str]) -> list[str]:
        """The words of a prompt whose phones `pronounce_all` has to guess."""
        sizes = [size for size, _ in self._spans(words) for _ in range(size)]
        return [w for w, size in zip(words, sizes, strict=True) if size == 1 and not self.knows(w)]

    def _spans(self, words: list[str]) -> Iterator[tuple[int, list[tuple[str, ...]]]]:
        start = 0
        while start < len(words):
            run = list(takewhile(is_unspaced, words[start : start + _LONGEST_ENTRY]))
            for size in range(len(run), 1, -1):
                listed = self.entries.get("".join(run[:size]), [])
                if ways := [way for way in listed if len(way) >= size]:
                    break
            else:
                size, ways = 1, self._with_breaks(words[start])
            yield size, ways
            start += size

    def knows(self, word: str) -> bool:
        """False when `pronounce` has to guess, or to use letters as phones."""
        return all(map(self._look_up, self._forms(word)[0]))

    def _with_breaks(self, word: str) -> list[tuple[str, ...]]:
        gap: list[tuple[str, ...]] = [(BREAK,)]
        found = []
        for form in self._forms(word):
            slots = [slot for each in form for slot in (gap, self._pronounce_word(each))]
            found += joined(slots[1:])
        return list(dict.fromkeys(found))

    def _forms(self, word: str) -> list[list[str]]:
        word = fold(word)
        return [[word]] if self.entries.get(word) else spoken_forms(word, self.language)

    def _pronounce_word(self, word: str) -> list[tuple[str, ...]]:
        if known := self._look_up(word):
            return known
        if self.language == "en":
            return [english.guess(word)]
        return [tuple(word.replace("'", "")) or ("'",)]

    def _look_up(self, word: str) -> list[tuple[str, ...]]:
        if self.entries.get(word):
            return list(self.entries[word])
        if self.language == "en":
            return english.look_up(word)
        if self.language == "fr":
            return french.look_up(word)
        return []
