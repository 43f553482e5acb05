"""Stage 0: check a whole corpus, decode it once, and deal its speakers into folds."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from earmark.config import Config
from earmark.corpus import leaks
from earmark.corpus.datadir import write_corpus
from earmark.corpus.decoding import decode_all
from earmark.corpus.entries import read_entries
from earmark.corpus.ids import assign_ids
from earmark.corpus.loading import read_any
from earmark.corpus.rows import Listing
from earmark.corpus.sittings import check_visits, read_groups, read_metadata
from earmark.corpus.utterance import NEVER_TESTED, Utterance, speaker_scores
from earmark.errors import Problems, UserError
from earmark.ratings.columns import read_ratings
from earmark.ratings.folds import stratified_folds
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp
from earmark.wording import count

_SETTINGS = ("corpus", "folds", "seed", "scale.low", "scale.high", "ppd_costs")

Reader = Callable[[Path, Problems], Listing]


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
        utterances = decode_all(entries, utterances, draft / "wav", config, problems)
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
