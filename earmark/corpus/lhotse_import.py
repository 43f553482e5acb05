"""Reading a user's lhotse manifests and cuts. lhotse is imported only once there are some."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from earmark.corpus.audio import Audio, Samples, decode
from earmark.corpus.datadir import is_prepared
from earmark.corpus.kaldi_import import audio_bases, caller_folder, read_kaldi
from earmark.corpus.manifests import (
    RECORDINGS,
    SUPERVISIONS,
    Manifest,
    read_manifest,
    supervision_cells,
)
from earmark.corpus.reimport import restore
from earmark.corpus.rows import Listing, Row, find_file
from earmark.corpus.utterance import RATE
from earmark.errors import Problems, UserError

if TYPE_CHECKING:
    from lhotse import Recording, SupervisionSegment
    from lhotse.cut import Cut

MANIFEST_ENDINGS = (".jsonl", ".jsonl.gz", ".json", ".json.gz")
_SLACK_S = 0.01  # by which a supervision may overhang its cut, and still be whole in it


def is_lhotse(given: object) -> bool:
    return any(kind.__module__.startswith("lhotse.cut") for kind in type(given).__mro__)


def has_manifests(directory: Path) -> bool:
    return bool(_find(directory, "supervisions") or _find(directory, "cuts"))


def _find(directory: Path, kind: str) -> list[Path]:
    return sorted(
        path
        for path in directory.glob(f"*{kind}*")
        if path.name.endswith(MANIFEST_ENDINGS)
        and re.match(rf"(?!\.)(.*[^a-z])?{kind}", path.name)  # not shortcuts.json
        and path.is_file()
    )


def read_lhotse(path: Path, problems: Problems, is_corpus: bool = True) -> Listing:
    """A folder of manifests, or one manifest with what it needs from beside it."""
    from lhotse import Recording, SupervisionSegment

    directory = path if path.is_dir() else path.parent
    if (
        path.name in (RECORDINGS, SUPERVISIONS)
        and is_prepared(directory)
        and (directory / "wav.scp").is_file()
    ):
        return read_kaldi(directory, problems, is_corpus)  # our own, whose tables may be edited
    files = _manifests_for(path)
    entries = [entry for file in files for entry in read_manifest(file, problems)]
    recordings = {each.id: each for _, each in entries if isinstance(each, Recording)}
    described = [(place, each) for place, each in entries if not isinstance(each, Recording)]
    cuts = []
    for place, each in described or entries:
        if isinstance(each, Recording):
            cuts.append((place, each.to_cut()))
        elif not isinstance(each, SupervisionSegment):
            cuts.append((place, each))
        elif each.recording_id in recordings:
            cuts.append((place, recordings[each.recording_id].to_cut()))
            cuts[-1][1].supervisions = [each]
        else:
            problems.add(place, f"no recordings manifest has {each.recording_id}. Add it.")
    if not entries:
        problems.add(path, "lists no recordings. Add one entry for each.")
    reader = _CutReader(audio_bases(directory), is_corpus, Listing([], files))
    return reader.read(cuts, directory, problems)


def _manifests_for(path: Path) -> list[Path]:
    if path.is_dir():
        supervisions = _find(path, "supervisions")
        return [*supervisions, *_find(path, "recordings")] if supervisions else _find(path, "cuts")
    for kind, other in (("supervisions", "recordings"), ("recordings", "supervisions")):
        if kind in path.name:
            others, stem = _find(path.parent, other), path.name.replace(kind, other).split(".json")
            namesakes = [each for each in others if each.name.split(".json")[0] == stem[0]]
            return [path, *(namesakes or (others if other == "recordings" else []))]
    return [path]


def read_cuts(cuts: Iterable["Cut"], problems: Problems, is_corpus: bool = True) -> Listing:
    reader = _CutReader([caller_folder()], is_corpus, Listing([], []))
    if not (placed := [(f"cut {cut.id}", cut) for cut in cuts]):
        raise UserError("The cut set is empty. Give at least one cut.")
    return reader.read(placed, None, problems)


@dataclass
class _CutReader:
    """Each supervision is an utterance. Outside a corpus, so is a cut that has none."""

    bases: list[Path]
    is_corpus: bool
    listing: Listing
    _joined: dict[object, Samples] = field(default_factory=dict)  # so that each is decoded once

    def read(
        self, cuts: list[tuple[str, "Cut"]], directory: Path | None, problems: Problems
    ) -> Listing:
        # A trimmed cut also keeps the supervisions that overlap it, which have cuts of their own.
        whole = {_key(s) for _, cut in cuts for s in _supervisions(cut) if _is_whole(s, cut)}
        seen: set[object] = set()
        stored: dict[str, Manifest] = {}
        for place, cut in cuts:
            try:
                self._check(cut)
                for supervision in cut.supervisions or [None]:
                    if supervision and not _is_whole(supervision, cut):
                        if _key(supervision) in whole:
                            continue
                        row = self._row(place, cut, supervision, clipped=not self.is_corpus)
                    else:
                        row = self._row(place, cut, supervision, clipped=False)
                    if (fingerprint := (str(row.audio), *row.cells.items())) not in seen:
                        seen.add(fingerprint)
                        self.listing.rows.append(row)
                    if supervision and "earmark" in (supervision.custom or {}):
                        stored[supervision.id] = vars(supervision)
            except UserError as error:
                problems.add(place, error)
            except (AttributeError, TypeError, ValueError) as error:
                problems.add(place, f"not a lhotse supervision or cut ({error!r}). Write it again.")
        # Cuts in memory have no tables beside them.
        restore(directory or Path(os.devnull), self.listing, stored, problems, self.is_corpus)
        return self.listing

    def _check(self, cut: "Cut") -> None:
        if not cut.has_recording or (self.is_corpus and not cut.supervisions):
            raise UserError(
                "this cut lacks a recording or a supervision. Import plain, supervised cuts."
            )
        if self.is_corpus and not _is_original(cut):
            raise UserError(f"{cut.id} is an augmented copy. Import the originals only.")
        for recording in _recordings(cut):
            for source in recording.sources:
                if source.type not in ("file", "memory"):
                    raise UserError(
                        f"{recording.id} comes from a {source.type}, not a file. Save the audio to"
                        " files, or import a Kaldi directory, whose wav.scp may hold pipes."
                    )

    def _row(
        self, place: str, cut: "Cut", supervision: "SupervisionSegment | None", clipped: bool
    ) -> Row:
        start, end, id = 0.0, cut.duration, cut.id
        fields: Manifest = {"custom": getattr(cut, "custom", None) or {}}
        if supervision:
            start, end, id = supervision.start, supervision.end, supervision.id
            fields = vars(supervision) | {"custom": fields["custom"] | (supervision.custom or {})}
        if clipped:  # the cut has only part of it, and so only part of its prompt
            start, end = max(start, 0), min(end, cut.duration)
            id = cut.id if len(cut.supervisions) == 1 else f"{cut.id}-{id}"
            fields["text"] = None

        available = _listed(getattr(cut, "channel", 0))
        named = _listed(supervision.channel) if supervision else available
        if len(available) > 1 and (absent := set(named) - set(available)):
            raise UserError(f"{id} names channel {min(absent)}, which its audio lacks. Correct it.")
        channels = named if len(available) > 1 else available
        recordings = _recordings(cut)
        if _is_original(cut) and all(source.type == "file" for source in recordings[0].sources):
            start, end = cut.start + start, cut.start + end
            audio, chosen = self._from_files(recordings[0], channels)
        else:
            load = _Lazy(lambda: _load(cut))
            audio = self._joined.setdefault(place, Samples(load, cut.sampling_rate, str(cut.id)))
            chosen = [available.index(each) for each in channels if channels != available]
        cells = {"utt": str(id), "start": f"{max(start, 0):.7f}", "end": f"{end:.7f}"}
        cells |= {"channel": " ".join(map(str, chosen))} if chosen else {}
        recording = str(recordings[0].id if recordings else cut.id)
        return Row(place, audio, supervision_cells(fields) | cells, recording)

    def _from_files(self, recording: "Recording", channels: list[int]) -> tuple[Audio, list[int]]:
        """The audio, and which of its channels to choose among, unless that is all of them."""
        sources = {channel: each for each in recording.sources for channel in each.channels}
        if absent := set(channels) - sources.keys():
            raise UserError(f"{recording.id} has no channel {min(absent)}. Correct the manifest.")
        parts = tuple(
            (find_file(str(sources[c].source), self.bases), sources[c].channels.index(c))
            for c in channels
        )
        paths = list(dict.fromkeys(path for path, _ in parts))
        if len(paths) == 1:
            is_all = len(parts) == len(sources[channels[0]].channels)
            return paths[0], [] if is_all else [index for _, index in parts]
        self.listing.files += filter(Path.is_file, paths)
        joined = Samples(_Lazy(lambda: _stack(parts)), RATE, " with ".join(map(str, paths)))
        return self._joined.setdefault(parts, joined), []


@dataclass
class _Lazy:
    """An array that is read when it is wanted, and is not kept: a cut set may be large."""

    load: Callable[[], np.ndarray]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.load()


def _stack(parts: tuple[tuple[Path, int], ...]) -> np.ndarray:
    channels = []
    for path, index in parts:
        try:
            channels.append(decode(path).channels[index].copy())
        except (UserError, IndexError) as error:
            cause = error if isinstance(error, UserError) else f"{path} has no channel {index}."
            raise UserError(f"cannot be read: {cause}") from None
    length = max(map(len, channels))
    return np.stack([np.pad(channel, (0, length - len(channel))) for channel in channels])


def _load(cut: "Cut") -> np.ndarray:
    try:
        return cut.load_audio()
    except Exception as error:  # lhotse passes on whatever its backends and transforms raise
        cause = str(error).partition("\n")[0]
        raise UserError(f"cannot be loaded by lhotse ({cause}). Check its sources.") from None


def _recordings(cut: "Cut") -> list["Recording"]:
    if hasattr(cut, "tracks"):
        return [recording for track in cut.tracks for recording in _recordings(track.cut)]
    return [cut.recording] if getattr(cut, "recording", None) else []


def _is_original(cut: "Cut") -> bool:
    if hasattr(cut, "tracks") or not _recordings(cut):
        return False
    transforms = cut.recording.transforms or []
    names = {t["name"] if isinstance(t, dict) else type(t).__name__ for t in transforms}
    return names <= {"Resample"}


def _supervisions(cut: "Cut") -> list["SupervisionSegment"]:
    return getattr(cut, "supervisions", [])


def _is_whole(supervision: "SupervisionSegment", cut: "Cut") -> bool:
    return supervision.start >= -_SLACK_S and supervision.end <= cut.duration + _SLACK_S


def _key(supervision: "SupervisionSegment") -> tuple[str, str]:
    return supervision.recording_id, supervision.id


def _listed(channels: int | list[int]) -> list[int]:
    return list(channels) if isinstance(channels, Iterable) else [channels]
