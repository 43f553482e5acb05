"""Other, unrated speakers who join every fit's training, presumed to be typical.

They show a model that an unusual accent, prompt or room need not be a disorder.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from earmark.config import Config
from earmark.corpus.entries import MISSING, Entry, parse_number, read_entries
from earmark.corpus.loading import read_any
from earmark.corpus.sittings import is_control
from earmark.corpus.utterance import Utterance
from earmark.errors import Problems, UserError
from earmark.jobs.seeds import derive_seed
from earmark.ratings.table import Targets, speaker_scores
from earmark.wording import count

GROUP = "presumed typical"
PREFIX = "typical_"  # of their ids


def choose_typical(config: Config, problems: Problems) -> tuple[list[Entry], list[Path]]:
    """A sample of `typical.corpus`'s adults, and the files that list them. No rating is read."""
    settings = config.typical
    if not (path := settings.corpus):
        return [], []
    if not path.exists():
        raise UserError(f"{path} does not exist. Correct typical.corpus.")
    listing = read_any(path / "train" if (path / "train/wav.scp").is_file() else path, problems)
    entries = read_entries(listing.rows, problems, trusted=config.trust)
    ages = {e.speaker: age for e in entries if (age := parse_number(e.row.get("age"))) is not None}

    def is_fit(entry: Entry) -> bool:
        group = entry.row.get("group")
        is_typical = is_control(group) or is_control(group, config.controls)
        is_adult = not ages or ages.get(entry.speaker, 0) >= config.score.adult_age
        return is_adult and entry.split != "test" and (is_typical or group.casefold() in MISSING)

    unfit = {entry.speaker for entry in entries if not is_fit(entry)}
    by_speaker = defaultdict(list)
    for number, entry in enumerate(entries):
        if entry.speaker not in unfit:
            by_speaker[entry.speaker].append((derive_seed(config.seed, "typical", number), entry))
    if not by_speaker:
        problems.add(
            path,
            "has nobody to presume typical, once children, patients and test speakers are left"
            " out. Correct typical.corpus or, to admit children, lower score.adult_age.",
        )
    speakers = sorted(by_speaker, key=lambda speaker: derive_seed(config.seed, "typical", speaker))
    chosen = [
        entry
        for speaker in speakers[: settings.speakers]
        for _, entry in sorted(by_speaker[speaker], key=lambda each: each[0])[: settings.items]
    ]
    return chosen, listing.files


def set_apart(entry: Entry, number: int) -> Entry:
    """Under names that are not the study's, and with none of their corpus's ratings."""
    speaker = PREFIX + entry.speaker
    cells = {"speaker": speaker, "utt": f"{speaker}-{number}", "group": GROUP}
    cells |= {column: entry.row.get(column) for column in ("text", "age", "simulated")}
    return replace(entry, row=replace(entry.row, cells=cells))


def assumed_ratings(
    presumed: Sequence[Utterance], training: Sequence[Utterance], targets: Targets
) -> dict[str, float]:
    """The mean of the training speakers who are controls. Without any, they stay unrated."""
    controls = speaker_scores((u for u in training if u.is_control), targets).values()
    return dict.fromkeys((u.id for u in presumed), fmean(controls)) if controls else {}


def describe_presumed(presumed: Sequence[Utterance]) -> list[str]:
    """A sentence for the printout, the results and the card, if there are any."""
    speakers = count(len({u.speaker for u in presumed}), "speaker")
    return [
        f"Training also uses {count(len(presumed), 'utterance')} by {speakers} of another corpus,"
        " presumed to be typical. Their scores are assumed, not rated: each is given the training"
        " controls' mean. They are never tested, and are in no result."
    ] * bool(presumed)
