"""The list of prompts that a sitting follows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earmark.corpus.rows import tidy
from earmark.errors import Problems, UserError
from earmark.phonetics.prompts import Word, is_unspaced, read_prompt, script_problem, words_of
from earmark.store.text import read_text

_MOST_SYLLABLES = 22  # in a part of a passage, so that a slow speaker's fits in Whisper's window
_VOWELS = {
    letter: vowel
    for vowel, letters in {
        "a": "aɑæɐʌаαあア啊아",
        "e": "eɛəэеεえエ에",
        "i": "iɪyиіιいイ衣이",
        "o": "oɔɒоοおオ哦오",
        "u": "uʊɯуうウ乌우",
    }.items()
    for letter in letters
}
_SPELLED = {"en": {"ee": "i", "oo": "u", "aw": "o"}, "fr": {"ou": "u", "u": "i"}}
_HELD = re.compile(
    r"(?:(?:sustain\w*|prolong\w*|long|held|hold|say|vowel|voyelle|vocale?|vokal|tenue?|phonation"
    r"|gehalten\w*|sostenid[ao]|sostenuta|sustentada)\b\W*)+"
)


@dataclass(frozen=True)
class Part:
    """What is listened for in one go: a prompt, one of its alternatives, or a passage's phrase."""

    item: int  # the prompt's place in the list
    text: str  # the whole alternative, as written
    words: tuple[Word, ...] = ()
    vowel: str = ""  # a, e, i, o or u, in place of words, if it is to be held
    number: int = 0  # among the parts of its text
    count: int = 1

    @property
    def seconds(self) -> float:
        """How long it takes at a usual pace."""
        return 0.25 + 0.21 * _syllables(self.words)


class Script:
    """A line that is listed several times asks for as many takes."""

    def __init__(self, lines: Iterable[str], language: str = "en") -> None:
        self.language = language
        self.lines = [line for each in lines if (line := tidy(each))]
        self.items = list(dict.fromkeys(self.lines))
        self.wanted = [self.lines.count(item) for item in self.items]
        self.parts = [
            part
            for item, line in enumerate(self.items)
            for text in alternatives(line)
            for part in _parts(item, text, language)
        ]

    def written(self, label: str) -> str | None:
        """The alternative that a label names, whatever its capitals and punctuation."""
        return self._texts.get(tidy(label)) or self._texts.get(self._key(label))

    def may_begin(self, label: str) -> bool:
        """Whether more words could make it a prompt."""
        return self._key(label) in self._beginnings

    def missing(self, said: Iterable[str]) -> list[str]:
        """The lines that are left once each of these alternatives has taken one."""
        left = list(self.lines)
        for text in said:
            if own := [line for line in left if text in alternatives(line)]:
                left.remove(own[0])
        return left

    def _key(self, text: str) -> tuple[str, ...]:
        vowel, words = held_vowel(text, self.language), read_prompt(text, self.language).words
        return ("", vowel) if vowel else tuple(word.label for word in words)

    @cached_property
    def _texts(self) -> dict[object, str]:
        texts = list(dict.fromkeys(part.text for part in self.parts))[::-1]
        return {key: text for text in texts for key in (text, self._key(text))}

    @cached_property
    def _beginnings(self) -> set[tuple[str, ...]]:
        keys = [key for key in self._texts if isinstance(key, tuple)]
        firsts = {self._key(key[0]) for key in keys if key}  # "A" and "I" also name vowels
        return {key[:n] for key in keys for n in range(len(key))} | firsts


def alternatives(line: str) -> list[str]:
    return list(dict.fromkeys(text for each in line.split("|") if (text := each.strip())))


