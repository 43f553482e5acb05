"""Reading a user's folder of lhotse manifests."""

from collections.abc import Iterator
from pathlib import Path

from earmark.corpus.kaldi_import import audio_bases
from earmark.corpus.manifests import Manifest, read_jsonl, supervision_cells
from earmark.corpus.rows import Listing, Row, find_file
from earmark.errors import Problems, UserError


def find_manifests(directory: Path, kind: str) -> list[Path]:
    endings = (".jsonl", ".jsonl.gz", ".json", ".json.gz")
    return sorted(path for path in directory.glob(f"*{kind}*") if path.name.endswith(endings))


def read_lhotse(directory: Path, problems: Problems) -> Listing:
    files = find_manifests(directory, "supervisions")
    recordings: dict[str | None, Manifest] = {}
    for path in (recording_files := find_manifests(directory, "recordings")):
        recordings |= {entry.get("id"): entry for _, entry in read_jsonl(path)}
    files = files or find_manifests(directory, "cuts")

    rows = []
    for path in files:
        for place, entry in read_jsonl(path):
            try:
                for supervision, recording, offset in _supervisions(entry, recordings):
                    rows.append(_row(place, supervision, recording, offset, directory))
            except UserError as error:
                problems.add(place, error)
            except (KeyError, TypeError, IndexError, ValueError) as error:
                problems.add(place, f"not a lhotse supervision or cut ({error!r}). Write it again.")
    return Listing(rows, files + recording_files)


def _supervisions(
    entry: Manifest, recordings: dict[str | None, Manifest]
) -> Iterator[tuple[Manifest, Manifest, float]]:
    if "recording_id" in entry:
        if entry["recording_id"] not in recordings:
            raise UserError(f"no recordings manifest has {entry['recording_id']}. Add it.")
        yield entry, recordings[entry["recording_id"]], 0.0
    elif "recording" not in entry or not entry["supervisions"]:
        raise UserError(
            "this cut lacks a recording or a supervision. Import plain, supervised cuts."
        )
    else:
        for supervision in entry["supervisions"]:
            custom = (entry.get("custom") or {}) | (supervision.get("custom") or {})
            yield supervision | {"custom": custom}, entry["recording"], entry["start"]


def _row(
    place: str, supervision: Manifest, recording: Manifest, offset: float, directory: Path
) -> Row:
    if any(transform["name"] != "Resample" for transform in recording.get("transforms") or []):
        raise UserError(f"{recording['id']} is an augmented copy. Import the originals only.")
    channels = supervision.get("channel", 0)
    channels = channels if isinstance(channels, list) else [channels]
    source = {c: each for each in recording["sources"] for c in each["channels"]}[channels[0]]
    if source["type"] != "file":
        raise UserError(
            f"{recording['id']} comes from a {source['type']}, not a file."
            " Save the audio to files, or import a Kaldi directory, whose wav.scp may hold pipes."
        )
    start = offset + supervision["start"]
    cells = supervision_cells(supervision) | {
        "utt": str(supervision["id"]),
        "start": f"{start:.7f}",
        "end": f"{start + supervision['duration']:.7f}",
    }
    if len(channels) == 1 < len(source["channels"]):
        cells["channel"] = str(source["channels"].index(channels[0]))
    return Row(place, find_file(source["source"], audio_bases(directory)), cells, recording["id"])
