"""lhotse manifests, as plain JSON: importing lhotse costs each job seconds of importing torch."""

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from earmark.corpus.rows import column_name, tidy
from earmark.corpus.utterance import RATE, Quality, Utterance
from earmark.errors import UserError
from earmark.store.atomic import replacing

RECORDINGS = "recordings.jsonl.gz"
SUPERVISIONS = "supervisions.jsonl.gz"
CUTS = "cuts.jsonl.gz"

Manifest = dict[str, Any]


def read_jsonl(path: Path) -> Iterator[tuple[str, Manifest]]:
    """Each entry, with its file and line."""
    number = 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            entries = map(json.loads, filter(bytes.strip, file))
            for number, entry in enumerate(
                entries if ".jsonl" in path.name else json.load(file), 1
            ):
                yield f"{path}:{number}", dict(entry)
    except (ValueError, TypeError, EOFError, gzip.BadGzipFile) as error:
        raise UserError(f"{path}:{number + 1}: not a manifest ({error}). Write it again.") from None


def write_jsonl(path: Path, entries: Iterable[Manifest]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    # No name or time in the header, so that the same entries give the same bytes.
    with (
        replacing(path) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", 1, raw, mtime=0) as file,
    ):
        for entry in entries:
            file.write(encode(entry).encode() + b"\n")


def recording_manifest(id: str, audio: Path, num_samples: int) -> Manifest:
    return {
        "id": id,
        "sources": [{"type": "file", "channels": [0], "source": str(audio)}],
        "sampling_rate": RATE,
        "num_samples": num_samples,
        "duration": num_samples / RATE,
        "channel_ids": [0],
    }


def supervision_manifest(
    id: str, utterance: Utterance, num_samples: int, score: float | None
) -> Manifest:
    return {
        "id": id,
        "recording_id": id,
        "start": 0.0,
        "duration": num_samples / RATE,
        "channel": 0,
        "text": utterance.text,
        "speaker": utterance.speaker,
        "custom": {} if score is None else {"score": score},
    }


def full_supervision(utterance: Utterance, score: float | None) -> Manifest:
    """With all that `utterance_from` needs."""
    manifest = supervision_manifest(utterance.id, utterance, utterance.num_samples, score)
    fields = asdict(utterance)
    for held_elsewhere in ("id", "speaker", "text", "audio", "fold"):
        del fields[held_elsewhere]
    manifest["custom"]["earmark"] = fields
    return manifest


def utterance_from(supervision: Manifest, audio: Path, fold: int) -> Utterance:
    stored = supervision["custom"]["earmark"]  # in format 1, with the ratings
    fields = {key: stored[key] for key in stored.keys() & Utterance.__dataclass_fields__.keys()}
    return Utterance(
        id=supervision["id"],
        speaker=supervision["speaker"],
        text=supervision["text"],
        audio=audio,
        fold=fold,
        **fields | {"quality": Quality(**fields["quality"])},
    )


def supervision_cells(supervision: Manifest) -> dict[str, str]:
    """A supervision's fields, under the names of a sheet's columns."""
    custom = dict(supervision.get("custom") or {})
    fields = {key: supervision.get(key) for key in ("speaker", "text", "gender")}
    if ours := custom.pop("earmark", None):
        custom = ours["metadata"] | {f"score_{k}": v for k, v in ours.get("ratings", {}).items()}
        custom |= {key: ours[key] or None for key in ("group", "visit", "simulated")}
    if isinstance(custom.get("score"), list):
        custom |= {f"score_{i}": value for i, value in enumerate(custom.pop("score"), start=1)}
    return {
        column_name(key): tidy(str(value))
        for key, value in (custom | {k: v for k, v in fields.items() if v is not None}).items()
        if isinstance(value, str | int | float)
    }
