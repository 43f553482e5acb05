"""Reading a user's Kaldi data directory."""

import os
import re
from pathlib import Path

from earmark.corpus.audio import Pipe
from earmark.corpus.manifests import SUPERVISIONS, read_jsonl, supervision_cells
from earmark.corpus.rows import Listing, Row, column_name, find_file, tidy
from earmark.corpus.tables import read_user_table
from earmark.errors import Problems, UserError

_BOOKKEEPING = {"spk", "utt", "dur", "num_frames", "num_samples", "fold", "warp", "uniq"}


def read_kaldi(directory: Path, problems: Problems) -> Listing:
    if not (directory / "utt2spk").is_file():
        raise UserError(f"{directory}: has no utt2spk. Write one: folds are made of speakers.")
    files: list[Path] = []

    def table(name: str) -> dict[str, tuple[str, str]]:
        if not (directory / name).is_file():
            return {}
        files.append(directory / name)
        return read_user_table(directory / name, problems)

    bases = audio_bases(directory)
    recordings, speakers, segments = table("wav.scp"), table("utt2spk"), table("segments")
    rows = {}
    for utt, (value, place) in (segments or recordings).items():
        cells, recording = {"utt": utt}, utt
        if segments:
            recording, *times = value.split() or [""]
            if len(times) not in (2, 3) or recording not in recordings:
                problems.add(place, "expected `utt recording start end`, with wav.scp's recording.")
                continue
            cells |= dict(zip(("start", "end", "channel"), times, strict=False))
            cells["end"] = "" if re.fullmatch(r"-1(\.0*)?", cells["end"]) else cells["end"]
        if utt not in speakers:
            problems.add(place, f"{utt} has no speaker. Add it to utt2spk.")
            continue
        cells["speaker"] = speakers[utt][0]
        source = _source(recordings[recording][0], bases, files)
        places = {"speaker": speakers[utt][1], "audio": recordings[recording][1]}
        rows[utt] = Row(place, source, cells, recording, places)
    for utt, (_, place) in speakers.items():
        if utt not in (segments or recordings):
            problems.add(place, f"{utt} has no audio. Add it to wav.scp, or remove this line.")
    for utt, (original, place) in table("utt2uniq").items():
        if original != utt:
            problems.add(place, f"{utt} is a copy of {original}. Import the originals only.")
            break

    by_key: dict[str, dict[str, list[Row]]] = {"utt": {utt: [row] for utt, row in rows.items()}}
    for row in rows.values():
        by_key.setdefault("spk", {}).setdefault(row.get("speaker"), []).append(row)
    # Speaker tables first, so that an utterance's own value wins.
    for name in [*sorted(p.name for p in directory.glob("[su][pt][kt]2*")), "text"]:
        level, column = ("utt", name) if name == "text" else (name[:3], column_name(name[4:]))
        if column in _BOOKKEEPING or not re.fullmatch(r"\w+", column):
            continue
        for key, (value, place) in table(name).items():
            if key not in by_key.get(level, {}):
                if key not in speakers and key not in (segments or recordings):
                    problems.add(place, f"{key} is not in utt2spk. Correct or remove this line.")
                continue
            for row in by_key[level][key]:
                row.cells[column], row.places[column] = tidy(value), place

    _add_manifest_fields(directory / SUPERVISIONS, rows, files)
    return Listing(list(rows.values()), files)


def audio_bases(directory: Path) -> list[Path]:
    """Where relative audio paths may count from. In Kaldi that is the recipe: data/train/../.."""
    directory = directory.absolute()
    return [*[directory, *directory.parents][:3], Path(os.environ.get("EARMARK_CALLER", "."))]


def _source(value: str, bases: list[Path], files: list[Path]) -> Path | Pipe | None:
    if not value.endswith("|"):
        return find_file(value, bases) if value else None
    command = value[:-1].strip()
    words = ["".join(word) for word in re.findall(r"""'([^']*)'|"([^"]*)"|([^\s|<]+)""", command)]
    base = max(bases, key=lambda base: sum(os.path.isfile(base / word) for word in words))
    files += [base / word for word in words if os.path.isfile(base / word)]
    return Pipe(command, base)


def _add_manifest_fields(path: Path, rows: dict[str, Row], files: list[Path]) -> None:
    """Our own directories keep groups, visits and metadata in their supervisions."""
    if path.is_file():
        files.append(path)
        for _, supervision in read_jsonl(path):
            if row := rows.get(supervision.get("id", "")):
                cells = supervision_cells(supervision)
                row.cells = {
                    k: v for k, v in cells.items() if not k.startswith("score")
                } | row.cells
