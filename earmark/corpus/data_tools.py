"""Checking, cutting and joining Kaldi data directories, with their lhotse manifests."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from earmark.corpus import manifests
from earmark.corpus.entries import parse_number
from earmark.corpus.tables import invert, read_user_table, write_table
from earmark.errors import Problems, UserError
from earmark.jobs.seeds import derive_seed
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp
from earmark.wording import count

_TABLE = re.compile(r"(utt|spk|reco)2\w+|text|segments|(wav|feats|vad|cmvn)\.scp")
_MANIFESTS = (manifests.RECORDINGS, manifests.SUPERVISIONS, manifests.CUTS)
_MAY_HAVE_GAPS = ("utt2score", "spk2score")

Tables = dict[str, dict[str, str]]


def validate(directory: Path) -> str:
    problems = Problems()
    placed = _read(directory, problems)
    tables = _values(placed)
    for name, table in placed.items():
        for before, key in pairwise(table):
            if key < before:
                problems.add(table[key][1], f"{key} is out of order. Sort with `LC_ALL=C sort`.")
                break
        expected = _keys(name, tables, tables["utt2spk"])
        for key in sorted(table.keys() - expected):
            problems.add(table[key][1], f"{key} is not in utt2spk. Remove this line.")
        if (missing := expected - table.keys()) and name not in _MAY_HAVE_GAPS:
            lacking = count(len(missing), "line")
            problems.add(
                directory / name, f"lacks {lacking}, such as one for {min(missing)}. Add them."
            )
        if name.endswith(("2score", "2dur", "2warp", "2fold", "2num_frames")):
            for value, place in table.values():
                if parse_number(value) is None:
                    problems.add(place, f'"{value}" is not a number. Correct it.')

    if tables.get("spk2utt") != invert(tables["utt2spk"]):
        problems.add(directory / "spk2utt", "is not the inverse of utt2spk. Write it again.")
    for (before, _), (speaker, place) in pairwise(placed["utt2spk"].values()):
        if speaker < before:
            problems.add(place, "speakers are out of order. Start each id with its speaker and -.")
            break
    for value, place in placed.get("wav.scp", {}).values():
        if not value.endswith("|") and not Path(value).is_file():
            problems.add(place, f"{value} does not exist. Correct the path.")
    problems.raise_if_any()
    return f"{directory} is valid: {_describe(tables['utt2spk'])}"


def subset(
    source: Path, out: Path, rule: str | None, number: int | None, listed: Path | None
) -> str:
    problems = Problems()
    tables = _values(_read(source, problems))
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
    return _write(out, [source], tables, kept)


def combine(sources: list[Path], out: Path) -> str:
    problems = Problems()
    parts = [_read(source, problems) for source in sources]
    if len({"segments" in part for part in parts}) > 1:
        raise UserError("Only some of these have segments. Run steps/prepare.sh on each first.")
    everywhere = set.intersection(*map(set, parts))
    combined: dict[str, dict[str, tuple[str, str]]] = {}
    for name in sorted(set().union(*parts) - {"spk2utt"}):
        if name not in everywhere and name not in _MAY_HAVE_GAPS:
            print(f"{name} is left out, since only some of the directories have it.")
            continue
        table = combined[name] = {}
        for key, (value, place) in (item for part in parts for item in part.get(name, {}).items()):
            if key in table and (name == "utt2spk" or table[key][0] != value):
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


def _read(directory: Path, problems: Problems) -> dict[str, dict[str, tuple[str, str]]]:
    if not (directory / "utt2spk").is_file():
        raise UserError(f"{directory} has no utt2spk, so it is not a data directory.")
    names = sorted(path.name for path in directory.iterdir() if _TABLE.fullmatch(path.name))
    return {name: read_user_table(directory / name, problems) for name in names}


def _values(placed: dict[str, dict[str, tuple[str, str]]]) -> Tables:
    return {name: {key: value for key, (value, _) in t.items()} for name, t in placed.items()}


def _keys(name: str, tables: Tables, utterances: Iterable[str]) -> set[str]:
    """The keys that table `name` should have, for these utterances."""
    if name.startswith("spk2") or name == "cmvn.scp":
        return {tables["utt2spk"][id] for id in utterances}
    if "segments" in tables and (name == "wav.scp" or name.startswith("reco2")):
        return {"".join(tables["segments"].get(id, "").split()[:1]) for id in utterances}
    return set(utterances)


def _write(out: Path, sources: list[Path], tables: Tables, utterances: Iterable[str]) -> str:
    if any(out.resolve() == source.resolve() for source in sources):
        raise UserError(f"{out} is also a source. Write to a new directory.")
    if not (kept := {id: tables["utt2spk"][id] for id in utterances}):
        raise UserError("That would leave no utterances.")
    output = Output(out)
    if output.stamp_path.exists() and Stamp.read(output.stamp_path).settings:
        raise UserError(f"{out} is a stage's output. Write to a new directory.")
    stamp = Stamp(0, {}, notes={"utterances": len(kept)})
    draft = output.begin(stamp)
    for name, table in (tables | {"spk2utt": invert(kept)}).items():
        keys = _keys(name, tables, kept)
        write_table(draft / name, {key: value for key, value in table.items() if key in keys})
    for name in _MANIFESTS:
        if all((source / name).is_file() for source in sources):
            keys = _keys("wav.scp" if name == manifests.RECORDINGS else "text", tables, kept)
            entries = {e["id"]: e for s in sources for _, e in manifests.read_jsonl(s / name)}
            manifests.write_jsonl(
                draft / name, (entries[id] for id in sorted(keys & entries.keys()))
            )
    stamp.add_sources([draft])  # it has no settings, so only its own content can name it
    output.commit(stamp)
    return f"{out}: {_describe(kept)}"


def _describe(utt2spk: dict[str, str]) -> str:
    return f"{count(len(utt2spk), 'utterance')}, {count(len(set(utt2spk.values())), 'speaker')}"
