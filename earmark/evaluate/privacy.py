"""Results are made to be shared, so nothing in them may name a speaker."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from earmark.corpus.utterance import Utterance, by_sitting
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.metadata import read_traits
from earmark.jobs.seeds import derive_seed

_SHORTEST_NAME = 3  # speakers called F, M or 12 are not named by a sex or an age


class Names:
    """Finds a speaker's id, or a part of a person's name, in a user's text."""

    def __init__(self, speech: list[Utterance]) -> None:
        ids = {_words(name) for u in speech for name in (u.speaker, u.speaker_name)}
        people = {words for words in ids if not re.search(r"\d", "".join(words))}
        parts = Counter(word for words in people for word in set(words))
        # A word in many of the names is a label, such as "patient".
        rare = {(word,) for word, number in parts.items() if number <= max(len(people) / 5, 4)}
        self._names = {words for words in ids | rare if len("".join(words)) >= _SHORTEST_NAME}
        self._sizes = set(map(len, self._names))

    def occur_in(self, text: str) -> bool:
        words = _words(text)
        runs = (words[at : at + size] for size in self._sizes for at in range(len(words)))
        return any(run in self._names for run in runs)


def without_names(speech: list[Utterance]) -> list[Utterance]:
    """A group or a cell of metadata that names a speaker becomes "value 1", and so on."""
    names = Names(speech)
    cells = {cell for u in speech for cell in u.metadata.values()}
    naming = {cell for cell in cells if re.search(r"[^\W\d]", cell) and names.occur_in(cell)}
    naming |= {g for g in {u.group for u in speech if not u.is_control} if names.occur_in(g)}
    numbers: dict[str, int] = {}

    def masked(cell: str) -> str:
        if cell not in naming:
            return cell
        return f"value {numbers.setdefault(' '.join(_words(cell)), len(numbers) + 1)}"

    return [
        replace(
            u,
            group=u.group if u.is_control else masked(u.group),
            metadata={column: masked(cell) for column, cell in u.metadata.items()},
        )
        for u in speech
    ]


def speaker_numbers(speech: list[Utterance]) -> dict[str, int]:
    """From 1, in an order that only the recordings can give, so that a roster is no key."""
    lengths: dict[str, list[int]] = {u.speaker: [] for u in speech}
    for u in speech:
        lengths[u.speaker].append(u.num_samples)
    salt = sum(u.num_samples for u in speech)
    order = {speaker: derive_seed(salt, n, *lengths[speaker]) for n, speaker in enumerate(lengths)}
    return {speaker: n for n, speaker in enumerate(sorted(order, key=order.__getitem__), start=1)}


def visit_numbers(speech: list[Utterance]) -> dict[tuple[str, str], int]:
    """Each speaker's visits from 1, since a visit may be named by its date."""
    seen, numbers = Counter[str](), {}
    for speaker, visit in sorted(by_sitting(speech), key=lambda s: (s[0], len(s[1]), s[1])):
        seen[speaker] += 1
        numbers[speaker, visit] = seen[speaker]
    return numbers


def anonymous(evidence: Evidence) -> Evidence:
    """With no names, paths, visit dates or unused cells, and yet the same results.

    Prompts stay, as does the metadata that the audit probes. New ids keep the order of the old.
    """
    speech = without_names(evidence.speech)
    unused = dict.fromkeys(read_traits(speech, evidence.ratings).skipped, "")
    speakers = _in_order("s", {u.speaker for u in speech})
    visits = _in_order("v", {u.visit for u in speech} - {""})
    ids = _in_order("u", {u.id for u in speech})
    raters = _in_order("r", {row.rater for row in evidence.ratings.rows})
    renamed = [
        replace(
            u,
            id=ids[u.id],
            name=ids[u.id],
            speaker=speakers[u.speaker],
            speaker_name=speakers[u.speaker],
            visit=visits.get(u.visit, ""),
            metadata=u.metadata | unused,
            audio=Path(),
            recording="",
        )
        for u in speech
    ]
    rows = [row._replace(rater=raters[row.rater]) for row in evidence.ratings.rows]
    return replace(evidence, ratings=replace(evidence.ratings, rows=rows)).renamed(renamed)


def _in_order(prefix: str, names: set[str]) -> dict[str, str]:
    return {name: f"{prefix}{n:06}" for n, name in enumerate(sorted(names), start=1)}


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))
