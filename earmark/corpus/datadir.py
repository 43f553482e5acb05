"""The prepared corpus on disk: Kaldi tables beside lhotse manifests."""

import re
from pathlib import Path

from earmark.corpus import manifests
from earmark.corpus.tables import read_table, write_speakers, write_table
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.ratings.table import RATINGS, Rating, Ratings

SCORES = "utt2score"


def write_corpus(
    directory: Path, utterances: list[Utterance], ratings: Ratings | None = None
) -> None:
    if ratings is None:
        scores = {SCORES: {u.id: u.score for u in utterances if u.score is not None}}
    else:
        scores = score_tables(ratings, utterances)
        ratings.write(directory / RATINGS)
    for name, table in scores.items():
        write_table(directory / name, {id: f"{score:.10g}" for id, score in table.items()})
    write_table(directory / "wav.scp", {u.id: u.audio for u in utterances})
    write_speakers(directory, {u.id: u.speaker for u in utterances})
    write_table(directory / "text", {u.id: u.text for u in utterances})
    write_table(directory / "utt2dur", {u.id: u.duration for u in utterances})
    write_table(directory / "spk2fold", {u.speaker: u.fold for u in utterances})
    manifests.write_jsonl(
        directory / manifests.RECORDINGS,
        (manifests.recording_manifest(u.id, u.audio, u.num_samples) for u in utterances),
    )
    supervisions = [manifests.full_supervision(u, scores[SCORES].get(u.id)) for u in utterances]
    if ratings is not None:
        for supervision in supervisions:
            supervision["custom"]["earmark"].pop("ratings", None)
    manifests.write_jsonl(directory / manifests.SUPERVISIONS, supervisions)


def score_tables(ratings: Ratings, utterances: list[Utterance]) -> dict[str, dict[str, float]]:
    """The raters' means, by the name of their Kaldi table. utt2score has the first scale."""
    scales = dict.fromkeys(r.scale for r in ratings.rows if r.level in ("sitting", "utterance"))
    tables = {
        f"{SCORES}_" + re.sub(r"\W", "_", scale): ratings.targets(scale, utterances)
        for scale in scales
    }
    return {SCORES: next(iter(tables.values()), {})} | (tables if len(tables) > 1 else {})


def read_corpus(directory: Path) -> list[Utterance]:
    """The utterances of a directory from stage 0, or of a subset of one, sorted by id."""
    if not all((directory / name).is_file() for name in (manifests.SUPERVISIONS, "spk2fold")):
        raise UserError(f"{directory} is not a prepared corpus. Make one with steps/prepare.sh.")
    audio, folds = read_table(directory / "wav.scp"), read_table(directory / "spk2fold")
    own_audio = directory.absolute() / "wav"
    has_own_audio = own_audio.is_dir()  # then it is the right audio, even after a move or a copy
    return [
        manifests.utterance_from(
            entry,
            own_audio / f"{entry['id']}.wav" if has_own_audio else Path(audio[entry["id"]]),
            int(folds[entry["speaker"]]),
        )
        for _, entry in manifests.read_jsonl(directory / manifests.SUPERVISIONS)
    ]


def read_stored_ratings(directory: Path, first_scale: str) -> Ratings:
    """Format 1 had no table. Its supervisions hold the ratings of one scale, without its name."""
    if (directory / RATINGS).is_file():
        return Ratings.read(directory / RATINGS)
    return Ratings(
        [
            Rating(entry["id"], "utterance", first_scale, rater, value)
            for _, entry in manifests.read_jsonl(directory / manifests.SUPERVISIONS)
            for rater, value in entry["custom"]["earmark"].get("ratings", {}).items()
        ]
    )
