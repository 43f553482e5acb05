"""From a prompt to its words, and the ways in which each may be said."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import regex

from earmark.phonetics import numbers
from earmark.phonetics.annotations import without_annotations

_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ`´", "'"))
_VARIANT_FORMS = re.compile("[\uff01-\uffe6]+|[¼-¾⅓-⅞]")  # full and half widths, and fractions
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
# Scripts without spaces are cut into the least that can be said alone: a Chinese character, a kana
# with the small ones after it, or a consonant with its vowel signs, of which some come before it.
_UNIT = regex.compile(
    rf"""(?V1x)
    \p{{Tibetan}}(?<=\p{{L}})[\p{{Tibetan}}&&[\p{{L}}\p{{M}}]]*
    |[เ-ไເ-ໄ]?[{_UNSPACED}&&[\p{{L}}\p{{Nl}}]]
        (?:[\u17d2\u1039]\p{{L}}|[\p{{M}}ぁぃぅぇぉゃゅょゎっァィゥェォャュョヮッー々ะาำๅະາຳ])*
    |[[\p{{L}}\p{{M}}\p{{N}}']--[{_UNSPACED}&&[\p{{L}}\p{{Nl}}]]]+
    """
)
_UNSPACED_LETTER = regex.compile(_UNSPACED)


@dataclass(frozen=True)
class Word:
    """What gets one score: a word, a whole written number, or a character of Chinese.

    label: in lower case, with no space in it. A number keeps its figures: "1990", "$5.50", "20%".
    written: as the prompt has it, with its capitals.
    readings: the texts that are all right for it, in lower case. A word has one, its label. A
        number has the ways to say it, the plainest first and with spaces between their words
        ("nineteen ninety"), and last of all its written form, which a recogniser may emit.
    spaced: whether running text has a space before it. There is none beside Chinese, Japanese or
        Thai, whatever the prompt has. Otherwise it is true, also of the first word.
    """

    label: str
    written: str
    readings: tuple[str, ...]
    spaced: bool


@dataclass(frozen=True)
class Prompt:
    words: tuple[Word, ...]
    left_out: tuple[str, ...]  # each annotation, as written: "[noise]", "SPEAKER 1:"


def read_prompt(text: str, language: str) -> Prompt:
    """The words that are to be said, one for each word score, and the annotations among them.

    Punctuation is dropped, and hyphens part words. `language` is a code, as `Config` gives it.
    This never fails: `script_problem` says whether the language can have the text.
    """
    said, left_out = without_annotations(_tidy(text))
    pieces, position = [], 0
    for match in _number_pattern(language).finditer(said):
        pieces += [*_split(said[position : match.start()]), match[0]]
        position = match.end()
    pieces += _split(said[position:])

    words = []
    for index, written in enumerate(pieces):
        label = fold("".join(re.sub(r"(?<=\d)\s(?=\d)", ".", written).split()))
        readings = (*numbers.readings(label, language), fold(written))
        neighbour = pieces[index - 1] if index else "".join(pieces[1:2]) * (len(readings) > 1)
        spaced = not (is_unspaced(written) or is_unspaced(neighbour))
        words.append(Word(label, written, readings, spaced))
    return Prompt(tuple(words), tuple(left_out))


def words_of(text: str, language: str) -> list[str]:
    """The labels of a prompt's words."""
    return [word.label for word in read_prompt(text, language).words]


def spoken_forms(label: str, language: str) -> list[list[str]]:
    """The words of each way to say a label. Only a number has more than itself."""
    return [plain_words(each) for each in numbers.readings(label, language)] or [[label]]


def plain_words(text: str) -> list[str]:
    """The words of a text that is no prompt, so that nothing in it is an annotation."""
    return _split(fold(text))


def is_unspaced(word: str) -> bool:
    """Whether a word is in a script that puts no spaces between words."""
    return bool(_UNSPACED_LETTER.match(word))


def fold(text: str) -> str:
    """The form in which words are compared."""
    return unicodedata.normalize("NFC", _tidy(text).lower())


def _tidy(text: str) -> str:
    if text.isascii():
        return text.replace("`", "'")
    visible = "".join(
        str(unicodedata.decimal(c, c)) for c in text if unicodedata.category(c) != "Cf"
    )
    usual = _VARIANT_FORMS.sub(_usual_form, visible)
    return unicodedata.normalize("NFC", usual.translate(_APOSTROPHES))


def _usual_form(match: re.Match[str]) -> str:
    usual = unicodedata.normalize("NFKC", match[0])
    return f" {usual}" if "⁄" in usual else usual  # "1½" is not eleven halves


def _split(text: str) -> list[str]:
    return [word for unit in _UNIT.findall(text) if (word := unit.strip("'"))]


@cache
def _number_pattern(language: str) -> re.Pattern[str]:
    return re.compile(numbers.pattern(language))
