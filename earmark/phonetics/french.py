"""Read French spelling as phones, keeping every reading that the spelling allows.

Spelling does not settle a mid vowel's height, and most speakers no longer part "un" from "in". So
e stands for e and ɛ, o for o and ɔ, ø for ø, œ and ə, and ɛ̃ for ɛ̃ and œ̃.
"""

import re
import unicodedata

from earmark.errors import UserError
from earmark.phonetics.rules import Choice, Rules, parse_choice

_PLAIN = str.maketrans(
    dict(zip("àâäèêîôöùûÿæ", "aaaééioouuïé", strict=True)) | dict.fromkeys("'’‘ʼ`´", "")
)
_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyzéëïüçœ")
_NOT_PUNCTUATION = "#%&@"  # whatever Unicode says: "#N/A" is a spreadsheet's error, not "na"

_VOWEL = "[aeiouyéëïüœə]"
_CONSONANT = "[bcçdfghjklmnpqrstvwxz]"
_FRONT = "[eiyéëïə]"
_END = "s?$"  # a plural's s changes nothing
_SOUNDED = f"(?=(?!e{_END}){_VOWEL})"  # a vowel follows, and it is not a mute final e
_N = f"(?:n(?!{_VOWEL}|[nh])|m(?=[pb]))"  # an n or m that makes the vowel before it nasal
_M = f"m(?!{_VOWEL}|[mnh])"  # any other m that closes a syllable: "faim", but "islam"
_OPEN_E = f"e(?=(?:ss|[cp]h|gn|[bcdfgkptv][lr]|(?!x){_CONSONANT}){_VOWEL})"  # mute in "samedi"
_ILL = f"(?:ll(?:i{_SOUNDED})?|l{_END})"

_RULES = {
    # Endings
    "^xx+$": "-",  # transcribers' mark for "not understood"
    "(?<=^[cns])est$|^est$": "e | e s t",
    "ə$": "ø | e",
    "əs$": "e | e s",
    f"(?<={_VOWEL})e{_END}|(?<=ai)ent$": "-",
    f"e{_END}": "- | e? | ø?",
    f"(?<=^.)er{_END}": "e ʁ | e",
    f"er{_END}": "e | e ʁ",
    f"(?<=[iyé])ent{_END}": "ɑ̃ | ɛ̃ | -",
    "(?<=u)ent$": "ɑ̃ | -",
    f"(?:(?<={_VOWEL})|(?<=[nmr]))t{_END}": "- | t",
    f"(?:(?<={_VOWEL})|(?<=[nmr]))d{_END}": "- | d",
    f"(?:(?<=ou)|(?<=m))p{_END}": "- | p",
    f"(?:(?<=n)|(?<=oi))gt{_END}": "-",
    f"(?<=n)g{_END}": "- | g",
    f"(?<=n)c{_END}": "- | k",
    f"(?<={_VOWEL})x$": "- | k s | s?",
    f"(?<={_VOWEL})z$": "- | z",
    "(?<=.)s$": "- | s",
    # Glides
    f"ai{_ILL}": "a j",
    f"(?:eu|œu?|oeu?|(?<=c)ue)i{_ILL}": "ø j",
    f"(?<=[gq]u)ei{_ILL}": "e j | ø j",
    f"[eé]i{_ILL}": "e j",
    f"oui{_ILL}": "u j",
    "oill": "o j | w a l",
    "uill": "y j | ɥ i j",
    "^ill": "i l | i j | j",
    f"ill(?:i{_SOUNDED})?": "i j | i l",
    f"oi{_N}": "w ɛ̃",
    f"oy{_SOUNDED}": "w a j | o j",
    "o[iy]": "w a",
    f"ay{_SOUNDED}": "e j | a j",
    f"ai{_SOUNDED}": "a j | e",
    f"[eé][iy]{_SOUNDED}": "e j",
    f"uy{_SOUNDED}": "ɥ i j | y j",
    f"ou(?![yï]{_VOWEL}){_SOUNDED}": "w | u",
    f"(?<!{_CONSONANT})[yï]{_SOUNDED}": "j",
    f"i(?=[yï]{_VOWEL})": "i",
    f"[iyï]{_SOUNDED}": "j | i | i j",
    f"u{_SOUNDED}": "ɥ | y",
    # Nasal vowels
    f"(?:[ae]i|[iyïu]){_N}|[ae]i{_M}": "ɛ̃",
    f"[iyï]{_M}": "ɛ̃ | i m",
    f"u{_M}": "ɛ̃ | o m | y m",
    f"(?<=[iyé])e{_N}": "ɛ̃ | ɑ̃",
    f"[ae]{_N}": "ɑ̃",
    f"a{_M}": "ɑ̃ | a m",
    f"e{_M}": "e m | ɑ̃",
    f"o{_N}": "ɔ̃",
    f"o{_M}": "ɔ̃ | o m",
    # Oral vowels
    "e?au": "o",
    "[aeé][iy]": "e",
    "o?eu|œu": "ø",
    "œ": "e | ø",
    "ou": "u",
    "oo": "o | u",
    "ee": "e | i",
    f"(?:(?<={_VOWEL}{_CONSONANT})|(?<={_VOWEL}{_CONSONANT * 2})){_OPEN_E}": "e | ø | -",
    _OPEN_E: "e | ø",
    "[eéë]": "e",
    "a": "a",
    "[iyï]": "i",
    "o": "o",
    "[uü]": "y",
    # Consonants
    f"cc(?={_FRONT})|xc(?={_FRONT})|xs": "k s",
    f"gg(?={_FRONT})": "g ʒ | g",
    f"s*c(?={_FRONT})|s*ç|ss+": "s",
    f"(?P<twin>{_CONSONANT})(?=(?P=twin))|c(?=[kq])": "-",
    "ch(?=[lr])": "k | ʃ",
    "s?ch|sh": "ʃ",
    "ph": "f",
    "h": "-",
    "qu(?=a)": "k | k w",
    f"qu(?={_VOWEL})": "k",
    "qu": "k y | k",
    "[ckq]": "k",
    f"gni{_SOUNDED}": "ɲ | ɲ j",
    "gn": "ɲ | g n",
    f"n[iy](?!y){_SOUNDED}": "ɲ | n j | n i | n i j",
    f"guë{_END}": "g y",
    f"gu(?=[eiéə]|y(?!{_VOWEL}))": "g | g ɥ?",
    "gu(?=[ao])": "g | g w | g y",
    f"[gj]e(?=[ao])|g(?={_FRONT})|j": "ʒ",
    f"(?<={_VOWEL})s(?={_VOWEL})": "z",
    "(?<=[^sx])t(?=ion)": "s | t",
    "(?<=[^sx])t(?=i[aeé])": "t | s",
    f"(?<=^e)x(?=h?{_VOWEL})": "g z | k s",
    "x": "k s | g z",
    "w": "w | v",
    "r": "ʁ",
    **{letter: letter for letter in "bdfglmnpstvz"},
}

