"""Phonetically balanced French lists of 52 pseudo-words, C(C) V C(C) V (Quintas et al. 2023)."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from earmark.errors import UserError
from earmark.jobs.seeds import derive_seed
from earmark.phonetics import french
from earmark.phonetics.annotations import without_annotations
from earmark.phonetics.phones import is_vowel
from earmark.phonetics.spelling import spell

ClusterClass = Literal["initial", "medial", "both", "none"]
LIST_LENGTH = 52

# Each character of these is one phone.
_SINGLES = 2 * list("ptkbdgfsʃvzʒmnɲlʁj")
_INITIAL_CLUSTERS = str.split("pʁ tʁ kʁ bʁ dʁ gʁ fʁ pl kl bl gl fl sp st sk ps")
_MEDIAL_CLUSTER_SETS = (
    str.split("pʁ tʁ kʁ bʁ fʁ bl gl fl sp sk ps pt ʁb ʁk ʁm ʁt"),
    str.split("dʁ gʁ vʁ pl kl st ks kt gz lt ʁd ʁn ʁp ʁs ʁv ʁʒ"),
)
_FIRST_VOWELS = 7 * ["a", "i", "u", "e"] + 6 * ["y", "o", "ɑ̃", "ɛ̃"]
_SECOND_VOWELS = 8 * ["a", "i", "u"] + 7 * ["y", "o", "ɑ̃", "ɛ̃"]
_DOUBLE_CLUSTER_WORDS = 6  # which leaves the paper's 26 words without a cluster

# These read back by our rules, but a speaker would say them as in "poil", "orgueil", "cuillère".
_MISLEADING = re.compile("oill|ueill|(?<![ogq])uill")
_UNSUITABLE = Path(__file__).with_name("unsuitable.txt")
_MOST_SWAPS = 20_000
_CLASS_OF_SHAPE: dict[str, ClusterClass] = {
    "CVCV": "none",
    "CCVCV": "initial",
    "CVCCV": "medial",
    "CCVCCV": "both",
}


@dataclass(frozen=True)
class PseudoWord:
    spelling: str
    phones: tuple[str, ...]
    cluster: ClusterClass


def cluster_class(spelling: str) -> ClusterClass | None:
    """Where the word's consonant clusters lie. None unless the text is one C(C)VC(C)V word."""
    said = without_annotations(spelling)[0]
    readings = french.look_up(said)
    if not readings or len(french.typed_words(said)) != 1:
        return None
    return _CLASS_OF_SHAPE.get(_shape(readings[0]))


def word_lists(seed: int = 0, exclude: Iterable[str] = ()) -> Iterator[list[PseudoWord]]:
    """An endless run of lists, in which no word sounds like one of `exclude`, or is rude."""
    unwanted = [*exclude, *_UNSUITABLE.read_text("utf-8").split()]
    banned = {phones for word in unwanted for phones in french.look_up(word)}
    for number in count():
        yield _make_list(random.Random(derive_seed(seed, "pseudowords", number)), banned)


def _make_list(rng: random.Random, banned: set[tuple[str, ...]]) -> list[PseudoWord]:
    """Deal each slot's stock out to the words, then swap parts between words until all will do."""

    def shuffled(stock: list[str]) -> list[str]:
        return rng.sample(stock, len(stock))

    singles, medial = shuffled(_SINGLES), shuffled(rng.choice(_MEDIAL_CLUSTER_SETS))
    slots = (
        shuffled(_INITIAL_CLUSTERS) + shuffled(_SINGLES),
        shuffled(_FIRST_VOWELS),
        medial[:_DOUBLE_CLUSTER_WORDS] + singles + medial[_DOUBLE_CLUSTER_WORDS:],
        shuffled(_SECOND_VOWELS),
    )

    def phones_of(i: int) -> tuple[str, ...]:
        return (*slots[0][i], slots[1][i], *slots[2][i], slots[3][i])

    def will_do(i: int) -> bool:
        phones = phones_of(i)
        if phones in banned or any(phones == phones_of(j) for j in range(LIST_LENGTH) if j != i):
            return False
        spelling = spell(phones)
        return french.read(spelling) == phones and not _MISLEADING.search(spelling)

    faulty = [i for i in range(LIST_LENGTH) if not will_do(i)]
    for _ in range(_MOST_SWAPS):
        if not faulty:
            words = [phones_of(i) for i in rng.sample(range(LIST_LENGTH), LIST_LENGTH)]
            return [PseudoWord(spell(word), word, _CLASS_OF_SHAPE[_shape(word)]) for word in words]
        slot, i, j = rng.choice(slots), rng.choice(faulty), rng.randrange(LIST_LENGTH)
        if is_vowel(slot[i]) or len(slot[i]) == len(slot[j]):  # a cluster stays a cluster
            slot[i], slot[j] = slot[j], slot[i]
            if will_do(j):  # word i may have two faults, and so need a second swap
                faulty = [k for k in faulty if not will_do(k)]
            else:
                slot[i], slot[j] = slot[j], slot[i]
    raise UserError("The excluded words leave too few for a balanced list. Exclude fewer.")


def _shape(phones: tuple[str, ...]) -> str:
    return "".join("V" if is_vowel(phone) else "C" for phone in phones)
