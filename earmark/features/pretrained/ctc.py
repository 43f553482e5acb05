"""How likely a CTC recogniser finds each word of a prompt, from letters or from phones."""

import re
import unicodedata
from collections import defaultdict
from itertools import product

import numpy as np

from earmark.align.graph import Graph
from earmark.align.search import best_paths
from earmark.errors import UserError
from earmark.phonetics.lexicon import Lexicon
from earmark.phonetics.phones import BREAK, SILENCE, inventory, plain_phone
from earmark.phonetics.prompts import is_unspaced, spoken_forms

_BLANK, _GAP = 0, 1
_GAP_SIGN = "|"
_PHONE_SIGNS = {"ʃ", "ɪ", "ʁ", "ɑ", "ʊ"}  # after `plain_phone`, so ARPAbet has them too
_NO_SPEECH = (SILENCE, "spn", "nsn")
_LONGEST_UNIT = 3  # phones or letters, as in "aɪə" and "sch"
_BEAM_SCALE = 1e-3  # Scaled scores have the same best path, and no beam cuts it off.
# A recogniser with these learnt from another dictionary, which no table of sounds turns into ours.
_NARROW_SOUNDS = {"ɐ", "ᵻ", "ɜ", "ɒ", "ɑɹ", "əʊ"}
# Sounds that a recogniser may write where the built-in pronunciations have these.
_STANDS_FOR = {
    "en": {
        "ə": "ʌ ɪ", "ɐ": "ʌ æ", "ᵻ": "ɪ ʌ i", "ɨ": "ɪ ʌ", "ɜ": "ɝ", "ɒ": "ɑ ɔ", "o": "ɔ oʊ",
        "e": "eɪ", "ʉ": "u", "ɾ": "t d", "ʔ": "t", "ɫ": "l", "n̩": "ʌn", "l̩": "ʌl", "m̩": "ʌm",
    },
    "fr": {"ɛ": "e", "ɔ": "o", "œ": "ø", "ə": "ø e", "œ̃": "ɛ̃", "ɑ": "a", "ɹ": "ʁ", "ʀ": "ʁ"},
}  # fmt: skip

Spelling = tuple[str, ...]
Owner = tuple[int, int]  # the word of the prompt, and the word within a number's reading


class _Lattice:
    """A prompt's spellings as a graph, in which a unit may last and a blank may follow it."""

    def __init__(self) -> None:
        self.units, self.owners = [-1], [(0, 0)]
        self.arcs: list[tuple[int, int]] = []

    def node(self, unit: int, owner: Owner, after: list[int]) -> int:
        node = len(self.units)
        self.units.append(unit)
        self.owners.append(owner)
        self.arcs += [(source, node) for source in after if self.units[source] != unit]
        self.arcs.append((node, node))
        return node

    def add(self, unit: int, owner: Owner, after: list[int]) -> list[int]:
        """The nodes that the next unit may follow."""
        node = self.node(unit, owner, after)
        return [node, self.node(_BLANK, owner, [node])]

    def best_path(self, scores: np.ndarray, finals: list[int]) -> np.ndarray | None:
        arcs = np.array(sorted(self.arcs), np.int32)
        graph = Graph([], np.array(self.units).clip(0), arcs, np.zeros(len(arcs), "f4"), finals)
        return best_paths([graph], [scores * np.float32(_BEAM_SCALE)])[0]


def _stand_ins(sounds: set[str], lexicon: Lexicon) -> dict[str, str]:
    """What a recogniser's sounds may stand for, unless the user's lexicon tells them apart."""
    listed = {phone for ways in lexicon.entries.values() for way in ways for phone in way}
    is_like_cmu = "ʌ" in listed and {p.lower() for p in listed} <= {*inventory("en"), *_NO_SPEECH}
    if (narrow := sounds & _NARROW_SOUNDS) and (is_like_cmu or not listed):
        raise UserError(
            f"The recogniser writes sounds such as {' '.join(sorted(narrow))}, as eSpeak does, and"
            " the prompts' pronunciations do not, so well-said words would lose marks. Set"
            " `lexicon` to one in the recogniser's own symbols (see docs/prompts.md), or choose a"
            " model that writes letters or ARPAbet, such as facebook/wav2vec2-base-960h."
        )
    own = set(map(plain_phone, listed))
    return {s: texts for s, texts in _STANDS_FOR.get(lexicon.language, {}).items() if s not in own}


