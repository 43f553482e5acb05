"""Checking, cutting and joining Kaldi data directories, with their manifests and ratings."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from earmark.corpus import manifests
from earmark.corpus.audio import Pipe
from earmark.corpus.datadir import SPLIT
from earmark.corpus.entries import parse_number
from earmark.corpus.kaldi_import import audio_source
from earmark.corpus.reimport import owner, owners, read_table_of_ratings, stored_split
from earmark.corpus.tables import invert, read_user_table, write_table
from earmark.errors import Problems, UserError
from earmark.jobs.seeds import derive_seed
from earmark.ratings.table import RATINGS, Rating, Ratings
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp
from earmark.wording import count

_TABLE = re.compile(r"(utt|spk|reco)2\w+|text|segments|(wav|feats|vad|cmvn)\.scp")
_MANIFESTS = (manifests.RECORDINGS, manifests.SUPERVISIONS, manifests.CUTS)
# To drop one of these, because another directory lacks it, would change a study's results.
_MAY_HAVE_GAPS = re.compile(r"(utt|spk)2((score|heard)\w*|split|group|visit|site|simulated)")
_RESERVED_WORDS = {"<s>", "</s>", "#0"}

Tables = dict[str, dict[str, str]]
Placed = dict[str, dict[str, tuple[str, str]]]  # each value with its file and line


def validate(directory: Path, waivers: Collection[str] = ()) -> str:
    """`waivers` are Kaldi's options, such as no-text. A table that is there is always checked."""
    problems = Problems()
    placed = _read(directory, problems)
    tables = _values(placed)
    # Kaldi always asks for features, which our directories keep apart from their audio.
    needed = {"text": "no-text", "wav.scp": "no-wav"}
    needed |= {"feats.scp": "no-feats"} if tables.keys() & {"cmvn.scp", "utt2num_frames"} else {}
    for name, waiver in needed.items():
        if name not in tables and waiver not in waivers:
            problems.add(directory, f"has no {name}. If that is by design, give --{waiver}.")
    if not tables["utt2spk"]:
        problems.add(directory / "utt2spk", "is empty. Add a line for each utterance.")
    for name, table in placed.items():
        for before, key in pairwise(table):
            if key < before:
                problems.add(table[key][1], f"{key} is out of order. Sort with `LC_ALL=C sort`.")
                break
        expected = _keys(name, tables, tables["utt2spk"])
        for key in sorted(table.keys() - expected):
            problems.add(table[key][1], f"{key} is not in utt2spk. Remove this line.")
        if (missing := expected - table.keys()) and not _MAY_HAVE_GAPS.fullmatch(name):
            lacking = count(len(missing), "line")
            problems.add(
                directory / name, f"lacks {lacking}, such as one for {min(missing)}. Add them."
            )
        for key, (value, place) in table.items():
            if fault := _fault(directory, name, key, value, waivers):
                problems.add(place, fault)

    spk2utt = {key: " ".join(ids.split()) for key, ids in tables.get("spk2utt", {}).items()}
    if spk2utt != invert(tables["utt2spk"]):
        problems.add(directory / "spk2utt", "is not the inverse of utt2spk. Write it again.")
    for (before, _), (speaker, place) in pairwise(placed["utt2spk"].values()):
        if speaker < before and "no-spk-sort" not in waivers:
            problems.add(
                place,
                "speakers are out of order. Start each id with its speaker and -, or give"
                " --no-spk-sort.",
            )
            break
    problems.raise_if_any()
    return f"{directory} is valid: {_describe(tables['utt2spk'])}"


def _fault(directory: Path, name: str, key: str, value: str, waivers: Collection[str]) -> str:
    if re.search(r"2(score\w*|dur|warp|fold|num_frames)$", name) and parse_number(value) is None:
        return f'"{value}" is not a number. Correct it.'
    if name == "utt2spk" and len(value.split()) != 1:
        return "expected `utt speaker`, with no space in either."
    if name == "segments":
        start, end = (parse_number(time) for time in [*value.split(), "", "", ""][1:3])
        if start is None or end is None or start < 0 or (end <= start and end != -1):
            return "expected `utt recording start end`, with the end after the start."
    if name == "text" and (reserved := _RESERVED_WORDS & set(value.split())):
        return f"Kaldi reserves the word {min(reserved)}. Remove it."
    if name == "text" and "non-print" not in waivers:
        controls = (letter for letter in value if unicodedata.category(letter) == "Cc")
        if control := next((letter for letter in controls if letter != "\t"), None):
            return f"has the control character {control!r}. Remove it, or give --non-print."
    if name == "wav.scp" and "no-wav" not in waivers and not value.endswith("|"):
        audio = audio_source(directory, key, value, [])
        if not (isinstance(audio, Path) and audio.is_file()):
            return f"{value} does not exist. Correct the path."
    return ""


