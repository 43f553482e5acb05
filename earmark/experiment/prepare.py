"""Stage 0: check a whole corpus, decode it once, and deal its speakers into folds."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earmark.config import Config
from earmark.corpus import leaks
from earmark.corpus.clips import describe_channels
from earmark.corpus.datadir import write_corpus
from earmark.corpus.decoding import decode_all
from earmark.corpus.entries import Entry, read_entries
from earmark.corpus.headers import Headers
from earmark.corpus.ids import assign_ids
from earmark.corpus.loading import reader_for
from earmark.corpus.rows import Listing
from earmark.corpus.sittings import check_visits, read_groups, read_metadata, stored_group
from earmark.corpus.tables import write_table
from earmark.corpus.utterance import NEVER_TESTED, PRESUMED, Utterance
from earmark.errors import Problems, UserError
from earmark.experiment.cutting import cut_listing
from earmark.experiment.other_voices import remove_other_voices
from earmark.experiment.presumed import GROUP, choose_typical, describe_presumed, set_apart
from earmark.features.sounds import describe_doubts
from earmark.phonetics.prompts import describe_left_out, language_problem, script_problem
from earmark.ratings.checks import check_ratings, describe_scale
from earmark.ratings.folds import stratified_folds
from earmark.ratings.reading import Reading
from earmark.ratings.sites import FEWEST_SITES, MOST_FOLDS, SITE_FOLDS, site_folds, site_of
from earmark.ratings.table import Ratings, Targets, speaker_scores
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp
from earmark.systems.other_corpus import namesake
from earmark.wording import count, listed

_SETTINGS = (
    *("corpus", "folds", "seed", "twins", "ratings", "worksheet", "columns", "ignore_columns"),
    *("missing", "raters", "controls", "trust", "ppd_costs", "scales", "typical"),
)
_OF_ONE_SCALE = ("scale.low", "scale.high", "scale.labels", "scale.words", "scale.phones")


@dataclass
class Rated:
    """A corpus and its ratings, as they were read."""

    entries: list[Entry]
    utterances: list[Utterance]  # one for each entry; with no samples or audio until `decode`
    ratings: Ratings
    lines: list[str]  # how the data was read, for the user
    sources: list[Path]  # every file that this depends on
    settings: tuple[str, ...]  # and every key of the config

    def decode(
        self, folder: Path, config: Config, problems: Problems, *foldings: dict[str, int]
    ) -> None:
        """Write the WAVs to a new folder, sort the utterances, and raise all problems so far."""
        named = [replace(u, audio=folder.absolute() / f"{u.id}.wav") for u in self.utterances]
        decoded = decode_all(self.entries, named, folder, config, problems, foldings)
        problems.raise_if_any()
        self.lines.append(describe_channels(decoded) or "Channels: every recording is mono.")
        pairs = sorted(zip(decoded, self.entries, strict=True), key=lambda pair: pair[0].id)
        self.utterances, self.entries = [u for u, _ in pairs], [entry for _, entry in pairs]


def read_rated(
    config: Config,
    corpus: Path,
    problems: Problems,
    format: str = "auto",
    use_split: bool = True,
    cut: Callable[[Listing], list[str]] | None = None,
    typical: Sequence[Entry] = (),
) -> Rated:
    """Read a corpus and the config's rating sheets, but no audio. Faults go to `problems`.

    `cut` may change the rows before ratings are joined to them, and gives lines to print.
    The `typical` entries come last, and have no ratings.
    """
    headers = Headers.of(config)
    listing = reader_for(format, headers)(corpus, problems)
    if not listing.rows:
        problems.add(corpus, "lists no utterances. Add one row for each.")
    about_cuts = cut(listing) if cut else []
    reading = Reading(config, headers, problems)
    reading.read(listing, corpus.name)
    for row in [] if use_split else listing.rows:
        row.cells.pop("split", None)
    entries = read_entries(listing.rows, problems, trusted=config.trust)
    leaks.check_speakers(entries, problems)
    check_visits(entries, problems)
    _check_prompts(entries, config, problems)
    groups = read_groups(entries, config.controls, problems)
    others = [set_apart(entry, number) for number, entry in enumerate(typical, start=1)]
    all_entries, all_groups = entries + others, groups + [GROUP] * len(others)
    stored = {group: stored_group(group, config.controls) for group in set(all_groups)}
    details = (
        assign_ids(all_entries),
        all_groups,
        read_metadata(entries) + [e.metadata for e in others],
    )
    everyone = [
        Utterance(
            id=utt,
            speaker=speaker,
            name=entry.row.get("utt") or utt,
            speaker_name=entry.speaker,
            num_samples=0,
            text=entry.row.get("text"),
            group=stored[group],
            visit=entry.row.get("visit"),
            metadata=metadata,
            recording=entry.recording,
            offset=entry.start,
            simulated=entry.simulated,
            phones=entry.phones,
        )
        for entry, (utt, speaker), group, metadata in zip(all_entries, *details, strict=True)
    ]
    utterances = everyone[: len(entries)]
    ratings = reading.table({id(e.row): u for e, u in zip(entries, utterances, strict=True)})
    if not reading.from_answers:  # typed answers have no scale to mistake
        place = listed(map(str, config.ratings)) or corpus
        check_ratings(ratings, utterances, config, place, problems)

    lines = about_cuts
    lines += [line for each in config.scales for line in describe_scale(ratings, each, utterances)]
    lines += [_describe_controls(utterances, groups), *_describe_columns(utterances, headers)]
    lines += filter(None, [*reading.lines, describe_left_out(u.text for u in utterances)])
    audio = sorted({entry.audio for entry in all_entries if isinstance(entry.audio, Path)})
    files = [config.ppd_costs, *listing.files, *config.ratings, *filter(os.path.isfile, audio)]
    settings = (*_SETTINGS, *(("scale",) if config.scales[1:] else _OF_ONE_SCALE))
    settings += ("language",) * (reading.from_answers or bool(cut))
    settings += ("score.adult_age",) * bool(typical)
    return Rated(all_entries, everyone, ratings, lines, list(filter(None, files)), settings)


def _check_prompts(entries: list[Entry], config: Config, problems: Problems) -> None:
    prompts = {entry.row.get("text"): entry.row for entry in reversed(entries)}
    prompts.pop("", None)
    if prompts and (fault := language_problem(config.language)):
        problems.add("config", fault)
        return
    doubted = [text for text in reversed(prompts) if script_problem(text, config.language)]
    if doubted:
        from earmark.phonetics.lexicon import read_lexicon

        words = read_lexicon(config.lexicon) if config.lexicon else {}
        for text in doubted:
            if fault := script_problem(text, config.language, words):
                problems.add(prompts[text].place_of("text"), fault)


def _describe_controls(utterances: list[Utterance], groups: list[str]) -> str:
    """`groups` are in the user's own words."""
    words = dict.fromkeys(g for u, g in zip(utterances, groups, strict=True) if u.is_control)
    others = dict.fromkeys(group for group in groups if group and group not in words)
    if not words and not others:
        return "Controls: none, since no group is given."
    if not words:
        return (
            f"Controls: none among the groups {listed(others)}. The config's `controls` names them."
        )
    controls = len({u.speaker for u in utterances if u.is_control})
    speakers = count(len({u.speaker for u in utterances}), "speaker")
    rest = f" Not controls: {listed(others, 6)}." * bool(others)
    return f"Controls: {controls:,} of {speakers}, whose group is {' or '.join(words)}.{rest}"


