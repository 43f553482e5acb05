"""Word and phone scores, as rows of the predictions table and in files of their own."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from earmark.corpus.sheets import write_tsv
from earmark.corpus.utterance import Utterance
from earmark.evaluate.predictions import Prediction
from earmark.ratings.table import Position, part_id
from earmark.systems.base import WordScore

WORDS, PHONES = "words.tsv", "phones.tsv"

Details = Mapping[str, Sequence[WordScore]]  # by utterance id


def part_predictions(
    speech: list[Utterance], details: Details, scale: str, system: str
) -> Iterator[Prediction]:
    for u in speech:
        for number, word in enumerate(details.get(u.id, ()), start=1):
            key = scale, system, u.fold
            yield Prediction(part_id(u.id, (number,)), "word", *key, word.score, False)
            for place, phone in enumerate(word.phones if _as_rated(u, number, word) else (), 1):
                yield Prediction(part_id(u.id, (number, place)), "phone", *key, phone.score, False)


def write_details(
    folder: Path,
    speech: list[Utterance],
    details: Details,
    ratings: Mapping[str, Mapping[Position, float]],
    pairs: Mapping[str, Sequence[tuple[str, float]]] | None = None,
) -> None:
    """`pairs` are the words of a system that scores them in units of its own."""
    pairs = pairs or {id: [(w.word, w.score) for w in words] for id, words in details.items()}
    words = [
        (u.name, u.speaker_name, number, word, float(score))
        for u in speech
        for number, (word, score) in enumerate(pairs.get(u.id, ()), start=1)
    ]
    if words:
        write_tsv(folder / WORDS, ("utt", "speaker", "position", "word", "score"), words)
    phones = [
        (
            *(u.name, u.speaker_name, number, word.word, place, phone.phone),
            *(phone.score, phone.start, phone.end),
            ratings.get(u.id, {}).get((number, place)) if _as_rated(u, number, word) else None,
        )
        for u in speech
        for number, word in enumerate(details.get(u.id, ()), start=1)
        for place, phone in enumerate(word.phones, start=1)
    ]
    if phones:
        header = "utt speaker position word phone_position phone score start end rating"
        write_tsv(folder / PHONES, header.split(), phones)


def _as_rated(utterance: Utterance, number: int, word: WordScore) -> bool:
    """The phones of another pronunciation cannot be paired with the ratings."""
    expected = utterance.phones[number - 1 : number]
    return all(len(phones) == len(word.phones) for phones in expected)