def subset(
    source: Path, out: Path, rule: str | None, number: int | None, listed: Path | None
) -> str:
    problems = Problems()
    tables = _values(_carried(source, out, problems))
    speakers = tables["utt2spk"]
    if listed:
        key_of = speakers if rule == "spk-list" else {id: id for id in speakers}
        wanted, known = read_user_table(listed, problems), set(key_of.values())
        for key, (_, place) in wanted.items():
            if key not in known:
                problems.add(place, f"{key} is not in {source}. Correct or remove this line.")
        kept = [id for id in speakers if key_of[id] in wanted]
    elif number is None or not 0 < number <= len(speakers):
        raise UserError(f"Give a list, or a number of utterances from 1 to {len(speakers)}.")
    else:
        kept = _choose(tables, rule, number)
    problems.raise_if_any()
    return _write(out, [source], tables, kept, listed)


def combine(sources: list[Path], out: Path, extra_tables: Collection[str] = ()) -> str:
    problems = Problems()
    parts = [_carried(source, out, problems, extra_tables) for source in sources]
    anywhere = set().union(*parts)
    for part in parts:  # as in Kaldi, these two are made up where they are missing
        ids, ends = part["utt2spk"], _values(part).get("utt2dur", {})
        if "segments" in anywhere and "segments" not in part:
            part["segments"] = {id: (f"{id} 0 {ends.get(id, -1)}", ids[id][1]) for id in ids}
        if "utt2uniq" in anywhere and "utt2uniq" not in part:
            part["utt2uniq"] = {id: (id, ids[id][1]) for id in ids}
    everywhere = set.intersection(*map(set, parts))
    combined: Placed = {}
    for name in sorted(anywhere - {"spk2utt"}):
        if name == "text" and name not in everywhere:  # an empty prompt stands for none
            for part in parts:
                part.setdefault(name, {id: ("", at) for id, (_, at) in part["utt2spk"].items()})
        elif name not in everywhere and not _MAY_HAVE_GAPS.fullmatch(name):
            print(f"{name} is left out, since only some of the directories have it.")
            continue
        table = combined[name] = {}
        for key, (value, place) in (item for part in parts for item in part.get(name, {}).items()):
            if key in table and (name == "utt2spk" or table[key][0] != value):
                if name == "spk2fold":  # two studies dealt their own, and stage 0 deals again
                    continue
                problems.add(place, f"{key} is also at {table[key][1]}. Rename or remove one.")
            table[key] = value, place
    problems.raise_if_any()
    return _write(out, sources, _values(combined), combined["utt2spk"])


