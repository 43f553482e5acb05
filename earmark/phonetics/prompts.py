"""From a prompt to its words, and the ways in which each may be said."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cache

import regex

from earmark.phonetics import numbers
from earmark.phonetics.annotations import without_annotations
from earmark.wording import count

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
_MIXED_SCRIPTS = {
    "Jpan": "Hani Hira Kana",
    "Kore": "Hang Hani",
    "Jamo": "Hang",
    "Aran": "Arab",
} | dict.fromkeys(["Hans", "Hant", "Hanb"], "Hani Bopo")
_ROMANISED = {"zh_Latn", "zh_Latn_CN", "hi_Latn", "hi_Latn_IN"}  # no recogniser writes these
_EXAMPLES = 5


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
    return Prompt(read_words(said, language), tuple(left_out))


def read_words(text: str, language: str) -> tuple[Word, ...]:
    """The words of a text in which nothing is an annotation."""
    said, pieces, position = _tidy(text), [], 0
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
    return tuple(words)


def words_of(text: str, language: str) -> list[str]:
    """The labels of a prompt's words."""
    return [word.label for word in read_prompt(text, language).words]


def spoken_forms(label: str, language: str) -> list[list[str]]:
    """The words of each way to say a label. Only a number has more than itself."""
    return [plain_words(each) for each in numbers.readings(label, language)] or [[label]]


def plain_words(text: str) -> list[str]:
    """A text cut at its spaces and punctuation, with no regard for numbers or annotations."""
    return _split(fold(text))


def is_unspaced(word: str) -> bool:
    """Whether a word is in a script that puts no spaces between words."""
    return bool(_UNSPACED_LETTER.match(word))


def script_problem(text: str, language: str, listed: Container[str] = ()) -> str | None:
    """The cause and the cure, if a prompt has letters that the language is not written in.

    The words that the user's lexicon lists are not judged. A Latin word, such as a brand, may
    stand among the words of any script.
    """
    if not (own := _own_letters(language)):
        return None
    said = without_annotations(_tidy(text))[0]
    words = [word for word in regex.findall(r"[\p{L}\p{M}']+", fold(said)) if word not in listed]
    letters = "".join(w for w in words if not all(unit in listed for unit in _split(w)))
    foreign = regex.findall(r"[^\P{L}\p{Common}]", own.sub("", letters))
    if own.search(said):
        foreign = [letter for letter in foreign if not regex.match(r"\p{Latin}", letter)]
    if not foreign:
        return None
    word = next(word for word in words if foreign[0] in word)
    return (
        f'the prompt has "{word[:20]}", in letters that the language "{language}" is not written'
        " in. Set `language` to that of the prompts, or give the word's phones in a `lexicon`."
        " With `language: und`, any letters stand for phones."
    )


def language_problem(language: str) -> str | None:
    """The cause and the cure, if the config's `language` is neither a code nor a known name."""
    if re.fullmatch("[a-z]{2,3}", language):
        return None
    return (
        f'`language` is "{language}", which names no known language. Give a code, such as en or fr.'
        " With `language: und`, letters stand for phones."
    )


def describe_left_out(texts: Iterable[str]) -> str | None:
    """One line that counts the annotations in a corpus's prompts, if there are any."""
    found = [each for text in texts if (each := without_annotations(_tidy(text))[1])]
    if not found:
        return None
    tally = Counter(annotation for each in found for annotation in each)
    examples = [f"{_shortened(each)} ({times})" for each, times in tally.most_common(_EXAMPLES)]
    more = ", ..." * (len(tally) > _EXAMPLES)
    return (
        f"Left {count(tally.total(), 'annotation')} out of {count(len(found), 'prompt')}:"
        f" {', '.join(examples)}{more}"
    )


def _shortened(annotation: str) -> str:
    line = " ".join(annotation.split())
    return line if len(line) <= 30 else f"{line[:27]}..."


@cache
def _own_letters(language: str) -> "regex.Pattern[str] | None":
    """Matches a letter of any script that the Unicode locale data gives the language."""
    scripts = {"Latn"}
    if language not in ("en", "fr"):
        from babel.core import get_global
        from babel.localedata import locale_identifiers

        likely = get_global("likely_subtags")
        if language == "und" or language not in likely:
            return None
        tags = " ".join([*likely.values(), *set(locale_identifiers()) - _ROMANISED])
        scripts = {
            likely[language].split("_")[1],
            *re.findall(rf"\b{language}_([A-Z][a-z]{{3}})", tags),
        }
    names = [name for script in scripts for name in _MIXED_SCRIPTS.get(script, script).split()]
    try:
        return regex.compile("|".join(rf"\p{{scx={name}}}" for name in names))
    except regex.error:  # a script that is not in Unicode yet
        return None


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
