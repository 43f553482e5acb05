"""A stage's files are drafted out of sight, then put in place with their stamp."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.errors import UserError
from earmark.store.stamps import STAMP, Freshness, Stamp, files_under, fingerprints


class Output:
    """The files that one stamp lists. Anything else in their folder is the user's, and stays."""

    def __init__(self, directory: Path, stamp_name: str = STAMP) -> None:
        self.directory = directory
        self.stamp_path = directory / stamp_name
        self._owns_folder = stamp_name == STAMP
        hidden = directory.parent / f".{directory.name}" if self._owns_folder else self.stamp_path
        self.draft = hidden.with_name(f".{hidden.name.lstrip('.')}.earmark-draft")
        self._draft_stamp = self.draft / stamp_name

    def stamp(
        self,
        stage: int,
        settings: Mapping[str, Any],
        freshness: Freshness,
        inputs: Mapping[Path, int],
        sources: Iterable[Path | None] = (),
    ) -> Stamp:
        """Check the inputs, given as stamp paths with their stages, and describe the output."""
        stamp = Stamp(stage, dict(settings))
        for path, made_by in inputs.items():
            upstream = freshness.require(path, made_by)
            relative = os.path.relpath(path, self.directory)
            stamp.inputs[relative] = f"{upstream.stage}:{upstream.digest}"
        stamp.add_sources(sources)
        return stamp

    def reuse(self, stamp: Stamp) -> bool:
        """If the files in place are what this work would make, give them the new stamp."""
        if not (stamp.work and self.stamp_path.exists()):
            return False
        old = Stamp.read(self.stamp_path)
        if old.work != stamp.work or not old.complete or old.damage(self.directory):
            return False
        replace(stamp, files=old.files, notes=old.notes, complete=True).write(self.stamp_path)
        self.discard()
        return True

    def begin(self, stamp: Stamp, *, resume: bool = False) -> Path:
        """Start a draft. With `resume`, one left by the same work is kept."""
        if self._owns_folder and not self.stamp_path.exists():
            visible = [path for path in self.directory.glob("[!.]*") if path.is_file()]
            self._refuse_to_overwrite(visible[:1])
        self._refuse_to_lose(stamp)
        if not (resume and self._draft_stamp.exists() and self.pending().digest == stamp.digest):
            self.discard()
            stamp.write(self._draft_stamp)
        return self.draft

    def pending(self) -> Stamp:
        return Stamp.read(self._draft_stamp)

    def discard(self) -> None:
        self._draft_stamp.unlink(missing_ok=True)  # first, so that half a draft never resumes
        if self.draft.exists():
            shutil.rmtree(self.draft)

    def commit(self, stamp: Stamp | None = None, **notes: Any) -> None:
        """Put the draft in place. Its hidden files, such as checkpoints, are dropped."""
        stamp = stamp or self.pending()
        drafted = [path.relative_to(self.draft) for path in files_under(self.draft)]
        names = [
            str(path)
            for path in drafted
            if not any(part.startswith(".") for part in path.parts)
            and path != Path(self.stamp_path.name)
        ]
        ours = self._ours()
        self._refuse_to_overwrite(self.directory / name for name in names if name not in ours)

        # Until the last line the stamp says "unfinished", and lists all that may be in place.
        replace(stamp, files=dict.fromkeys([*ours, *names], "")).write(self.stamp_path)
        self._delete(ours)
        for name in sorted(names, key=_tables_last):
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(self.draft / name, self.directory / name)
        prints = fingerprints([self.directory / name for name in names])
        files = dict(zip(names, prints, strict=True))
        replace(stamp, files=files, notes=stamp.notes | notes, complete=True).write(self.stamp_path)
        self.discard()

    def remove(self) -> None:
        self.discard()
        if self.stamp_path.exists():
            self._delete(Stamp.read(self.stamp_path).files)
            self.stamp_path.unlink()
            with suppress(OSError):  # it holds files that are not ours
                self.directory.rmdir()

    def _ours(self) -> dict[str, str]:
        return Stamp.read(self.stamp_path).files if self.stamp_path.exists() else {}

    def _refuse_to_lose(self, stamp: Stamp) -> None:
        """The new files replace all of the old, so none of the old may be among the user's."""
        ours, folder = self._ours(), self.directory.resolve()
        for name in stamp.sources if ours else ():
            source = Path(name).expanduser().resolve()
            if source.is_relative_to(folder) and str(source.relative_to(folder)) in ours:
                raise UserError(
                    f"{name} is an input of this run, but {self.directory} is about to be written"
                    " again, which would lose it. Choose another --dir."
                )

    def _delete(self, names: Iterable[str]) -> None:
        inside = [name for name in names if ".." not in Path(name).parts and name[0] != "/"]
        for name in sorted(inside, key=_tables_last, reverse=True):
            (self.directory / name).unlink(missing_ok=True)
        for folder in sorted({Path(name).parent for name in inside} - {Path()}, reverse=True):
            with suppress(OSError):
                (self.directory / folder).rmdir()

    def _refuse_to_overwrite(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.exists():
                raise UserError(
                    f"{path} was not written by earmark, which needs its place."
                    " Move it away, or choose another --dir."
                )


def _tables_last(name: str) -> tuple[bool, str]:
    # An scp must never be seen without the files that it points to.
    return name.endswith(".scp"), name


def stamped(*directories: tuple[Path, int]) -> dict[Path, int]:
    """Inputs of a step that also runs by hand on Kaldi directories, which have no stamp."""
    return {
        directory / STAMP: stage
        for directory, stage in directories
        if (directory / STAMP).exists() or not any(directory.glob("[!.]*"))
    }
