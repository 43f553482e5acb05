"""A plain Kaldi directory as a plan without copies, so that stage 3 can be run on it by hand."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from earmark.augment.plan import Original, Plan
from earmark.config import Augment
from earmark.corpus.audio import decode
from earmark.corpus.clips import cut_clip
from earmark.corpus.entries import Entry, parse_number, read_entries
from earmark.corpus.kaldi_import import read_speech
from earmark.corpus.tables import read_user_table
from earmark.corpus.utterance import RATE
from earmark.errors import Problems, UserError


class PlainPlan(Plan):
    """Its ids are the directory's own, and its samples are those that stage 0 would write."""

    def __init__(self, directory: Path) -> None:
        if not (directory / "wav.scp").is_file():
            raise UserError(f"{directory} has no wav.scp, so it is not a data directory.")
        problems = Problems()
        listing = read_speech(directory, problems)
        self._entries = {e.row.get("utt"): e for e in read_entries(listing.rows, problems)}
        for entry in self._entries.values():
            if isinstance(entry.audio, Path) and not entry.audio.exists():
                place = entry.row.place_of("audio")
                problems.add(place, f"{entry.audio} does not exist. Correct the path.")
        for path in filter(Path.is_file, (directory / "utt2warp", directory / "spk2warp")):
            if any(parse_number(warp) != 1 for warp, _ in read_user_table(path, problems).values()):
                problems.add(
                    path, "its warps would not be applied. Remove it, or its warped lines."
                )
        problems.raise_if_any()
        self._files = listing.files
        self._decode = lru_cache(maxsize=2)(decode)  # neighbouring segments share a recording
        originals = {id: Original(str(e.audio), _length(e), []) for id, e in self._entries.items()}
        super().__init__(directory, Augment(enabled=False), 0, originals)

    def samples(self, id: str) -> np.ndarray:
        entry = self._entries[id]
        try:
            recording = self._decode(entry.audio)
        except UserError as error:
            raise UserError(f"{entry.row.place_of('audio')}: {entry.recording}: {error}") from None
        try:
            return cut_clip(recording, entry.start, entry.end, entry.channels)[0]
        except UserError as error:
            raise UserError(f"{entry.row.place}: {id}: {entry.audio} {error}") from None

    def text(self, id: str) -> str:
        return self._entries[id].row.get("text")

    def sources(self) -> list[Path]:
        audio = {entry.audio for entry in self._entries.values() if isinstance(entry.audio, Path)}
        return list(dict.fromkeys([*self._files, *filter(Path.is_file, sorted(audio))]))


def _length(entry: Entry) -> int:
    """Only to balance the shards, so a guess that needs no decoding will do."""
    if entry.end:
        return round((entry.end - entry.start) * RATE)
    return entry.audio.stat().st_size // 2 + 1 if isinstance(entry.audio, Path) else 5 * RATE
