"""A stamp records what an output was made from, so that a later stage can refuse a stale one."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from earmark import __version__
from earmark.errors import UserError
from earmark.jobs.cores import available_cores
from earmark.store.atomic import write_json
from earmark.store.paths import portable

FORMAT = 2
STAMP = "stamp.json"
_NEW_DEFAULTS = [("encoder.max_examples", 8000, None)]  # since format 1: the key, then and now
_PLACES = ("corpus", "ratings")  # settings that only say where the sources lie


@dataclass
class Stamp:
    stage: int
    settings: dict[str, Any]
    inputs: dict[str, str] = field(default_factory=dict)  # other stamps, by relative path: digests
    sources: dict[str, str] = field(default_factory=dict)  # the user's files: fingerprints
    files: dict[str, str] = field(default_factory=dict)  # what we wrote: fingerprints
    notes: dict[str, Any] = field(default_factory=dict)  # counts, for RESULTS.md
    work: str = ""  # names all that its files depend on and no more, so that they can be reused
    complete: bool = False
    version: str = __version__
    format: int = FORMAT

    @cached_property
    def digest(self) -> str:
        """Names the content. Stages are deterministic, so this ignores how work was sharded."""
        # Nor does it matter where the corpus lies. Its files' order does: two may be swapped.
        sources = [(Path(name).name, _content(mark)) for name, mark in self.sources.items()]
        settings = {key: value for key, value in self.settings.items() if key not in _PLACES}
        return digest_of(self.version, settings, self.inputs, sources, *filter(None, [self.work]))

    def name_work(self, *facts: object) -> None:
        """`facts` stand in for the inputs, most of whose content may not matter to this output."""
        self.work = digest_of(self.settings, list(map(_content, self.sources.values())), *facts)

    def contents(self, folder: str) -> str:
        """Names the files that were written in `folder`."""
        inside = (name for name in self.files if name.startswith(f"{folder}/"))
        return digest_of({name: _content(self.files[name]) for name in inside})

    def damage(self, directory: Path) -> str | None:
        for name, fingerprint in self.files.items():
            if not (directory / name).is_file():
                return f"has lost {name}"
            if not _unchanged(directory / name, fingerprint):
                return f"has a {name} that changed after it was written"
        return None

    def add_sources(self, paths: Iterable[Path | None]) -> None:
        files = [file for path in paths if path for file in files_under(path)]
        self.sources |= dict(zip(map(portable, files), fingerprints(files), strict=True))

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))

    @staticmethod
    def read(path: Path) -> "Stamp":
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > FORMAT:
                raise UserError(f"{path} was written by a newer earmark. Upgrade to read it.")
            return Stamp(**fields)
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f"{path} is damaged, or is not earmark's. Move {path.parent} away and re-run."
            ) from None


def digest_of(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)


def fingerprints(paths: list[Path]) -> list[str]:
    with ThreadPoolExecutor(available_cores()) as pool:
        return list(pool.map(lambda path: f"{_status(path)} {sha256_of(path)}", paths))


def _status(path: Path) -> str:
    # Unlike the modification time, the change time cannot be kept by `cp -p` or `rsync -a`.
    status = os.stat(path)
    return f"{status.st_size}:{status.st_ino}:{status.st_ctime_ns}"


def sha256_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content(fingerprint: str) -> str:
    return fingerprint.split()[1]


def _unchanged(path: Path, fingerprint: str) -> bool:
    return _status(path) == fingerprint.split()[0] or sha256_of(path) == _content(fingerprint)


class Freshness:
    """Checks outputs against the current settings, and against all that they were made from."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._checked: dict[Path, Stamp] = {}

    def require(self, path: Path, stage: int) -> Stamp:
        """The stamp at `path`, which `stage` writes, or a refusal that names the stage to run."""
        if path not in self._checked:
            if not path.exists():
                raise UserError(f"{path.parent} has not been made yet. Run with --stage {stage}.")
            stamp = Stamp.read(path)
            if fault := self._fault(path.parent, stamp) or stamp.damage(path.parent):
                raise UserError(f"{path.parent} {fault}. Re-run with --stage {stamp.stage}.")
            self._checked[path] = stamp
        return self._checked[path]

    def is_current(self, directory: Path, stamp: Stamp) -> bool:
        """Whether it was made from today's inputs, even if its files have been edited since."""
        try:
            return not self._fault(directory, stamp)
        except UserError:
            return False

    def _fault(self, directory: Path, stamp: Stamp) -> str | None:
        # Inputs come first, so that the earliest stale stage is the one named.
        outdated = []
        for name, recorded in stamp.inputs.items():
            upstream, (stage, digest) = (
                Path(os.path.normpath(directory / name)),
                recorded.split(":"),
            )
            if self.require(upstream, int(stage)).digest != digest:
                outdated.append(upstream.parent)
        if outdated:
            return f"was made from an earlier {outdated[0]}"
        if not stamp.complete:
            return "was left unfinished"
        for key, value in stamp.settings.items():
            now = self.settings.get(key, value)
            if now != value and not (stamp.format == 1 and (key, value, now) in _NEW_DEFAULTS):
                return f"was made with {key}={value}, but the config now says {now}"
        for name, fingerprint in stamp.sources.items():
            # A reviewer may hold the experiment without the corpus, so absence is no fault.
            source = Path(name).expanduser()
            if source.is_file() and not _unchanged(source, fingerprint):
                return f"was made before {name} changed"
        return None