def _describe_columns(utterances: list[Utterance], headers: Headers) -> list[str]:
    metadata = dict.fromkeys(column for u in utterances for column in u.metadata)
    lines = [f"Metadata: {listed(metadata, 60)}."] * bool(metadata)
    lines += [f"Ignored columns: {listed(headers.ignored, 60) or 'none'}.", *headers.notes]
    if unused := headers.unused():
        lines.append(f"The config names columns that no sheet has: {listed(unused)}.")
    return lines


def prepare(config: Config, format: str, corpus: Path, out: Path, prompts: str = "") -> None:
    """With a file of `prompts`, whole sittings are first cut, into `cuts` beside `out`."""
    if corpus.resolve().is_relative_to(out.resolve()):
        raise UserError(f"{corpus} is where stage 0 writes. Choose another --dir.")
    problems = Problems()
    folder = out.with_name("cuts")
    cut = partial(
        cut_listing,
        prompts=Path(prompts).expanduser(),
        out=folder,
        config=config,
        problems=problems,
    )
    typical, typical_files = choose_typical(config, problems)
    rated = read_rated(config, corpus, problems, format, True, cut if prompts else None, typical)
    study = rated.utterances[: len(rated.utterances) - len(typical)]
    presumed = rated.utterances[len(study) :]
    targets = [rated.ratings.targets(scale.name, study) for scale in config.scales]
    if typical and (fault := _typical_fault(typical, study, presumed, targets[0], config)):
        problems.add(config.typical.corpus, fault)
    for scale, own in zip(config.scales, targets, strict=True):
        if len(set(own.values())) == 1:
            problems.add(
                corpus,
                f"all scores are equal on {scale.name}, so there is nothing to predict. Check the"
                " ratings.",
            )
    folds: dict[str, int] = {}
    try:
        splits = [entry.split for entry in rated.entries[: len(study)]]
        folds = _folds(config, study, targets[0], splits)
    except UserError as error:
        if study:
            problems.add(corpus, error)
    is_split = NEVER_TESTED in folds.values()
    by_site = {} if is_split or config.folds == "site" else _site_study(study, rated.lines)
    outsiders = dict.fromkeys((u.speaker for u in presumed), NEVER_TESTED)
    foldings = [each | outsiders for each in (folds, by_site) if each]

    output = Output(out)
    stamp = Stamp(0, config.settings(*rated.settings))
    stamp.add_sources([*rated.sources, *typical_files])
    draft = output.begin(stamp)
    try:
        rated.decode(draft / "wav", config, problems, *foldings)
        folds = foldings[0] | dict.fromkeys(outsiders, PRESUMED)
        if NEVER_TESTED in folds.values() and not is_split:  # joined to an outsider's fold
            raise UserError("typical.corpus has a speaker of the study, named above. Remove them.")
    except (UserError, OSError):
        output.discard()
        raise
    rated.lines.append(remove_other_voices(rated.utterances, draft / "other_voices.txt", config))
    rated.lines.append(describe_doubts(rated.utterances, draft / "doubts.txt"))
    utterances = [
        replace(u, fold=folds[u.speaker], audio=out.absolute() / "wav" / u.audio.name)
        for u in rated.utterances
    ]
    write_corpus(draft, utterances, rated.ratings)
    if by_site:
        write_table(draft / SITE_FOLDS, {speaker: foldings[1][speaker] for speaker in by_site})
    output.commit(stamp)
    summary = describe([u for u in utterances if u.fold != PRESUMED], targets[0])
    print(*rated.lines, *describe_presumed(presumed), f"{out}: {summary}", sep="\n")


