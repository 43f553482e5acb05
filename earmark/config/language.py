"""The language of the prompts, as the code that the lexicons and Whisper know it by."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

_AS_IN_WHISPER = {"nb": "no", "jv": "jw", "fil": "tl", "iw": "he", "in": "id"}


@cache
def language_code(name: str) -> str:
    """The code "en" for "EN", "en-US", "en_GB.UTF-8", "eng", "English" or "anglais".

    What names no known language is returned as it is, since stored configs may hold anything.
    """
    tag = re.fullmatch(r"([a-z]{2,3})(?:[-_ .@](?![a-z]{5,}$).*)?", name.strip().lower())
    code = tag[1] if tag else ""
    if len(code) != 2 and name.strip():
        code = _look_up(code, name) or name
    return _AS_IN_WHISPER.get(code, code)


def _look_up(code: str, name: str) -> str | None:
    from babel import Locale
    from babel.core import get_global

    if alias := get_global("language_aliases").get(code):
        return str(alias).split("_")[0]
    if code in Locale("en").languages:
        return code
    # "Swiss German" is a language of its own, while "US English" and "English (US)" are English.
    wanted = [_plain(name), *(word for word in _plain(name).split() if len(word) > 3)]
    for names in _names():
        codes = {_plain(each): tag.split("_")[0] for tag, each in reversed(names.items())}
        if found := [codes[each] for each in wanted if each in codes]:
            return found[0]
        if code:  # Three letters are a rare language's code, unless they are a name, like Lao.
            return code
    return None


def _names() -> Iterator[dict[str, str]]:
    """Languages' names by code: in English and French, in themselves, then in a few others."""
    from babel import Locale
    from babel.localedata import exists

    english = dict(Locale("en").languages) | {"zh_name": "Mandarin", "fa_name": "Farsi"}
    yield english
    yield dict(Locale("fr").languages)
    yield {c: Locale(c).languages.get(c, "") for c in english if len(c) == 2 and exists(c)}
    yield from (dict(Locale(code).languages) for code in ("de", "es", "it", "nl", "pt", "zh", "ja"))


def _plain(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.split(r"[\s(),_-]+", "".join(letters).casefold())).strip()


Language = Annotated[
    str,
    BeforeValidator(lambda value: "no" if value is False else value),  # as YAML reads Norwegian
    AfterValidator(language_code),
]