# Common words that break the rules, respelt so that they follow them.
_IRREGULAR = dict(
    pair.split(":")
    for pair in str.split(
        "aout:out clef:clé corps:cor drap:dra eu:u examen:examin femme:fame fusil:fusi "
        "galop:galo gentil:genti monsieur:mesieu oignon:ognon outil:outi pays:péhi persil:persi "
        "porc:por second:segond sept:sette sirop:siro sourcil:sourci tabac:taba trop:tro"
    )
)

_READER = Rules({pattern: parse_choice(readings) for pattern, readings in _RULES.items()})
# The e of "le" or "des" is its word's only vowel, so it cannot be mute.
_ONLY_E = re.compile(f"^({_CONSONANT}*(?:[gq]u)?)e(?={_END})")
_DOUBLED_VOWEL = re.compile(r"([aiuy])(?=\1)|o(?=o[imnou])")


def typed_words(text: str) -> list[str]:
    """Lower-case words without punctuation, and without the accents that change no sound."""
    folded = unicodedata.normalize("NFKC", text.translate(_PLAIN)).lower().translate(_PLAIN)
    kept = []
    for character in folded:
        category = unicodedata.category(character)
        if character in _LETTERS:
            kept.append(character)
        elif character.isspace() or (category[0] == "P" and character not in _NOT_PUNCTUATION):
            kept.append(" ")
        elif category != "Cf":
            raise UserError(
                f'"{text}" holds "{character}", which cannot be read as French. '
                'Spell the sounds in French letters, or type "?" where nothing was understood.'
            )
    return "".join(kept).split()


def choices(words: list[str]) -> list[Choice]:
    """The readings of each group of letters in some `typed_words`."""
    regular = (_DOUBLED_VOWEL.sub("", _IRREGULAR.get(word, word)) for word in words)
    return [choice for word in regular for choice in _READER.apply(_ONLY_E.sub(r"\1ə", word))]


def read(text: str) -> tuple[str, ...]:
    """The usual reading, in which a bare e inside a word is e, as in the pseudo-word lists."""
    return tuple(phone for choice in choices(typed_words(text)) for phone in choice[0].phones)


def look_up(word: str) -> list[tuple[str, ...]]:
    """The usual reading in a list, or an empty list if the word is not French or has no sound."""
    try:
        phones = read(word)
    except UserError:
        return []
    return [phones] if phones else []
