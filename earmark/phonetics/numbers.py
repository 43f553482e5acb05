"""The ways in which a written number is said.

num2words spells the numerals, and the Unicode locale data in Babel names the units. What people
say besides, such as "nineteen oh five" or "half past two", is here for English and French.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING

from num2words import CONVERTER_CLASSES, num2words

if TYPE_CHECKING:
    from babel import Locale

_CURRENCIES = {"$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY", "₹": "INR"}
_UNITS = {
    "%": "concentr-percent", "°c": "temperature-celsius", "°f": "temperature-fahrenheit",
    "°": "angle-degree", "km/h": "speed-kilometer-per-hour", "mph": "speed-mile-per-hour",
    "km": "length-kilometer", "cm": "length-centimeter", "mm": "length-millimeter",
    "ft": "length-foot", "kg": "mass-kilogram", "mg": "mass-milligram", "lbs": "mass-pound",
    "lb": "mass-pound", "oz": "mass-ounce", "ml": "volume-milliliter",
}  # fmt: skip
_AND = {"en": "and", "fr": "et", "de": "und", "es": "con", "it": "e", "pt": "e", "nl": "en"}
_SUFFIXES = {
    "en": r"st|nd|rd|th|(?<=0)'?s",
    "fr": r"er|[èe]?re|i?[èe]me|e",
    **dict.fromkeys(["es", "it", "pt"], r"\.?[ºª]"),
    "nl": r"ste|de|e",
}
_SCALES = "thousand|million|billion|trillion"
_LONGEST = 15  # digits; a longer number is a code
_ONE = {"fr": ["une"], "de": ["ein", "eine"], "es": ["un", "una"], "it": ["un", "una"]}
_DIALECTS = {"fr": ["fr", "fr_BE", "fr_CH"]}
_CHINESE = ("zh", "yue")


@cache
def pattern(language: str) -> str:
    """A regular expression for a number, with any sign, unit or ending."""
    if _has_decimal_comma(language):
        whole, mark = r"[1-9]\d{0,2}(?:[. \u00a0\u202f]\d{3})+(?!\d)|\d+", "[.,]"
    else:
        whole, mark = r"[1-9]\d{0,2}(?:(?:,\d\d)?,\d{3})+(?!\d)|\d+", r"\."
    gap, money = r"[ \u00a0\u202f]?", "".join(_CURRENCIES)
    french_time = rf"|{gap}h(?:{gap}(?=[0-5]\d(?!\d))|(?!\w))" if language == "fr" else ""
    scale = rf"(?:{gap}(?P<scale>{_SCALES})\b)?" if language == "en" else "(?P<scale>)"
    return rf"""(?ix:
        (?<![\d:])(?P<hour>[01]?\d|2[0-4])(?::(?=[0-5]\d(?![\d:])){french_time})
            (?P<minute>[0-5]\d)?
        |(?<![\d/])(?P<above>\d\d?)[/⁄](?P<below>[1-9]\d?)(?![\d/])
        |(?P<minus>(?<![^\s(])(?<!\d\s)[-−])?
            (?:(?P<before>[{money}]){gap})?
            (?P<whole>{whole}|(?<![\w.])(?=\.\d))(?:{mark}(?P<part>\d+))?
            (?(before){scale}|(?:
                {gap}(?P<after>[%¢]|(?:{"|".join(_UNITS)})(?![a-zà-ÿ'])|°|[{money}](?!\d))
                |(?P<suffix>{_SUFFIXES.get(language, "(?!)")})\b
            )?)
    )"""


@lru_cache(maxsize=4096)
def readings(label: str, language: str) -> tuple[str, ...]:
    """The plainest first. There are none for a word, or in a language that num2words lacks."""
    match = re.fullmatch(pattern(language), label)
    if not match or not _spell(1, language):
        return ()
    whole, part = re.sub(r"\D", "", match["whole"] or ""), match["part"]
    sign = match["before"] or match["after"]
    if match["hour"]:
        found = _time(int(match["hour"]), match["minute"] or "00", language)
    elif match["above"]:
        found = _fraction(int(match["above"]), int(match["below"]), language)
    elif len(whole) > _LONGEST:
        found = _digits(whole + (part or ""), language)
    elif match["suffix"] and not part:
        found = _with_suffix(whole, match["suffix"], language)
    elif sign:
        found = _with_unit(whole, part, sign, match["scale"], language)
    elif part or match["minus"] or whole != match["whole"]:
        found = _amount(whole, part, language)
        if part and whole and language == "en":  # a price or a time
            found += _join(_cardinal(int(whole), language)[:1], _pair(part, language))
        if not part and "." in label:  # "100 200" may be two numbers
            found += _join(*(_pair(each, language) for each in re.findall(r"\d+", label)))[:1]
    else:
        found = _integer(whole, language)
    if match["minus"]:
        minus = [_common_word(-1, language), *["negative"] * (language == "en"), ""]
        found = _join(minus, found)
    gap = "" if language in (*_CHINESE, "ja", "th") else " "
    return tuple(dict.fromkeys(gap.join(re.findall(r"[^\s,-]+", each.lower())) for each in found))


def _join(*slots: list[str]) -> list[str]:
    """Each way to take one from every slot."""
    return [" ".join(words) for words in product(*slots)]


def _spell(value: float, language: str, form: str = "cardinal") -> list[str]:
    if language in _CHINESE:
        return [_chinese(int(value))] if form == "cardinal" and value >= 0 else []
    found = []
    # num2words would take a code that it lacks for the language of its first two letters.
    for dialect in filter(CONVERTER_CLASSES.__contains__, _DIALECTS.get(language, [language])):
        with suppress(Exception):  # Each language fails in its own way at a form or size it lacks.
            found.append(str(num2words(value, lang=dialect, to=form)))
    return list(dict.fromkeys(found))


def _chinese(value: int, leads: bool = True) -> str:
    for size, name in ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十")):
        if value >= size:
            many, rest = divmod(value, size)
            head = "" if leads and size == 10 and many == 1 else _chinese(many, leads)
            tail = "零" * (rest < size // 10) + _chinese(rest, False) if rest else ""
            return head + name + tail
    return "零一二三四五六七八九"[value]


def _common_word(value: float, language: str) -> str:
    """The language's "minus" for -1, and its "point" for 1.1."""
    if language in _CHINESE:
        return "负" if value < 0 else "点"
    return "".join(_spell(value, language)[:1]).replace(_spell(1, language)[0], "")


def _cardinal(value: int, language: str) -> list[str]:
    found = _spell(value, language)
    if language == "en":
        if 1000 < value < 10_000 and value // 100 % 10:
            rest = [f"and {each}" for each in _spell(value % 100, "en") if value % 100] or [""]
            found += _join(_spell(value // 100, "en"), ["hundred"], rest)
        found += [each.replace(" and ", " ") for each in found]
        found += [re.sub(rf"^one(?= (hundred|{_SCALES}))", "a", each) for each in found]
    elif language == "fr" and 1100 <= value < 2000:
        rest = _spell(value % 100, "fr") if value % 100 else [""]
        found += _join(_spell(value // 100, "fr"), ["cent"], rest)
    elif language in _CHINESE:
        found += [re.sub("^二$|(?<!十)二(?=[百千万亿])", "两", each) for each in found]
    elif language == "de":
        found += [re.sub("^ein(?=hundert|tausend)", "", each) for each in found]
    return found + _ONE.get(language, []) * (value == 1)


def _digits(digits: str, language: str) -> list[str]:
    found = _join(*(_spell(int(digit), language)[:1] for digit in digits))
    if language == "en":
        found.append(found[0].replace("zero", "oh"))
        for times, name in ((2, "triple"), (1, "double")):
            found += [re.sub(rf"\b(\w+)( \1\b){{{times}}}", rf"{name} \1", f) for f in found[:2]]
    elif language in _CHINESE:
        found.append(found[0].replace("一", "幺"))
    return found


def _pair(digits: str, language: str) -> list[str]:
    """A group of digits within a longer number: "ninety", or "oh five"."""
    if digits.startswith("0") or len(digits) > _LONGEST:
        return _digits(digits, language)[:2]
    return _spell(int(digits), language)


def _integer(digits: str, language: str) -> list[str]:
    found = _cardinal(int(digits), language)
    if len(digits) == 4 and language not in ("ja", "ko"):  # where a year would get its era
        found += _spell(int(digits), language, "year")
    is_paired = 2 < len(digits) < 13 and (len(digits) % 2 == 0 or len(digits) == 3)
    if is_paired and language not in (*_CHINESE, "ja", "ko"):
        pairs = re.findall(r"\d\d?(?=(?:\d\d)*$)", digits)
        spelt = [_pair(each, language) for each in pairs]
        found += [" ".join(each[way] for each in spelt) for way in (0, -1)]
    if language in ("de", "da", "no", "fi", "cs", "pl", "hu", "tr") and len(digits) < 3:
        ordinals = _spell(int(digits), language, "ordinal")  # written "3."
        found += ordinals + [each + "n" for each in ordinals if language == "de"]
    elif language == "en" and digits == "0":
        found.append("nought")
    elif language == "en" and len(digits) < 3 and 0 < int(digits) < 32:  # a day: "May 5"
        found += _spell(int(digits), language, "ordinal")
    by_digit = _digits(digits, language)
    return by_digit + found if digits.startswith("0") else found + by_digit


def _amount(whole: str, part: str | None, language: str) -> list[str]:
    if not part:
        return _cardinal(int(whole), language)
    wholes = _cardinal(int(whole or 0), language)
    if language == "en" and not int(whole or 0):
        wholes += ["", "oh", "nought"]
    parts = _digits(part, language)[:2] + _pair(part, language)
    point = _common_word(1.1, language)
    if len(point.split()) != 1:  # Russian, for one, says "one whole and five tenths".
        return _spell(float(f"{whole}.{part}"), language) + _join(wholes, parts)
    found = _join(wholes, [point, *["coma"] * (language == "es")], parts)
    if part == "5" and int(whole or 0) and language in ("en", "fr"):
        found += _join(wholes, ["and a half" if language == "en" else "et demi"])
    return found


def _with_suffix(digits: str, suffix: str, language: str) -> list[str]:
    if language == "en" and suffix.endswith("s"):  # a decade
        years = _spell(int(digits), "en", "year" if len(digits) == 4 else "cardinal")
        return [re.sub("y$", "ie", each) + "s" for each in years]
    found = _spell(int(digits), language, "ordinal")
    if language == "en":
        found += [re.sub(r"^one (?=\w+$)| and\b", "", each) for each in found]
    elif language == "fr":
        found = {"1": ["premier", "première"], "2": [*found, "second"]}.get(digits, found)
    elif suffix.endswith("ª"):
        found = [re.sub(r"o\b", "a", each) for each in found]
    return found or _cardinal(int(digits), language)


def _fraction(above: int, below: int, language: str) -> list[str]:
    tops, bottoms = _cardinal(above, language), _spell(below, language)
    ordinals, found = _spell(below, language, "ordinal"), []
    if language == "en":
        names = {2: ["half"], 4: ["quarter", "fourth"]}.get(below, ordinals)
        if above == 1:
            found = _join(["one", "a", "and a", ""], names)
        else:
            found = _join(tops, [f"{name}s".replace("lfs", "lves") for name in names])
        found += _join(tops, ["over", "out of"], bottoms)
    elif language == "fr":
        found = _join(tops, {2: ["demi"], 3: ["tiers"], 4: ["quart"]}.get(below, ordinals))
        found += _join(tops, ["sur"], bottoms)
    elif language in _CHINESE:
        found = _join(bottoms, ["分之"], tops[:1])
    return found + _join(tops, bottoms)


def _time(hour: int, minute: str, language: str) -> list[str]:
    past = int(minute)
    hours, minutes = _spell(hour, language), _spell(past, language)
    this, coming = (_spell((hour + ahead - 1) % 12 + 1, language) for ahead in (0, 1))
    if language == "en":
        if not past:
            found = _join(this, ["o'clock", ""]) + _join(hours, ["hundred", "hundred hours", ""])
            return found + {0: ["midnight"], 12: ["noon"], 24: ["midnight"]}.get(hour, [])
        found = _join(hours + this, _pair(minute, "en")[::-1])
        near = min(past, 60 - past)
        spans = {15: ["quarter", "a quarter"], 30: ["half"]}.get(near)
        spans = spans or _join(_spell(near, "en"), ["", "minutes"])
        if past > 30:
            return found + _join(spans, ["to"], coming)
        return found + _join(spans, ["past"] if past == 30 else ["past", "after"], this)
    if language == "fr":
        named = {0: ["minuit"], 12: ["midi"], 24: ["minuit"]}.get(hour, [])
        named += map(_french_hours, hours + this)
        ends = {0: [""], 15: [*minutes, "et quart"], 30: [*minutes, "et demie"]}.get(past, minutes)
        left = ["le quart"] if past == 45 else _spell(60 - past, "fr")
        return _join(named, ends) + _join([_french_hours(coming[0])], ["moins"], left) * (past > 30)
    words = {"de": ["uhr"], "nl": ["uur"], "es": ["y"], "it": ["e"], "pt": ["e"], "ja": ["時"]}
    between = ["点"] if language in _CHINESE else [*words.get(language, []), ""]
    if language in (*_CHINESE, "ja"):
        minutes = _join(minutes, ["分", ""]) + ["半"] * (past == 30)
    found = _join(_cardinal(hour, language) + this, between, minutes if past else [""])
    half = {"de": ["halb"], "nl": ["half"]}.get(language, []) * (past == 30)
    return found + _join(half, coming)


def _french_hours(number: str) -> str:
    return re.sub(r"\bun$", "une", number) + (" heure" if number in ("un", "zéro") else " heures")


def _with_unit(
    whole: str, part: str | None, sign: str, scale: str | None, language: str
) -> list[str]:
    amounts = _join(_amount(whole, part, language), [scale or ""])
    value = int(whole or 0)
    names = _unit_names(sign, 2 if scale or (part and sign in _UNITS) else value, language)
    if sign == "%" and language in _CHINESE:
        return _join(["百分之"], amounts)
    if sign not in _CURRENCIES or scale or (part and len(part) != 2):
        return _join(amounts, names)
    wholes = _cardinal(value, language) + ["a"] * (language == "en" and value == 1)
    if not (cents := int(part or 0)):
        return _join(wholes, names) + wholes[:1]
    small = _spell(cents, language)[:1]
    coins = _join(small, _unit_names("p" if sign == "£" else "¢", cents, language))
    found = _join(wholes, names, _join([_AND.get(language, ""), ""], coins) + small)
    found += _join(wholes[:1], _pair(str(part), language)[::-1]) + _join(amounts[:1], names)
    return coins * (not value) + found


def _unit_names(sign: str, amount: int, language: str) -> list[str]:
    if language == "en" and (sign == "%" or sign not in _UNITS):
        names = {"$": "dollar", "£": "pound", "€": "euro", "₹": "rupee", "¢": "cent"}
        fixed = {"%": ["percent"], "¥": ["yen", "yuan"], "p": ["pence", "p"]}
        return fixed.get(sign) or [names[sign] + "s" * (amount != 1)]
    if sign in ("¢", "p"):
        return {"fr": ["centimes"], "es": ["céntimos", "centavos"]}.get(language, ["cent"])
    if not (locale := _locale(language)):
        return [""]
    from babel.numbers import get_currency_name
    from babel.units import format_unit

    if sign in _UNITS:
        name = format_unit(amount, _UNITS[sign], "long", locale=locale)
        words = re.findall(r"[^\W\d_][^\s\d%°]*", name)
        return [" ".join(words), *words[:1] * sign.startswith("°")]  # "degrees", without "Celsius"
    # "dollars des États-Unis" and "US-Dollar" are said without their country.
    name = get_currency_name(_CURRENCIES[sign], amount, locale)
    return [name.split()[0].split("-")[-1], name.split()[-1]][: 1 if language == "fr" else 2]


def _has_decimal_comma(language: str) -> bool:
    if language in ("en", "fr"):
        return language == "fr"
    locale = _locale(language)
    return bool(locale and locale.number_symbols["latn"]["decimal"] == ",")


@cache
def _locale(language: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(language)
    except (UnknownLocaleError, ValueError):
        return None
