"""Stage 0: check a whole corpus, decode it once, and deal its speakers into folds."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus import leaks
from earmark.corpus.audio import MAX_RECORDING_S, MAX_UTTERANCE_S, decode
from earmark.corpus.clips import cut_clip
from earmark.corpus.datadir import write_corpus
from earmark.corpus.entries import Entry, read_entries
from earmark.corpus.folds import stratified_folds
from earmark.corpus.ids import assign_ids
from earmark.corpus.kaldi_import import read_kaldi
from earmark.corpus.lhotse_import import find_manifests, read_lhotse
from earmark.corpus.pcm import write_pcm
from earmark.corpus.ratings import read_ratings
from earmark.corpus.rows import Listing
from earmark.corpus.sheets import read_sheet
from earmark.corpus.sittings import check_visits, read_groups, read_metadata
from earmark.corpus.text import count
from earmark.corpus.utterance import NEVER_TESTED, Quality, Utterance, speaker_scores
from earmark.errors import Problems, UserError
from earmark.jobs.cores import available_cores
from earmark.jobs.outputs import Output
from earmark.jobs.stamps import Stamp

_SETTINGS = ("corpus", "folds", "seed", "scale.low", "scale.high", "ppd_costs")
_MAX_DECODERS = 4  # each may hold a four-hour recording

Reader = Callable[[Path, Problems], Listing]


def read_any(corpus: Path, problems: Problems) -> Listing:
    if not corpus.exists():
        raise UserError(f"{corpus} does not exist. Correct --corpus.")
    if corpus.is_file():
        return read_sheet(corpus, problems)
    if (corpus / "wav.scp").is_file():
        return read_kaldi(corpus, problems)
    if find_manifests(corpus, "supervisions") or find_manifests(corpus, "cuts"):
        return read_lhotse(corpus, problems)
    raise UserError(
        f"{corpus} has no wav.scp and no lhotse manifests. For a sheet, give --corpus the file."
    )


def prepare(config: Config, format: str, corpus: Path, out: Path) -> None:
    if corpus.resolve().is_relative_to(out.resolve()):
        raise UserError(f"{corpus} is where stage 0 writes. Choose another --dir.")
    reader: Reader = read_any
    if format == "speechocean762":
        from earmark.corpus.speechocean762 import read_speechocean762 as reader

    problems = Problems()
    listing = reader(corpus, problems)
    if not listing.rows:
        problems.add(corpus, "lists no utterances. Add one row for each.")
    ratings = read_ratings(listing.rows, config.scale, config.ppd_costs, problems)
    ratings_of = {id(row): each for row, each in zip(listing.rows, ratings, strict=True)}
    entries = read_entries(listing.rows, problems)
    leaks.check_speakers(entries, problems)
    check_visits(entries, problems)
    details = assign_ids(entries), read_groups(entries, problems), read_metadata(entries)

    utterances = [
        Utterance(
            id=utt,
            speaker=speaker,
            name=entry.row.get("utt") or utt,
            speaker_name=entry.speaker,
            num_samples=0,
            audio=out.absolute() / "wav" / f"{utt}.wav",
            text=entry.row.get("text"),
            ratings=ratings_of[id(entry.row)],
            group=group,
            visit=entry.row.get("visit"),
            metadata=metadata,
            recording=entry.recording,
            offset=entry.start,
            simulated=entry.simulated,
        )
        for entry, (utt, speaker), group, metadata in zip(entries, *details, strict=True)
    ]
    folds: dict[str, int] = {}
    try:
        folds = _folds(config, utterances, [entry.split for entry in entries])
    except UserError as error:
        if entries:
            problems.add(corpus, error)

    output = Output(out)
    stamp = Stamp(0, config.settings(*_SETTINGS))
    audio_files = {entry.audio for entry in entries if isinstance(entry.audio, Path)}
    stamp.add_sources(
        [config.ppd_costs, *listing.files, *filter(os.path.isfile, sorted(audio_files))]
    )
    draft = output.begin(stamp)
    try:
        utterances = _decode_all(entries, utterances, draft / "wav", problems)
        problems.raise_if_any()
    except (UserError, OSError):
        output.discard()
        raise
    utterances = sorted((replace(u, fold=folds[u.speaker]) for u in utterances), key=lambda u: u.id)
    write_corpus(draft, utterances)
    output.commit(stamp)
    print(f"{out}: {describe(utterances)}")


def _folds(config: Config, utterances: list[Utterance], splits: list[str]) -> dict[str, int]:
    scores = speaker_scores(utterances)
    speakers = sorted({u.speaker for u in utterances})
    if len({u.score for u in utterances if u.ratings}) == 1:
        raise UserError("all scores are equal, so there is nothing to predict. Check the ratings.")
    if any(splits):
        tested = {u.speaker for u, split in zip(utterances, splits, strict=True) if split == "test"}
        if not tested or len(set(scores or speakers) - tested) < 2:
            raise UserError(
                "a split needs a test speaker and two training speakers, with ratings."
                " Add some, or remove the split column."
            )
        return {speaker: 1 if speaker in tested else NEVER_TESTED for speaker in speakers}

    folds = len(speakers) if config.folds == "loso" else config.folds
    available = count(len(scores or speakers), "rated speaker" if scores else "speaker")
    if scores and len(scores) < 3:
        raise UserError(f"has {available}, too few to train on some and test on others. Add more.")
    if config.folds != "loso" and folds > len(scores or speakers):
        raise UserError(f"has {available}, too few for {folds} folds. Lower --folds, or use loso.")
    return stratified_folds(speakers, scores, folds, config.seed)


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
            yield cut_clip(recording, entry.start, entry.end, entry.channel)
        except UserError as error:
            yield UserError(f"{entry.row.place}: {entry.audio} {error}")


def _decode_all(
    entries: list[Entry], utterances: list[Utterance], folder: Path, problems: Problems
) -> list[Utterance]:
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


def describe(utterances: list[Utterance]) -> str:
    folds = {u.fold for u in utterances}
    parts = [
        count(len(utterances), "simulated utterance" if utterances[0].simulated else "utterance"),
        count(len({u.speaker for u in utterances}), "speaker"),
        f"{sum(u.duration for u in utterances) / 60:.1f} minutes",
        "a fixed split" if NEVER_TESTED in folds else count(len(folds), "fold"),
    ]
    remarks = {
        "without a rating": sum(not u.ratings for u in utterances),
        "without text": sum(not u.text for u in utterances),
        "narrow-band": sum(u.quality.narrow_band for u in utterances),
    }
    return ", ".join(parts + [f"{number} {what}" for what, number in remarks.items() if number])
