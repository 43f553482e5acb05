"""The ways in which Whisper may write a prompt's words, as tokens."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from earmark.errors import UserError
from earmark.features.pretrained.loading import kept
from earmark.features.pretrained.names import read_json, unloadable
from earmark.phonetics.prompts import Word, is_unspaced

_ENGLISH_ONLY_END = 50256  # <|endoftext|>, which is one later in the multilingual models


@dataclass(frozen=True)
class Form:
    tokens: tuple[int, ...]
    has_figures: bool = False


@dataclass(frozen=True)
class Span:
    """One word, or the few characters of a script without spaces that share their tokens."""

    forms: tuple[Form, ...]  # the usual one first
    words: int = 1


class Speller:
    def __init__(self, name: str, folder: Path, language: str) -> None:
        self.name, self.language = name, language
        self.tokeniser = _read_tokeniser(name, folder)
        (self.end,) = self._encode("<|endoftext|>")
        generation = read_json(folder / "generation_config.json")
        self._multilingual = generation.get("is_multilingual", self.end != _ENGLISH_ONLY_END)
        sources = [file for file in [folder / "tokenizer.json"] if file.is_file()]
        table = kept("tokens.1", sources, self._tabulate)
        # For each text token: a number shared by its other cases, and what it holds.
        self.spellings: np.ndarray = table["spellings"]
        self.has_letters: np.ndarray = table["has_letters"]
        self.has_figures: np.ndarray = table["has_figures"]
        odd = self.tokeniser.decode_batch(table["oddly_cased"][:, None].tolist())
        self._odd_cases = {text.strip().lower(): text.strip() for text in odd}
        self._cases: dict[int, list[int]] = {}
        self._spans: dict[tuple[tuple[str, ...], bool, bool], Span] = {}

    def preamble(self) -> list[int]:
        """The tokens that ask for a transcript without times."""
        multilingual = self._multilingual
        known = self.tokeniser.token_to_id
        if known(f"<|{self.language}|>") is None or not (multilingual or self.language == "en"):
            raise UserError(
                f'The model {self.name} cannot read prompts in the language "{self.language}".'
                " Correct `language`, choose another model, or set encoder.prompt to false."
            )
        task = [self.language, "transcribe"] if multilingual else []
        names = ["startoftranscript", *task, "notimestamps"]
        return list(self._encode("".join(f"<|{name}|>" for name in names)))

    def cases_of(self, token: int) -> list[int]:
        """The token, and those that differ from it only in case."""
        if token not in self._cases:
            self._cases[token] = np.flatnonzero(self.spellings == self.spellings[token]).tolist()
        return self._cases[token]

    def spell(self, words: Sequence[Word]) -> list[Span]:
        """The case that the prompt is written in is never looked at."""
        spans: list[Span] = []
        for unspaced, run in groupby(words, lambda word: is_unspaced(word.label)):
            if unspaced:
                spans += self._spell_run([word.label for word in run])
                continue
            for word in run:
                if (key := (word.readings, word.spaced, not spans)) not in self._spans:
                    self._spans[key] = self._spell_word(*key)
                spans.append(self._spans[key])
        return spans

    def _spell_word(self, readings: tuple[str, ...], spaced: bool, is_first: bool) -> Span:
        def form(text: str) -> Form:
            return Form(self._encode(" " * spaced + text), any(map(str.isdigit, text)))

        plain, written = readings[0], readings[-1]
        stem, apostrophe, ending = plain.partition("'")
        capital = is_first or (self.language == "en" and stem == "i")
        forms = [form(each.capitalize() if capital else each) for each in readings]
        if len(readings) > 1 and written.isdigit():
            forms += [form(gap.join(written)) for gap in (" ", "-", ", ")]
        if len(readings) == 1:
            forms += [form(plain), form(plain.capitalize())]
            # USA, O'Brien and iPhone are known by taking no more tokens than in lower case.
            rare = [
                each + apostrophe + ending
                for each in (stem.upper(), self._odd_cases.get(stem, stem))
            ]
            most = len(forms[0].tokens)
            forms += [
                each for each in map(form, [*rare, plain.title()]) if len(each.tokens) <= most
            ]
        # One token's other cases are counted with it, and need no form of their own.
        distinct: dict[object, Form] = {}
        for each in forms:
            single = len(each.tokens) == 1
            distinct.setdefault(self.spellings[each.tokens[0]] if single else each.tokens, each)
        return Span(tuple(distinct.values()))

    def _spell_run(self, labels: list[str]) -> list[Span]:
        """Whisper's tokens run across characters, so a run is cut only where both end."""
        encoding = self.tokeniser.encode("".join(labels), add_special_tokens=False)
        counts = {end: n for n, end in enumerate(accumulate(len(x.encode()) for x in labels), 1)}
        spans, first, done = [], 0, 0
        for index, end in enumerate(accumulate(map(len, encoding.tokens)), 1):  # a letter a byte
            if end in counts:
                spans.append(Span((Form(tuple(encoding.ids[first:index])),), counts[end] - done))
                first, done = index, counts[end]
        return spans

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokeniser.encode(text, add_special_tokens=False).ids)

    def _tabulate(self) -> dict[str, np.ndarray]:
        numbers: dict[object, int] = {}
        spellings, has_letters, has_figures, oddly_cased = [], [], [], []
        for token, text in enumerate(self.tokeniser.decode_batch([[n] for n in range(self.end)])):
            partial = "\N{REPLACEMENT CHARACTER}" in text  # some of a letter's bytes
            spellings.append(numbers.setdefault(token if partial else text.lower(), len(numbers)))
            has_letters.append(partial or any(unicodedata.category(c)[0] in "LM" for c in text))
            has_figures.append(any(map(str.isdigit, text)))
            if text.startswith(" ") and text not in (text.lower(), text.upper(), text.title()):
                oddly_cased.append(token)
        return {
            "spellings": np.array(spellings, np.int32),
            "has_letters": np.array(has_letters),
            "has_figures": np.array(has_figures),
            "oddly_cased": np.array(oddly_cased, np.int32),
        }


def _read_tokeniser(name: str, folder: Path) -> Tokenizer:
    try:
        if (folder / "tokenizer.json").is_file():
            tokeniser = Tokenizer.from_file(str(folder / "tokenizer.json"))
        else:  # an older layout, which is worth the seconds that transformers takes to import
            from transformers import WhisperTokenizer

            tokeniser = WhisperTokenizer.from_pretrained(folder).backend_tokenizer
    except Exception as error:  # tokenizers raises the bare class
        raise unloadable(name, error) from None
    if not tokeniser.token_to_id("<|endoftext|>"):
        raise unloadable(name, "it has no tokenizer.json.")
    tokeniser.no_padding()
    tokeniser.no_truncation()
    return tokeniser
