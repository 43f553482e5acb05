"""Speech from a second corpus, for a system that learns from typical speech without ratings."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.decoding import cut_clips
from earmark.corpus.entries import Entry, read_entries
from earmark.corpus.loading import Loader
from earmark.corpus.pcm import read_pcm
from earmark.corpus.twins import TwinIndex, print_of
from earmark.corpus.utterance import RATE, Utterance
from earmark.errors import Problems, UserError
from earmark.jobs.seeds import derive_seed
from earmark.systems.catalog import parts_of
from earmark.systems.dataset import Dataset, Source

# A name that only counts speakers, such as 7, s01, F03 or control_12.
_COUNTER = re.compile(
    r"([^\W\d]{0,3}|speaker|subject|subj|participant|patient|control|ctrl|child|talker|locuteur)"
    r"[\W_]*0*\d{1,3}|\w"
)
_MANY_CONTROLS = 3


def source_files(config: Config) -> list[Path | None]:
    """The user's files that `nasality` reads, for its stamp."""
    if not config.nasality.corpus:
        return [config.lexicon]
    files, entries = _list(config.nasality.corpus)
    audio = {entry.audio for entry in entries if isinstance(entry.audio, Path)}
    return [config.lexicon, *files, *sorted(audio)]


def read_speech(corpus: Path, config: Config, minutes: float) -> Dataset:
    """Utterances with text, drawn at random until they fill `minutes`. Ratings are not read."""
    entries = [entry for entry in _list(corpus)[1] if entry.row.get("text")]
    order = sorted(range(len(entries)), key=lambda index: derive_seed(config.seed, index))
    clips: dict[str, np.ndarray] = {}
    utterances, room = [], 60 * minutes * RATE
    for index in order:
        entry, id = entries[index], str(index)
        (clip,) = cut_clips([entry])
        if isinstance(clip, UserError):
            raise clip
        clips[id], text, speaker = clip[0], entry.row.get("text"), entry.speaker or id
        utterances.append(Utterance(id, speaker, id, speaker, len(clip[0]), text=text))
        if (room := room - len(clip[0])) <= 0:
            break
    return Dataset(utterances, Source(config, lambda utterance: clips[utterance.id]))


def check_apart(config: Config, study_utterances: list[Utterance]) -> None:
    """Refuse a `nasality.corpus` that holds the study's speakers, who are each tested in turn."""
    corpus = config.nasality.corpus
    if not corpus or not any("nasality" in parts_of(name, config) for name in config.systems):
        return
    if config.corpus and corpus.resolve() == config.corpus.resolve():
        raise UserError(
            "nasality.corpus is the corpus under test, so test speakers would be trained on."
            " Name another corpus, or remove the setting."
        )
    if not config.twins.check:
        return
    entries = _list(corpus)[1]
    if sign := namesake(entries, study_utterances) or _twin(entries, study_utterances):
        raise UserError(
            f"{sign}, so nasality.corpus would train on a test speaker. Remove the study's speakers"
            " from it, or remove the setting: nasality then learns from each fold's own controls."
            " If they are other people, set `twins: {check: false}` in the config."
        )


def namesake(entries: list[Entry], study: list[Utterance]) -> str:
    """Many corpora have an s01, so such a name tells only if the shared ones are the controls."""
    ours = {u.speaker_name.casefold(): u for u in study}
    shared = {key: entry for entry in entries if (key := entry.speaker.casefold()) in ours}
    only_controls = all(ours[key].is_control for key in shared) and len(shared) >= _MANY_CONTROLS
    has_patients = not all(u.is_control for u in study)
    for key, entry in shared.items():
        if (only_controls and has_patients) or not _COUNTER.fullmatch(key):
            return f"{entry.row.place_of('speaker')}: the study also has a speaker {entry.speaker}"
    return ""


def _twin(entries: list[Entry], study: list[Utterance]) -> str:
    index = TwinIndex[Utterance]()
    for u in study:
        index.add(u, print_of(read_pcm(u.audio), partial(read_pcm, u.audio)), lambda _: True)
    by_recording = defaultdict(list)
    for entry in entries:
        by_recording[entry.audio].append(entry)
    for group in by_recording.values():
        for entry, clip in zip(group, cut_clips(group), strict=True):
            # One that cannot be read is not trained on: `read_speech` refuses it.
            if not isinstance(clip, UserError) and (twin := index.find(print_of(clip[0]))):
                return f"{entry.row.place}: this is the study's recording {twin.name}"
    return ""


def _list(corpus: Path) -> tuple[list[Path], list[Entry]]:
    if not corpus.exists():
        raise UserError(f"{corpus} does not exist. Correct nasality.corpus.")
    problems = Problems()
    listing = Loader(problems, is_corpus=False).read(corpus)
    entries = read_entries(listing.rows, problems, need_speakers=False)
    if not any(entry.row.get("text") for entry in entries):
        problems.add(corpus, "has no utterance with text. Give a sheet with a text column.")
    problems.raise_if_any()
    return listing.files, entries
