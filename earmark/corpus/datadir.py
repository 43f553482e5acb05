"""The prepared corpus on disk: Kaldi tables beside lhotse manifests."""

import re
from collections.abc import Mapping
from pathlib import Path

from earmark.corpus import manifests
from earmark.corpus.tables import read_table, write_speakers, write_table
from earmark.corpus.utterance import NEVER_TESTED, PRESUMED, Utterance
from earmark.errors import UserError
from earmark.ratings.table import RATINGS, Rating, Ratings

SCORES = "utt2score"
SPLIT = "spk2split"


def write_corpus(directory: Path, utterances: list[Utterance], ratings: Ratings) -> None:
    folds = {u.speaker: u.fold for u in utterances}
    write_table(directory / "wav.scp", {u.id: u.audio for u in utterances})
    write_speakers(directory, {u.id: u.speaker for u in utterances})
    write_table(directory / "text", {u.id: u.text for u in utterances})
    write_table(directory / "utt2dur", {u.id: u.duration for u in utterances})
    write_table(directory / "spk2fold", folds)
    if split := split_table(folds):
        write_table(directory / SPLIT, split)

    ratings.write(directory / RATINGS)
    scales = dict.fromkeys(r.scale for r in ratings.rows if r.level in ("sitting", "utterance"))
    means = {scale: ratings.targets(scale, utterances) for scale in scales}
    first = next(iter(means.values()), {})
    tables = {score_table(scale): means[scale] for scale in means if len(means) > 1}
    for name, table in (tables | {SCORES: first}).items():
        write_table(directory / name, {id: f"{mean:.10g}" for id, mean in table.items()})

    def custom(u: Utterance) -> manifests.Manifest:
        fields: manifests.Manifest = {
            "score": first.get(u.id),
            "scores": {scale: table.get(u.id) for scale, table in means.items()},
            "split": split.get(u.speaker),
            "earmark": manifests.stored_fields(u),
        }
        return {name: value for name, value in fields.items() if value is not None}

    manifests.write_manifest(
        directory / manifests.RECORDINGS,
        (manifests.recording_of(u.id, u.audio, u.num_samples) for u in utterances),
    )
    manifests.write_manifest(
        directory / manifests.SUPERVISIONS,
        (manifests.supervision_of(u.id, u, u.num_samples, custom(u)) for u in utterances),
    )


def score_table(scale: str) -> str:
    """The Kaldi table of one of several scales. utt2score has the first again."""
    return f"{SCORES}_" + re.sub(r"\W", "_", scale)


def split_table(folds: Mapping[str, object]) -> dict[str, str]:
    """Each speaker's side of a fixed split. Empty if the folds are those of a cross-validation."""
    untested = str(NEVER_TESTED), str(PRESUMED)
    sides = {s: "train" if str(fold) in untested else "test" for s, fold in folds.items()}
    return sides if str(NEVER_TESTED) in map(str, folds.values()) else {}


def is_prepared(directory: Path) -> bool:
    return all((directory / name).is_file() for name in (manifests.SUPERVISIONS, "spk2fold"))


def read_corpus(directory: Path) -> list[Utterance]:
    """The utterances of a directory from stage 0, or of a subset of one, sorted by id."""
    if not is_prepared(directory):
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