def _choose(tables: Tables, rule: str | None, number: int) -> list[str]:
    def evenly(ids: list[str]) -> list[str]:
        size = min(number, len(ids))
        return [ids[i * len(ids) // size] for i in range(size)]

    ids, groups = sorted(tables["utt2spk"]), invert(tables["utt2spk"])
    if rule == "per-spk":
        return [id for group in groups.values() for id in evenly(group.split())]
    if rule == "speakers":
        kept: list[str] = []
        for speaker in sorted(groups, key=derive_seed):
            kept += groups[speaker].split() if len(kept) < number else []
        return kept
    if rule == "shortest":
        if "utt2dur" not in tables:
            raise UserError("--shortest needs utt2dur. Run steps/prepare.sh first.")
        return sorted(ids, key=lambda id: float(tables["utt2dur"][id]))[:number]
    return ids[:number] if rule == "first" else ids[-number:] if rule == "last" else evenly(ids)


def _read(directory: Path, problems: Problems, extra_tables: Collection[str] = ()) -> Placed:
    if not (directory / "utt2spk").is_file():
        raise UserError(f"{directory} has no utt2spk, so it is not a data directory.")
    return {
        path.name: read_user_table(path, problems)
        for path in sorted(directory.iterdir())
        if (_TABLE.fullmatch(path.name) or path.name in extra_tables) and path.is_file()
    }


def _carried(
    source: Path, out: Path, problems: Problems, extra_tables: Collection[str] = ()
) -> Placed:
    """The tables of `source`, as they must be to mean the same in `out`."""
    tables = _read(source, problems, extra_tables)
    if split := stored_split(source, problems):
        tables[SPLIT] = {key: (side, tables["spk2fold"][key][1]) for key, side in split.items()}
    for key, (value, place) in tables.get("wav.scp", {}).items():
        tables["wav.scp"][key] = _same_audio(source, out, key, value), place
    return tables


def _same_audio(source: Path, out: Path, key: str, value: str) -> str:
    """A line of wav.scp is kept, unless its relative paths would lead elsewhere from `out`."""
    if not value.endswith("|") and Path(value).is_absolute():
        return str(audio_source(source, key, value, []))
    here: list[Path] = []
    there: list[Path] = []
    audio, moved = audio_source(source, key, value, here), audio_source(out, key, value, there)
    if isinstance(audio, Path) and isinstance(moved, Path) and audio.is_file():
        return value if audio.resolve() == moved.resolve() else str(audio.absolute())
    if isinstance(audio, Pipe) and {*map(Path.resolve, here)} != {*map(Path.resolve, there)}:
        return f"cd {shlex.quote(str(audio.directory.absolute()))} && {value}"
    return value


def _values(placed: Placed) -> Tables:
    return {name: {key: value for key, (value, _) in t.items()} for name, t in placed.items()}


def _keys(name: str, tables: Tables, utterances: Iterable[str]) -> set[str]:
    """The keys that table `name` should have, for these utterances."""
    if name.startswith("spk2") or name == "cmvn.scp":
        return {tables["utt2spk"][id] for id in utterances}
    if "segments" in tables and (name == "wav.scp" or name.startswith("reco2")):
        return {"".join(tables["segments"].get(id, "").split()[:1]) for id in utterances}
    return set(utterances)


def _write(
    out: Path,
    sources: list[Path],
    tables: Tables,
    utterances: Iterable[str],
    listed: Path | None = None,
) -> str:
    if any(out.resolve() == source.resolve() for source in sources):
        raise UserError(f"{out} is also a source. Write to a new directory.")
    if not (kept := {id: tables["utt2spk"][id] for id in utterances}):
        raise UserError("That would leave no utterances.")
    output = Output(out)
    if output.stamp_path.exists() and Stamp.read(output.stamp_path).settings:
        raise UserError(f"{out} is a stage's output. Write to a new directory.")
    problems = Problems()
    items = dict(_manifests(sources, tables, kept, problems))
    ratings = _ratings(sources, kept, problems)
    problems.raise_if_any()

    inputs = Stamp(0, {})  # by which `begin` sees whether one would be replaced
    names = [*tables, *_MANIFESTS, RATINGS]
    inputs.add_sources([listed, *filter(Path.is_file, (s / n for s in sources for n in names))])
    draft = output.begin(inputs)
    for name, table in (tables | {"spk2utt": invert(kept)}).items():
        keys = _keys(name, tables, kept)
        write_table(draft / name, {key: value for key, value in table.items() if key in keys})
    for name, entries in items.items():
        manifests.write_manifest(draft / name, entries)
    if ratings is not None:
        Ratings(ratings).write(draft / RATINGS)
    stamp = Stamp(0, {}, notes={"utterances": len(kept)})
    stamp.add_sources([draft])  # it has no settings, so only its own content can name it
    output.commit(stamp)
    return f"{out}: {_describe(kept)}"


def _manifests(
    sources: list[Path], tables: Tables, kept: dict[str, str], problems: Problems
) -> Iterator[tuple[str, list[Any]]]:
    for name in _MANIFESTS:
        if not (paths := [source / name for source in sources if (source / name).is_file()]):
            continue
        if len(paths) < len(sources):  # they may hold all that is known of groups and raters
            print(f"{name} covers only some of the directories, since the others have none.")
        keys = _keys("wav.scp" if name == manifests.RECORDINGS else "text", tables, kept)
        found = {}
        for _, item in (each for path in paths for each in manifests.read_manifest(path, problems)):
            if name == manifests.CUTS and item.id not in keys:
                item = item.filter_supervisions(lambda supervision: supervision.id in kept)
            if item.id in keys or (name == manifests.CUTS and item.supervisions):
                found[item.id] = item
            for source in item.sources if name == manifests.RECORDINGS else []:
                audio = tables.get("wav.scp", {}).get(item.id, "")
                if all(path.endswith(f"/wav/{item.id}.wav") for path in (audio, source.source)):
                    source.source = audio  # of a prepared corpus, which may have been moved
        yield name, [found[id] for id in sorted(found)]


def _ratings(sources: list[Path], kept: dict[str, str], problems: Problems) -> list[Rating] | None:
    """Those of the kept utterances and of their sittings. Two parts may share a sitting."""
    rated = [
        s for s in sources if all((s / n).is_file() for n in (RATINGS, manifests.SUPERVISIONS))
    ]
    found: dict[tuple[tuple[str, str], str], list[Rating]] = {}
    for source in rated:
        entries = (entry for _, entry in manifests.read_jsonl(source / manifests.SUPERVISIONS))
        wanted = {key for e in entries if e["id"] in kept for key in owners(e["id"], e)}
        own: dict[tuple[tuple[str, str], str], list[Rating]] = {}
        for rating in read_table_of_ratings(source):
            if owner(rating) in wanted:
                own.setdefault((owner(rating), rating.scale), []).append(rating)
        for key, ratings in own.items():
            if sorted(found.setdefault(key, ratings)) != sorted(ratings):
                problems.add(
                    source / RATINGS,
                    f"{ratings[0].id} has other ratings in an earlier directory. Make them agree.",
                )
    return [rating for ratings in found.values() for rating in ratings] if rated else None


def _describe(utt2spk: dict[str, str]) -> str:
    return f"{count(len(utt2spk), 'utterance')}, {count(len(set(utt2spk.values())), 'speaker')}"
