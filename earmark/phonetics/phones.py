"""The English and French phones, in IPA, and the eight broad classes of Mathad et al. 2021.

The paper does not list its classes' members. Ours: mid vowels, diphthongs and nasal vowels are low
vowels, liquids are semivowels, and an affricate goes with the stops of the same voicing.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path

from earmark.phonetics.tables import read_table

SILENCE = "sil"
BREAK = " "  # within a pronunciation, where the speaker may pause
PHONE_CLASSES = (
    "high vowel",
    "low vowel",
    "semivowel",
    "voiced stop",
    "voiced fricative",
    "nasal",
    "unvoiced consonant",
    "silence",
)

_PHONES = read_table(Path(__file__).with_name("phones.tsv"))
_CLASS_OF = {row["phone"]: row["class"] for row in _PHONES}
_ARPABET = {label: row["phone"] for row in _PHONES for label in row["arpabet"].split()}
_TILDE = "\N{COMBINING TILDE}"
# Other aligners' ways to write our phones: script g, ligatures, and marks of length and stress.
_VARIANTS = str.maketrans(
    {"ɡ": "g", "ɚ": "ɝ", "r": "ɹ", "ʧ": "tʃ", "ʤ": "dʒ"} | dict.fromkeys("ːˈˌʰ\u0361", "")
)


def inventory(language: str) -> tuple[str, ...]:
    """The 39 phones of "en" or the 36 of "fr", without silence. Other languages have none."""
    return tuple(row["phone"] for row in _PHONES if language in row["languages"].split())


def from_arpabet(label: str) -> str | None:
    """The phone that an ARPAbet label names, in either case and with or without a stress digit."""
    return _ARPABET.get(re.sub(r"[012]$", "", label).upper())


@cache
def canonical(label: str) -> str:
    """Our symbol for an IPA or ARPAbet label, less Kaldi's _B/_I/_E/_S. Others are unchanged."""
    bare = re.sub(r"_[BIES]$", "", label)
    ipa = unicodedata.normalize("NFD", bare).translate(_VARIANTS)
    return ipa if ipa in _CLASS_OF else from_arpabet(bare) or label


def plain_phone(label: str) -> str:
    """As `canonical`, but a sound that is none of ours also loses its stress and length."""
    known = canonical(label)
    return known if known in _CLASS_OF else unicodedata.normalize("NFD", label).translate(_VARIANTS)


def phone_class(phone: str) -> str | None:
    """One of PHONE_CLASSES, or None for a label that is not a known phone."""
    return _CLASS_OF.get(canonical(phone))


def is_vowel(phone: str) -> bool:
    return phone_class(phone) in ("high vowel", "low vowel")


def is_nasal(phone: str) -> bool:
    """True for nasal consonants and nasal vowels."""
    return phone_class(phone) == "nasal" or (is_vowel(phone) and _TILDE in canonical(phone))