class Vocabulary:
    """A recogniser's outputs, merged into units that ignore case, stress and length."""

    def __init__(self, tokens: dict[str, int], blank: int, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.has_phones = len(_PHONE_SIGNS & set(map(plain_phone, tokens))) >= 2
        # Phone models may never mark the gaps between words.
        self.has_gaps = _GAP_SIGN in tokens and not self.has_phones
        self.fold = plain_phone if self.has_phones else str.lower
        self.units = {"<blank>": _BLANK, "<gap>": _GAP}
        self.unit_of = {}
        for token, column in sorted(tokens.items()):
            name = "<gap>" if token == _GAP_SIGN else self.fold(token)
            if column == blank or (token == _GAP_SIGN and not self.has_gaps) or not name:
                name = "<blank>"
            self.unit_of[column] = self.units.setdefault(name, len(self.units))

        stands_for = _stand_ins(set(self.units), lexicon) if self.has_phones else {}
        self.writers = defaultdict(set)  # by text, the units that may be written for it
        for name, unit in self.units.items():
            signs = re.findall(r".[\u0300-\u036f]*", name)
            for text in product(*([sign, *stands_for.get(sign, "").split()] for sign in signs)):
                self.writers["".join(text)].add(unit)

    def score_words(self, logits: np.ndarray, words: list[str]) -> np.ndarray:
        """For each word's frames, the log ratio of the prompt's best path to the best of all paths.

        NaN for a word that cannot be spelt, and for all if the frames are too few for the prompt.
        """
        spelt = self._spell(words)
        unscored = np.full(len(words), np.nan)
        if not any(spelt) or not len(logits):
            return unscored
        scores = np.full((len(logits), len(self.units)), -1e4, np.float32)
        for column in range(logits.shape[1]):
            unit = self.unit_of.get(column, _BLANK)
            scores[:, unit] = np.logaddexp(scores[:, unit], logits[:, column])
        scores -= scores.max(axis=1, keepdims=True)

        lattice, finals = self._lattice(words, spelt)
        if (path := lattice.best_path(scores, finals)) is None:
            return unscored
        ratios = scores[np.arange(len(path)), np.array(lattice.units)[path]]
        owners, said = np.unique(np.array(lattice.owners)[path], axis=0, return_inverse=True)
        totals = np.bincount(said, ratios)
        # A sum over its words would mark a long number down. It gets their mean goodness instead.
        logs = np.bincount(owners[:, 0], np.log1p(-totals), len(words))
        sizes = np.bincount(owners[:, 0], minlength=len(words))
        return np.where(sizes, -np.expm1(logs / sizes.clip(1)), np.nan).round(6)

    def _spell(self, words: list[str]) -> list[list[Spelling]]:
        """Each word's spellings. BREAK parts the words of a number's reading."""
        if self.has_phones:
            ways = self.lexicon.pronounce_all(words)
        else:
            ways = []
            for word in words:
                forms = [BREAK.join(form) for form in spoken_forms(word, self.lexicon.language)]
                has_figures = all(sign in self.units for sign in word if sign.isalnum())
                ways.append([tuple(text) for text in dict.fromkeys(forms + [word] * has_figures)])
        spellings = ([self._writable(symbols) for symbols in each] for each in ways)
        return [[symbols for symbols in each if set(symbols) - {BREAK}] for each in spellings]

    def _writable(self, symbols: Spelling) -> Spelling:
        """A sound that the model lacks is split up, and an accent that it lacks is dropped."""
        return tuple(
            part
            for symbol in map(self.fold, symbols)
            for part in (
                [symbol] if symbol in self.writers else unicodedata.normalize("NFD", symbol)
            )
            if part in self.writers or part == BREAK
        )

    def _lattice(self, words: list[str], spelt: list[list[Spelling]]) -> tuple[_Lattice, list[int]]:
        lattice = _Lattice()
        present = [index for index, spellings in enumerate(spelt) if spellings]
        ends = [0, lattice.node(_BLANK, (present[0], 0), [0])]
        for before, index in zip([None, *present], present, strict=False):
            if self.has_gaps and before is not None:
                may_join = is_unspaced(words[before]) or is_unspaced(words[index])
                ends = lattice.add(_GAP, (index, 0), ends) + ends * may_join
            ends = [
                end for each in spelt[index] for end in self._add_word(lattice, each, index, ends)
            ]
        return lattice, ends

    def _add_word(
        self, lattice: _Lattice, symbols: Spelling, word: int, after: list[int]
    ) -> list[int]:
        """Every way to write the symbols, since one unit may stand for several."""
        reached = [after]  # for each count of symbols, the nodes that have written so many
        for end, symbol in enumerate(symbols, 1):
            nodes, owner = [], (word, symbols[:end].count(BREAK))
            if symbol == BREAK:
                nodes += reached[-1]
                nodes += lattice.add(_GAP, owner, reached[-1]) if self.has_gaps else []
            for start in range(max(0, end - _LONGEST_UNIT), end):
                for unit in sorted(self.writers.get("".join(symbols[start:end]), ())):
                    nodes += lattice.add(unit, owner, reached[start])
            reached.append(nodes)
        return reached[-1]