def read_script(path: Path, language: str) -> Script:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give a text file with one prompt on each line.")
    lines, problems = read_text(path).split("\n"), Problems()
    if "\0" in "".join(lines):
        raise UserError(f"{path} is not text. Give a text file with one prompt on each line.")
    for number, line in enumerate(map(tidy, lines), start=1):
        for text in alternatives(line) or [line] * bool(line):
            if held_vowel(text, language):
                continue
            if not read_prompt(text, language).words:
                problems.add(
                    f"{path}:{number}",
                    f'"{text}" has no words. Write what is to be said, or remove it.',
                )
            elif fault := script_problem(text, language):
                problems.add(f"{path}:{number}", fault)
    problems.raise_if_any()
    if not (script := Script(lines, language)).items:
        raise UserError(f"{path} has no prompts. Write one on each line.")
    return script


def shared_prompts(said: Iterable[tuple[str, str]], language: str) -> list[str]:
    """The list that speakers followed, from each take's speaker and text. Empty if there is none.

    Prompts that are much alike, and that nobody said both of, are alternatives.
    """
    takes, speakers = list(said), defaultdict(set)
    for speaker, text in takes:
        speakers[text].add(speaker)
    fewest = max(3, len({speaker for speaker, _ in takes}) / 10)
    words = {
        text: set(words_of(text, language)) or {text}
        for text, own in speakers.items()
        if len(own) >= fewest and "|" not in text and _parts(0, text, language)
    }
    if 2 * sum(text in words for _, text in takes) < len(takes):
        return []
    lines: list[list[str]] = []
    for text, own in words.items():
        for line in lines:
            is_alike = 2 * len(own & words[line[0]]) > len(own | words[line[0]])
            if is_alike and not any(speakers[text] & speakers[other] for other in line):
                line.append(text)
                break
        else:
            lines.append([text])
    return [" | ".join(line) for line in lines]


def held_vowel(text: str, language: str) -> str:
    """The vowel of "/a/", "[i:]", "aaa", "ah", "ee" or "sustained u", or else nothing."""
    marks = "".join(c for c in unicodedata.normalize("NFD", text) if not "\u0300" <= c <= "\u036f")
    bare = _HELD.sub("", unicodedata.normalize("NFC", marks).casefold())
    bare = re.sub(r"\(?\b\d+(?:-\d+)? ?(?:s|secs?|seconds?)\b\)?", "", bare)
    letters = re.sub(r"[\W_ːˑー]", "", bare)
    if len(bare.split()) > 1 or not (match := re.fullmatch(r"(.)\1*(?:(h+)|([wu]+))?", letters)):
        return ""
    is_phonetic = bool(re.search(r"[/\[:ː]", bare)) and len(letters) == 1
    spelled = {} if is_phonetic else _SPELLED.get(language, {})
    if vowel := spelled.get(letters[:2]) or (not match[3] and spelled.get(letters[0])):
        return vowel
    return "" if match[3] else _VOWELS.get(match[1], "")


def _parts(item: int, text: str, language: str) -> list[Part]:
    vowel, words = held_vowel(text, language), read_prompt(text, language).words
    if vowel or not words:
        # A bare letter, or "oh", may as well be a short word.
        is_word = text.casefold() in ("a", "i", "e", "o", "u", "y", "oh") or is_unspaced(
            text[0] * (len(text) == 1)
        )
        return [Part(item, text, vowel=vowel)] * bool(vowel) + [Part(item, text, words)] * is_word
    phrases = [words]
    if _syllables(words) > _MOST_SYLLABLES:
        phrases = []
        for clause in re.split(r"(?<=[.?!;:,])\s|(?<=[。？！；，、])", text):
            own = read_prompt(clause, language).words
            if phrases and min(_syllables(own), _syllables(phrases[-1])) < 6:
                own = phrases.pop() + own
            count = int(_syllables(own) // _MOST_SYLLABLES) + 1
            phrases += [
                own[n * len(own) // count : (n + 1) * len(own) // count] for n in range(count)
            ]
        phrases = [each for each in phrases if each]
    return [Part(item, text, each, "", n, len(phrases)) for n, each in enumerate(phrases)]


def _syllables(words: Iterable[Word]) -> float:
    """Roughly, in any script."""
    return sum(
        0.9 if is_unspaced(word.label) else max(len(unicodedata.normalize("NFD", said)) / 3.2, 1)
        for word in words
        for said in word.readings[0].split()
    )
