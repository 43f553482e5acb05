"""From listed entries to their samples. Each recording is decoded once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus import leaks
from earmark.corpus.audio import MAX_RECORDING_S, MAX_UTTERANCE_S, decode
from earmark.corpus.clips import cut_clip
from earmark.corpus.entries import Entry
from earmark.corpus.pcm import write_pcm
from earmark.corpus.utterance import Quality, Utterance
from earmark.errors import Problems, UserError
from earmark.jobs.cores import available_cores

_MAX_DECODERS = 4  # each may hold a four-hour recording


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
) -> list[Utterance]:
    """Write each entry's WAV to `folder`, and return the utterances with what was measured."""
    folder.mkdir()
    by_recording = defaultdict(list)
    for index, entry in enumerate(entries):
        by_recording[entry.audio].append(index)
    results: dict[int, tuple[Utterance, bytes] | UserError] = {}

    def save(indices: list[int]) -> None:
        for index, clip in zip(indices, cut_clips([entries[i] for i in indices]), strict=True):
            if isinstance(clip, UserError):
                results[index] = clip
                continue
            pcm, quality = clip
            with (folder / f"{utterances[index].id}.wav").open("wb") as file:
                write_pcm(file, pcm)
            digest = hashlib.sha256(np.trim_zeros(pcm).tobytes()).digest()
            results[index] = (
                replace(utterances[index], num_samples=len(pcm), quality=quality),
                digest,
            )

    with ThreadPoolExecutor(min(available_cores(), _MAX_DECODERS)) as pool:
        list(pool.map(save, by_recording.values()))
    decoded, digests = [], []
    for index, entry in enumerate(entries):
        if isinstance(result := results[index], UserError):
            problems.messages.append(str(result))
        else:
            decoded.append(result[0])
            digests.append((entry, result[1]))
    leaks.check_audio(digests, problems)
    return decoded
