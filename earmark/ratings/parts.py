"""The words and phones of a prompt, as ratings count them."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property
from statistics import fmean

from earmark.config import Config
from earmark.corpus.entries import parse_phones, phones_cell
from earmark.corpus.rows import Row
from earmark.corpus.utterance import Phones
from earmark.errors import Problems, UserError
from earmark.phonetics.lexicon import Lexicon, read_lexicon
from earmark.phonetics.phones import BREAK, inventory
from earmark.phonetics.ppd import Alignment
from earmark.phonetics.prompts import words_of
from earmark.ratings.table import Position
from earmark.wording import count


class Prompts:
    def __init__(self, config: Config) -> None:
        self.config = config

    @cached_property
    def _lexicon(self) -> Lexicon:
        path = self.config.lexicon
        return Lexicon(self.config.language, read_lexicon(path) if path else None)

    def words(self, row: Row) -> list[str]:
        return words_of(row.get("text"), self.config.language)

    def phones(self, row: Row) -> Phones:
        """Those that the corpus gives, or else the lexicon's usual ones."""
        return parse_phones(row.get("phones")) or tuple(
            tuple(phone for phone in ways[0] if phone != BREAK)
            for ways in self._lexicon.pronounce_all(self.words(row))
        )

    def keep_phones(self, rows: Iterable[Row]) -> None:
        """Write down what these rows' ratings count, so that no later lexicon moves a rating."""
        for row in {id(row): row for row in rows}.values():
            # A cell would change some symbols of another phone set.
            if parse_phones(cell := phones_cell(phones := self.phones(row))) == phones:
                row.cells["phones"] = cell

    def misheard(self, row: Row, answer: Alignment) -> dict[Position, float]:
        """The PPD of each phone and word. A sound that was added counts against its word alone."""
        expected = {
            (word, place): phone
            for word, phones in enumerate(self.phones(row), start=1)
            for place, phone in enumerate(phones, start=1)
        }
        positions, costs = list(expected), answer.costs_by_phone()
        ratings: dict[Position, float] = {}
        words: dict[Position, list[float]] = defaultdict(list)
        # The answer may have been aligned to another pronunciation than the expected one.
        pairs = SequenceMatcher(None, list(expected.values()), answer.target, autojunk=False)
        for _, start, end, first, last in pairs.get_opcodes():
            if end - start == last - first:
                for position, (own, added) in zip(
                    positions[start:end], costs[first:last], strict=True
                ):
                    ratings[position] = min(own, answer.worst)
                    words[position[:1]].append(own + added)
        return ratings | {word: min(fmean(each), answer.worst) for word, each in words.items()}

    def check_position(self, row: Row, word: int, phone: int = 0) -> None:
        if not row.get("text"):
            return
        if word > len(words := self.words(row)):
            raise UserError(f"word is {word}, but the prompt has {len(words)}. Count words from 1.")
        for phones in self.phones(row)[word - 1 : word] if phone else []:
            if phone > len(phones):
                raise UserError(
                    f'phone is {phone}, but "{words[word - 1]}" has {len(phones)}:'
                    f" {' '.join(phones)}. Count phones from 1 within the word, or give the phones"
                    " that were rated in the corpus's `phones` column."
                )

    def check_phones(self, rows: list[Row], problems: Problems) -> None:
        """That each `phones` cell fits its prompt. A user's lexicon may have any symbols."""
        known = () if self.config.lexicon else inventory(self.config.language)
        for row in rows:
            if not (phones := parse_phones(row.get("phones"))):
                continue
            unknown = [phone for word in phones for phone in word if known and phone not in known]
            if len(phones) != len(words := self.words(row)) or not all(phones):
                fault = f"{count(sum(map(bool, phones)), 'word')}, and the prompt {len(words)}"
            elif unknown:
                fault = (
                    f'"{unknown[0]}", which is no phone of the language "{self.config.language}"'
                )
            else:
                continue
            problems.add(
                row.place_of("phones"),
                f"phones has {fault}. Write IPA or ARPAbet, with spaces between phones and |"
                " between words, or list the column in the config's `ignore_columns`.",
            )