def _typical_fault(
    typical: list[Entry],
    study: list[Utterance],
    presumed: list[Utterance],
    targets: Targets,
    config: Config,
) -> str:
    if not any(u.is_control and u.id in targets for u in study):
        return (
            "its speakers are to be given the controls' mean rating, but the study has no rated"
            " controls. Mark them in a group column, or remove the setting typical.corpus."
        )
    if shared := {u.speaker_name for u in study} & {u.speaker_name for u in presumed}:
        return f"its speakers get names such as {min(shared)}, as the study's do. Rename those."
    if config.twins.check and (sign := namesake(typical, study)):
        return (
            f"{sign}, so a test speaker would be trained on. Remove them from typical.corpus or,"
            " if they are other people, set `twins: {check: false}` in the config."
        )
    return ""


def _site_study(study: list[Utterance], lines: list[str]) -> dict[str, int]:
    """Folds by site, for a run that has speaker folds and enough sites to leave out as well."""
    if len(set(map(site_of, study)) - {""}) < FEWEST_SITES:
        return {}
    try:
        return site_folds(study, MOST_FOLDS)
    except UserError as error:
        lines.append(f"Sites are not left out in turn. The corpus: {error}")
        return {}


def _folds(
    config: Config, utterances: list[Utterance], targets: Targets, splits: list[str]
) -> dict[str, int]:
    scores = speaker_scores(utterances, targets)
    speakers = sorted({u.speaker for u in utterances})
    if config.folds == "site":
        if any(splits):
            raise UserError("has a fixed split. Remove the split column, or --folds site.")
        return site_folds(utterances)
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


def describe(utterances: list[Utterance], targets: Targets) -> str:
    folds = {u.fold for u in utterances}
    parts = [
        count(len(utterances), "simulated utterance" if utterances[0].simulated else "utterance"),
        count(len({u.speaker for u in utterances}), "speaker"),
        f"{sum(u.duration for u in utterances) / 60:.1f} minutes",
        "a fixed split" if NEVER_TESTED in folds else count(len(folds), "fold"),
    ]
    remarks = {
        "without a rating": sum(u.id not in targets for u in utterances),
        "without text": sum(not u.text for u in utterances),
        "narrow-band": sum(u.quality.narrow_band for u in utterances),
    }
    return ", ".join(parts + [f"{number} {what}" for what, number in remarks.items() if number])
