"""How likely a CTC recogniser finds each word of a prompt, from letters or from phones."""

import unicodedata

import numpy as np
import torch
from torchaudio.functional import forced_align

from earmark.phonetics.lexicon import Lexicon
from earmark.phonetics.phones import canonical
from earmark.phonetics.prompts import spoken_forms

_BLANK, _GAP = 0, 1
_GAP_SIGN = "|"
_PHONE_SIGNS = {"ʃ", "ɪ", "ʁ", "ɑ", "ʊ"}  # after `canonical`, so ARPAbet has them too


class Vocabulary:
    """A recogniser's outputs, merged into units that ignore case, stress and length."""

    def __init__(self, tokens: dict[str, int], blank: int, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.has_phones = len(_PHONE_SIGNS & set(map(canonical, tokens))) >= 2
        self.has_gaps = (
            _GAP_SIGN in tokens and not self.has_phones
        )  # phone models may never mark them
        fold = canonical if self.has_phones else str.lower
        self.units = {"<blank>": _BLANK, "<gap>": _GAP}
        self.unit_of = {}
        for token, column in sorted(tokens.items()):
            name = "<gap>" if token == _GAP_SIGN else fold(token)
            if column == blank or (token == _GAP_SIGN and not self.has_gaps):
                name = "<blank>"
            self.unit_of[column] = self.units.setdefault(name, len(self.units))

    def spell(self, word: str) -> list[int]:
        """A sound that the model lacks is split up, and an accent that it lacks is dropped."""
        said = "".join(spoken_forms(word, self.lexicon.language)[0])
        symbols = self.lexicon.pronounce(word)[0] if self.has_phones else tuple(said)
        parts = [
            part
            for symbol in symbols
            for part in ([symbol] if symbol in self.units else unicodedata.normalize("NFD", symbol))
        ]
        return [self.units[part] for part in parts if part in self.units]

    def score_words(self, logits: np.ndarray, words: list[str]) -> np.ndarray:
        """For each word's frames, the log ratio of the prompt's best path to the best of all paths.

        NaN for a word that cannot be spelt, and for all if the frames are too few for the prompt.
        """
        spelt = [self.spell(word) for word in words]
        targets: list[int] = []
        owners: list[int] = []
        for index, units in enumerate(spelt):
            units = [_GAP, *units] if self.has_gaps and targets and units else units
            targets += units
            owners += [index] * len(units)
        if not targets or len(logits) < len(targets) + np.sum(np.diff(targets) == 0):
            return np.full(len(words), np.nan)

        scores = np.full((len(logits), len(self.units)), -1e4, np.float32)
        for column in range(logits.shape[1]):
            unit = self.unit_of.get(column, _BLANK)
            scores[:, unit] = np.logaddexp(scores[:, unit], logits[:, column])
        scores -= scores.max(axis=1, keepdims=True)
        found = forced_align(torch.from_numpy(scores)[None], torch.tensor([targets]), blank=_BLANK)
        path, ratios = (each[0].numpy() for each in found)

        starts = (path != _BLANK) & (np.diff(path, prepend=_BLANK) != 0)
        owner = np.array(owners)[(starts.cumsum() - 1).clip(0)]
        return np.where(list(map(bool, spelt)), np.bincount(owner, ratios, len(words)), np.nan)
