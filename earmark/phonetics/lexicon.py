"""From a prompt to its words, and from a word to its phones."""

import re
import unicodedata
from pathlib import Path

from num2words import num2words

from earmark.errors import Problems, UserError
from earmark.phonetics import english, french
from earmark.phonetics.phones import from_arpabet, is_vowel
from earmark.store.text import read_text

Entries = dict[str, list[tuple[str, ...]]]

_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ`´", "'"))
_ENGLISH_NUMBER = re.compile(
    r"(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(?P<part>\d+)|(?P<ordinal>st|nd|rd|th)\b)?"
)
_FRENCH_NUMBER = re.compile(
    r"(?P<whole>\d{1,3}(?:[\u00a0\u202f]\d{3})+(?!\d)|\d+)"
    r"(?:[.,](?P<part>\d+)|(?P<ordinal>er|ème|e)\b)?"
)
_OTHER_NUMBER = re.compile(r"(?P<whole>\d+)(?P<part>)(?P<ordinal>)")


def words_of(text: str, language: str) -> list[str]:
    """The lower-case words of a prompt, with numbers spelt out. Hyphens part words."""
    number = {"en": _ENGLISH_NUMBER, "fr": _FRENCH_NUMBER}.get(language, _OTHER_NUMBER)
    text = number.sub(lambda match: f" {_spell_number(match, language)} ", _fold(text))
    # Not \w, which would cut Indic and Thai words at their vowel signs.
    spaced = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return [word for token in spaced.split() if (word := token.strip("'"))]


def _fold(text: str) -> str:
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFC", visible.translate(_APOSTROPHES).lower())


def _spell_number(match: re.Match[str], language: str) -> str:
    digits = re.sub(r"\D", "", match["whole"])
    value = float(f"{digits}.{match['part']}") if match["part"] else int(digits)
    try:
        kind = "ordinal" if match["ordinal"] else "cardinal"
        return str(num2words(value, lang=language, to=kind)).lower()
    except (NotImplementedError, OverflowError):  # No words for this language, or for this size.
        return match[0]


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
        pronunciations.append((_fold(re.sub(r"(?<=.)\(\d+\)$", "", word)), phones))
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


class Lexicon:
    """Pronunciations from the user's entries, else built in ("en", "fr"), else from letters."""

    def __init__(self, language: str, entries: Entries | None = None) -> None:
        self.language = language
        self.entries = entries or {}

    def pronounce(self, word: str) -> list[tuple[str, ...]]:
        """One or more pronunciations, the usual one first. None of them is empty."""
        word = _fold(word)
        if known := self._look_up(word):
            return known
        if self.language == "en":
            return [english.guess(word)]
        return [tuple(word.replace("'", "")) or ("'",)]

    def knows(self, word: str) -> bool:
        """False when `pronounce` has to guess, or to use letters as phones."""
        return bool(self._look_up(_fold(word)))

    def _look_up(self, word: str) -> list[tuple[str, ...]]:
        if self.entries.get(word):
            return list(self.entries[word])
        if self.language == "en":
            return english.look_up(word)
        if self.language == "fr":
            return french.look_up(word)
        return []
