"""lhotse manifests, in lhotse's classes.

Importing lhotse imports torch, which takes seconds. So only the functions that need it do so, and
what every job calls, `read_jsonl` and `utterance_from`, takes the same files as plain JSON.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark.corpus.entries import phones_cell
from earmark.corpus.rows import column_name, tidy
from earmark.corpus.utterance import RATE, Quality, Utterance
from earmark.errors import Problems, UserError
from earmark.store.atomic import replacing

if TYPE_CHECKING:
    from lhotse import Recording, SupervisionSegment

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
    except (ValueError, TypeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path}:{number + 1}: not a manifest ({error}). Write it again.") from None


def read_manifest(path: Path, problems: Problems) -> Iterator[tuple[str, Any]]:
    """Each recording, supervision or cut, with its file and line.

    lhotse's own loader names no line, and runs a file name that starts with `pipe:`.
    """
    from lhotse import Recording, SupervisionSegment
    from lhotse.cut.set import deserialize_cut

    for place, entry in read_jsonl(path):
        try:
            # Transforms stay as data, since lhotse refuses to build one that it does not know.
            transforms = entry.get("recording", entry).pop("transforms", None)
            if "type" in entry:
                item = deserialize_cut(entry)
            else:
                item = (Recording if "sources" in entry else SupervisionSegment).from_dict(entry)
            if transforms:
                getattr(item, "recording", item).transforms = transforms
            float(item.duration + getattr(item, "start", 0))
        except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
            problems.add(
                place, f"not a lhotse recording, supervision or cut ({error}). Write it again."
            )
        else:
            yield place, item


def write_manifest(path: Path, items: Iterable[Any]) -> None:
    """What lhotse's `to_file` writes, but atomically, and with the same bytes every time."""
    from lhotse import AudioSource, MonoCut, Recording, SupervisionSegment

    def fields(item: Any) -> Manifest:
        # `to_dict` copies every value deeply, which would take most of stage 2's time.
        if type(item) not in (AudioSource, MonoCut, Recording, SupervisionSegment):
            return item.to_dict()
        given = {name: value for name, value in vars(item).items() if value is not None}
        return given | {"type": "MonoCut"} if type(item) is MonoCut else given

    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=fields).encode
    with (
        replacing(path) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", 1, raw, mtime=0) as file,  # no name or time in the header
    ):
        for item in items:
            file.write(encode(item).encode() + b"\n")


def recording_of(id: str, audio: Path, num_samples: int) -> "Recording":
    from lhotse import AudioSource, Recording

    sources = [AudioSource("file", [0], str(audio))]
    return Recording(id, sources, RATE, num_samples, num_samples / RATE, channel_ids=[0])


def supervision_of(
    id: str, utterance: Utterance, num_samples: int, custom: Manifest
) -> "SupervisionSegment":
    from lhotse import SupervisionSegment

    text, speaker, duration = utterance.text, utterance.speaker, num_samples / RATE
    return SupervisionSegment(id, id, 0.0, duration, text=text, speaker=speaker, custom=custom)


def stored_fields(utterance: Utterance) -> Manifest:
    """What `utterance_from` needs, and a supervision has no field for."""
    held_elsewhere = ("id", "speaker", "text", "audio", "fold")
    return {name: value for name, value in asdict(utterance).items() if name not in held_elsewhere}


def utterance_from(supervision: Manifest, audio: Path, fold: int) -> Utterance:
    stored = supervision["custom"]["earmark"]  # in format 1, with the ratings
    fields: Manifest = {
        key: stored[key] for key in stored.keys() & Utterance.__dataclass_fields__.keys()
    }
    fields["quality"] = Quality(**fields["quality"])
    fields["phones"] = tuple(map(tuple, fields.get("phones", ())))
    return Utterance(
        id=supervision["id"],
        speaker=supervision["speaker"],
        text=supervision["text"],
        audio=audio,
        fold=fold,
        **fields,
    )


def supervision_cells(supervision: Manifest) -> dict[str, str]:
    """A supervision's fields, under the names of a sheet's columns."""
    custom = dict(supervision.get("custom") or {})
    fields = {key: supervision.get(key) for key in ("speaker", "text", "gender")}
    if ours := custom.pop("earmark", None):  # reimport.py restores the ratings and the split
        custom = {k: v for k, v in custom.items() if k not in ("score", "split")} | ours["metadata"]
        custom |= {key: ours[key] or None for key in ("group", "visit", "simulated")}
        custom["phones"] = phones_cell(ours.get("phones", ())) or custom.get("phones")
    if isinstance(custom.get("score"), list):
        custom |= {f"score_{i}": value for i, value in enumerate(custom.pop("score"), start=1)}
    return {
        column_name(key): tidy(str(value))
        for key, value in (custom | {k: v for k, v in fields.items() if v is not None}).items()
        if isinstance(value, str | int | float)
    }
