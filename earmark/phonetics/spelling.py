"""Write French phones in letters."""

from collections.abc import Sequence

from earmark.phonetics.phones import is_nasal, is_vowel

_PLAIN = {
    "a": ["a", "â"],
    "i": ["i", "y"],
    "u": ["ou"],
    "y": ["u", "û"],
    "e": ["e", "é", "è", "ai"],
    "o": ["o", "au", "eau", "ô"],
    "ø": ["eu"],
    "ɑ̃": ["an", "en"],
    "ɛ̃": ["in", "ain", "ein", "un"],
    "ɔ̃": ["on"],
    "f": ["f", "ph", "ff"],
    "ʃ": ["ch", "sh"],
    "ʒ": ["j", "g", "ge"],
    "ɲ": ["ni", "gn"],
    "ʁ": ["r", "rr"],
    "w": ["w", "ou"],
    "ɥ": ["u"],
    "z": ["z", "s"],
    **{phone: [phone, phone * 2] for phone in "ptlmn"},
    **{phone: [phone] for phone in "bdv"},
}
_FINAL = {
    "a": ["a", "at", "as"],
    "i": ["i", "ie", "it", "is", "y"],
    "u": ["ou", "oux", "out"],
    "y": ["u", "ue", "us"],
    "e": ["é", "er", "ez", "et", "ai"],
    "o": ["o", "eau", "ot", "aud"],
    "ɑ̃": ["ant", "an", "ent", "and"],
    "j": ["ille"],
    "ɲ": ["gne"],
    "ʃ": ["che"],
    "ʒ": ["ge"],
    "ʁ": ["r", "re"],
    "k": ["c", "que", "k"],
    "g": ["gue"],
    "s": ["sse", "ce"],
    **{phone: [phone + "e"] for phone in "ptbdfvzlmn"},
}


def spell(phones: Sequence[str]) -> str:
    """The spelling of the pseudo-word lists. Some sequences have none that reads back."""
    return "".join(options[0] for options in spellings(phones))


def spellings(phones: Sequence[str]) -> list[list[str]]:
    """Ways to write each phone, the lists' own first. The others do not suit every context."""
    padded = ["", *phones, ""]
    return [_options(*padded[i : i + 3]) for i in range(len(phones))]


def _options(before: str, phone: str, after: str) -> list[str]:
    after_oral_vowel = is_vowel(before) and not is_nasal(before)
    front = after in ("i", "e", "ø", "ɛ̃", "j")
    if phone == "j" and before == "i":
        return ["ll", "y"] if after else ["lle"]
    if not after and phone in _FINAL:
        return _FINAL[phone]
    if phone == "j":
        return ["ill", "y"] if after_oral_vowel else ["y", "i"]
    if phone == "k":
        return ["qu", "k"] if front else ["k", "c"] if after == "s" else ["c", "k", "qu"]
    if phone == "g":
        return ["gu"] if front else ["g"]
    if phone == "s":
        return ["ss" if after_oral_vowel and is_vowel(after) else "s", "c" if front else "ç"]
    options = ["ain", "un"] if phone == "ɛ̃" and before in ("j", "ɲ") else _PLAIN[phone]
    if is_vowel(phone) and after in ("p", "b"):
        return [option.replace("n", "m") for option in options] + options
    return options
