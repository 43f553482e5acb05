"""Speech from a second corpus, for a system that learns from typical speech without ratings."""

from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.decoding import cut_clips
from earmark.corpus.entries import Entry, read_entries
from earmark.corpus.loading import read_any
from earmark.corpus.utterance import RATE, Utterance
from earmark.errors import Problems, UserError
from earmark.jobs.seeds import derive_seed
from earmark.systems.dataset import Dataset, Source


def source_files(config: Config) -> list[Path | None]:
    """The user's files that `nasality` reads, for its stamp."""
    if not config.nasality.corpus:
        return [config.lexicon]
    files, entries = _list(config.nasality.corpus)
    audio = {entry.audio for entry in entries if isinstance(entry.audio, Path)}
    return [config.lexicon, *files, *sorted(audio)]


def read_speech(corpus: Path, config: Config, minutes: float) -> Dataset:
    """Utterances with text, drawn at random until they fill `minutes`. Ratings are not read."""
    entries = _list(corpus)[1]
    order = sorted(range(len(entries)), key=lambda index: derive_seed(config.seed, index))
    clips: dict[str, np.ndarray] = {}
    utterances, room = [], 60 * minutes * RATE
    for index in order:
        entry, id = entries[index], str(index)
        (clip,) = cut_clips([entry])
        if isinstance(clip, UserError):
            raise clip
        clips[id], text = clip[0], entry.row.get("text")
        utterances.append(Utterance(id, entry.speaker, id, entry.speaker, len(clip[0]), text=text))
        if (room := room - len(clip[0])) <= 0:
            break
    return Dataset(utterances, Source(config, lambda utterance: clips[utterance.id]))


def _list(corpus: Path) -> tuple[list[Path], list[Entry]]:
    if not corpus.exists():
        raise UserError(f"{corpus} does not exist. Correct nasality.corpus.")
    problems = Problems()
    listing = read_any(corpus, problems)
    entries = [entry for entry in read_entries(listing.rows, problems) if entry.row.get("text")]
    if not entries:
        problems.add(corpus, "has no utterance with text. Add a text column.")
    problems.raise_if_any()
    return list(listing.files), entries
