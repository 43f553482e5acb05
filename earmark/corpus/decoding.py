"""From listed entries to their samples. Each recording is decoded once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus import leaks
from earmark.corpus.audio import MAX_RECORDING_S, MAX_UTTERANCE_S, Audio, decode
from earmark.corpus.clips import cut_clip
from earmark.corpus.entries import Entry
from earmark.corpus.pcm import FULL_SCALE, between_zeros, read_pcm, write_pcm
from earmark.corpus.twins import TwinIndex, print_of
from earmark.corpus.utterance import RATE, Quality, Utterance
from earmark.errors import Problems, UserError
from earmark.jobs.cores import available_cores

_MAX_DECODERS = 4  # each may hold a four-hour recording
_CONTEXT_S = 60  # either side of a twin, to see whether the recordings round it are twins too


def cut_clips(entries: list[Entry]) -> Iterator[tuple[np.ndarray, Quality] | UserError]:
    """The clips of entries that share one recording, or what is wrong with each."""
    whole = all(entry.end is None and not entry.start for entry in entries)
    try:
        recording = decode(entries[0].audio, MAX_UTTERANCE_S if whole else MAX_RECORDING_S)
    except UserError as error:
        for entry in entries:
            id = f"{entry.row.recording}: " if entry.row.recording else ""
            yield UserError(f"{entry.row.place_of('audio')}: {id}{error}")
        return
    for entry in entries:
        try:
            yield cut_clip(recording, entry.start, entry.end, entry.channels)
        except UserError as error:
            yield UserError(f"{entry.row.place}: {entry.audio} {error}")


def decode_all(
    entries: list[Entry],
    utterances: list[Utterance],
    folder: Path,
    config: Config,
    problems: Problems,
    foldings: Sequence[dict[str, int]] = (),
) -> list[Utterance]:
    """Write each entry's WAV to `folder`, and return the utterances with what was measured.

    Speakers whose recordings are two edits of one sitting are moved to one fold, in each folding.
    """
    folder.mkdir()
    by_recording = defaultdict(list)
    for index, entry in enumerate(entries):
        by_recording[entry.audio].append(index)
    results: dict[int, tuple[Utterance, leaks.Heard] | UserError] = {}

    def save(indices: list[int]) -> None:
        for index, clip in zip(indices, cut_clips([entries[i] for i in indices]), strict=True):
            if isinstance(clip, UserError):
                results[index] = clip
                continue
            pcm, quality = clip
            with (path := folder / f"{utterances[index].id}.wav").open("wb") as file:
                write_pcm(file, pcm)
            digest = hashlib.sha256(pcm[between_zeros(pcm)].tobytes()).digest()
            clip_print = print_of(pcm, partial(read_pcm, path)) if config.twins.check else None
            results[index] = (
                replace(utterances[index], num_samples=len(pcm), quality=quality),
                leaks.Heard(entries[index], digest, clip_print),
            )

    with ThreadPoolExecutor(min(available_cores(), _MAX_DECODERS)) as pool:
        list(pool.map(save, by_recording.values()))
    decoded, heard = [], []
    for _, result in sorted(results.items()):
        if isinstance(result, UserError):
            problems.messages.append(str(result))
        else:
            decoded.append(result[0])
            heard.append(result[1])

    edits = leaks.check_audio(heard, partial(_are_two_edits, {}), problems)
    ids = {u.speaker_name: u.speaker for u in utterances}
    for folds in foldings:
        folds |= leaks.join_folds(folds, [(ids[a.speaker], ids[b.speaker]) for a, b in edits])
    for twin, entry in edits:
        print(
            f"{entry.row.place}: {entry.speaker} has the same speech as {twin.speaker} at"
            f" {twin.row.place}, in another edit of the recording. They are one person"
            + (", and are kept in one fold." if foldings else ".")
        )
    return decoded


def _are_two_edits(known: dict[tuple[Audio, Audio], bool], twin: Entry, entry: Entry) -> bool:
    """Whether twin segments come from recordings that differ around them."""
    if twin.audio == entry.audio or twin.end is None or entry.end is None:
        return False
    if (pair := (twin.audio, entry.audio)) not in known:
        index = TwinIndex[Entry]()
        for each in (twin, entry):
            recording = decode(each.audio)
            channel = cut_clip(recording, each.start, each.end, each.channels)[1].channel
            start, end = max(each.start - _CONTEXT_S, 0), (each.end or 0) + _CONTEXT_S
            context = recording.channels[channel, round(start * RATE) : round(end * RATE)]
            known[pair] = index.add(each, print_of(context * FULL_SCALE)) is None
    return known[pair]
