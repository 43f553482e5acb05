"""Kaldi tables: a key, white space, and the rest of the line."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from earmark.errors import Problems
from earmark.store.atomic import write_text
from earmark.store.text import read_text


def read_table(path: Path) -> dict[str, str]:
    """A table that we wrote."""
    lines = path.read_text(encoding="utf-8").split("\n")
    return {key: value for key, _, value in (line.partition(" ") for line in lines) if key}


def read_user_table(path: Path, problems: Problems) -> dict[str, tuple[str, str]]:
    """Each key's value, and its file and line."""
    table: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        key, *value = line.strip().split(maxsplit=1)
        if key in table:
            problems.add(f"{path}:{number}", f"{key} is already at {table[key][1]}. Remove one.")
        else:
            table[key] = "".join(value), f"{path}:{number}"
    return table


def write_table(path: Path, table: Mapping[str, object]) -> None:
    # Code points sort as UTF-8 bytes do under LC_ALL=C.
    write_text(path, "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table)))


def invert(utt2spk: Mapping[str, str]) -> dict[str, str]:
    utterances = defaultdict(list)
    for utterance in sorted(utt2spk):
        utterances[utt2spk[utterance]].append(utterance)
    return {speaker: " ".join(ids) for speaker, ids in utterances.items()}


def write_speakers(directory: Path, utt2spk: Mapping[str, str]) -> None:
    write_table(directory / "utt2spk", utt2spk)
    write_table(directory / "spk2utt", invert(utt2spk))
