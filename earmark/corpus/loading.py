"""One way in for every kind of input, for every command."""

import inspect
import os
import runpy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from earmark.corpus.audio import Pipe, Samples
from earmark.corpus.headers import Headers
from earmark.corpus.kaldi_import import caller_folder, read_kaldi
from earmark.corpus.lhotse_import import (
    MANIFEST_ENDINGS,
    has_manifests,
    is_lhotse,
    read_cuts,
    read_lhotse,
)
from earmark.corpus.rows import Listing, Row, column_name, find_file, tidy
from earmark.corpus.sheets import read_sheet
from earmark.errors import Problems, UserError
from earmark.wording import count

AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".nsp"),
    *(".mp3", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".wma", ".amr"),
    *(".mp4", ".mov", ".webm", ".mkv", ".3gp"),
}
_SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"}
_FORMATS = {
    "pvqd": "earmark.corpus.pvqd:read_pvqd",
    "speechocean762": "earmark.corpus.speechocean762:read_speechocean762",
}

# A path, an (array, rate) pair, or a lhotse cut or cut set, whose classes are slow to import.
Input = Any
Reader = Callable[[Path, Problems], Listing]


def read_any(corpus: Input, problems: Problems, headers: Headers | None = None) -> Listing:
    """A corpus to train or evaluate on, which has to say who speaks."""
    return Loader(problems, headers=headers).read(corpus)


@dataclass
class Loader:
    problems: Problems
    is_corpus: bool = True  # or else only speech, without the ratings and speakers that folds need
    run_pipes: bool = True
    headers: Headers | None = None  # the config's names for the user's columns
    notes: list[str] = field(default_factory=list)
    _reached: dict[str, str] = field(default_factory=dict)  # real paths, with their first spelling
    _arrays: int = 0

    def read_each(self, inputs: Iterable[Input]) -> Iterator[tuple[str, Listing]]:
        """Each input's name and rows. Single cuts count as one input. Faults go to `problems`."""
        given = list(_flattened(inputs))
        cuts = [each for each in given if _is_cut(each)]
        for number, each in enumerate(given, start=1):
            if _is_cut(each) and each is not cuts[0]:
                continue
            name = os.fspath(each) if _is_path(each) else f"input {number}"
            try:
                yield name, self.read(cuts if _is_cut(each) else each)
            except UserError as error:
                self.problems.messages.append(str(error))
            except OSError as error:
                self.problems.add(error.filename or name, f"{error.strerror}. Correct the path.")

    def read(self, given: Input) -> Listing:
        if _is_path(given):
            listing = self._path(Path(given))
        elif _is_pair(given):
            listing = self._array(*given)
        elif is_lhotse(given) or (isinstance(given, list) and all(map(_is_cut, given))):
            listing = read_cuts([given] if _is_cut(given) else given, self.problems, self.is_corpus)
            listing = _renamed(listing, "cuts", self.headers)
        else:
            raise UserError(
                f"Cannot read speech from this {type(given).__name__}. Give a path, a lhotse cut,"
                " or an array with its rate, as in (samples, 16000)."
            )
        return listing if self.run_pipes else self._without_pipes(listing)

    def _path(self, path: Path) -> Listing:
        if not os.path.exists(path) and self.is_corpus:
            raise UserError(f"{path} does not exist. Correct --corpus.")
        if not os.path.exists(path):
            raise UserError(f"{path} does not exist. Correct the path.")
        if not (path.is_dir() or path.is_file()):  # to open a FIFO is to wait for a writer
            raise UserError(
                f"{path} is a named pipe (FIFO) or a device, not a file. Save it as a file."
            )
        if not self._is_new(path):
            return Listing([], [])
        if (path / "wav.scp").is_file():
            return _renamed(
                read_kaldi(path, self.problems, self.is_corpus), path.name, self.headers
            )
        if has_manifests(path) if path.is_dir() else path.name.endswith(MANIFEST_ENDINGS):
            return _renamed(
                read_lhotse(path, self.problems, self.is_corpus), path.name, self.headers
            )
        if path.is_dir() or path.suffix.lower() in AUDIO_SUFFIXES:
            self._need_no_speakers(path)
            return _loose(self._audio_under(path) if path.is_dir() else [path])
        return self._sheet(path)

    def _sheet(self, path: Path) -> Listing:
        if self.is_corpus:
            return read_sheet(path, self.problems, headers=self.headers)
        try:
            listing = read_sheet(path, self.problems, ("audio",), self.headers)
        except UserError:
            if path.suffix.lower() in _SHEET_SUFFIXES:
                raise
            return _loose([path])  # audio may go under any name
        if not listing.rows:
            raise UserError(f"{path} lists no recordings. Add one row for each.")
        return listing

    def _array(self, array: Any, rate: Any) -> Listing:
        if isinstance(array, Real):  # in the order of scipy's wavfile.read
            array, rate = rate, array
        self._arrays += 1
        self._need_no_speakers(name := f"array {self._arrays}")
        return _loose([Samples(array, rate, name)])

    def _need_no_speakers(self, audio: object) -> None:
        """Folders' names are no guide: they may be tasks or visits, and voices would then leak."""
        if self.is_corpus:
            raise UserError(
                f"{audio} is not a sheet, and has no wav.scp or lhotse manifests, so it does not"
                " say who speaks. List the recordings in a sheet, and give that file."
            )

    def _audio_under(self, folder: Path) -> list[Path]:
        found: list[Path] = []
        roots, entered = deque([folder]), set[str]()
        while roots:  # links come last, so that a file goes by its own name
            for parent, folders, names in os.walk(roots.popleft(), onerror=self._unreadable):
                if (real := os.path.realpath(parent)) in entered:
                    folders.clear()
                    continue
                entered.add(real)
                folders[:] = sorted(name for name in folders if not name.startswith("."))
                paths = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
                found += paths
                for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
                    # A link back up would bring in the neighbouring folders, with other people.
                    if not any(at.resolve().is_relative_to(link.resolve()) for at in link.parents):
                        roots.append(link)
        audio = [path for path in found if path.suffix.lower() in AUDIO_SUFFIXES]
        if not audio:
            raise UserError(f"{folder} holds no audio files. Name the files, or a sheet.")
        if others := sorted(set(found) - set(audio)):
            self.notes.append(
                f"Passed over {count(len(others), 'file')} not named as audio, such as {others[0]}."
                " A sheet is read only if you name it."
            )
        return sorted(filter(self._is_new, sorted(audio, key=Path.is_symlink)))

    def _unreadable(self, error: OSError) -> None:
        self.problems.add(error.filename, f"{error.strerror}. Its recordings are not read.")

    def _is_new(self, path: Path) -> bool:
        real, spelling = os.path.realpath(path), os.path.abspath(path)
        if real not in self._reached:
            self._reached[real] = spelling
            return True
        if self._reached[real] != spelling:
            self.notes.append(f"Passed over {path}, which is also {self._reached[real]}.")
        return False

    def _without_pipes(self, listing: Listing) -> Listing:
        piped = {row.place_of("audio"): row for row in listing.rows if isinstance(row.audio, Pipe)}
        for place, row in piped.items():
            self.problems.add(
                place,
                f"{row.recording} comes from a command, which was not run. If you trust every"
                " command in this file, give --run-pipes.",
            )
        return replace(listing, rows=[r for r in listing.rows if not isinstance(r.audio, Pipe)])


def _renamed(listing: Listing, name: str, headers: Headers | None) -> Listing:
    if headers:
        headers.rename_cells(name, listing.rows)
    return listing


def _loose(recordings: Iterable[Path | Samples]) -> Listing:
    return Listing([Row(str(audio), audio, {}) for audio in recordings], [])


def _flattened(inputs: Iterable[Input]) -> Iterator[Input]:
    for each in inputs:
        is_list = isinstance(each, list | tuple) and not any(isinstance(x, Real) for x in each)
        yield from _flattened(each) if is_list or isinstance(each, Iterator) else [each]


def _is_path(given: Input) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_pair(given: Input) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and not _is_cut(given[0])


def _is_cut(given: Input) -> bool:
    return is_lhotse(given) and hasattr(given, "supervisions")


def reader_for(format: str, headers: Headers | None = None) -> Reader:
    """`auto`, a corpus that earmark knows, `package.module:function` or `reader.py:function`."""
    if format == "auto":
        return partial(read_any, headers=headers)
    module, _, name = _FORMATS.get(format, format).rpartition(":")
    if not (module and name.isidentifier()):
        raise UserError(
            f"There is no format called {format}. Use auto, {', '.join(_FORMATS)}, or a reader of"
            " your own, as package.module:function or reader.py:function."
        )
    try:
        if module.endswith(".py"):
            function = runpy.run_path(str(find_file(module, [caller_folder(), Path()])))[name]
        else:
            function = resolve_name(f"{module}:{name}")
        inspect.signature(function).bind("corpus", "problems")
    except (ImportError, OSError, SyntaxError, ValueError) as error:
        raise UserError(f"The reader {format} does not load ({error}). Mend --format.") from None
    except (KeyError, AttributeError, TypeError):
        raise UserError(f"{module} has no function {name}(corpus, problems). Add it.") from None

    def read(corpus: Path, problems: Problems) -> Listing:
        found = function(corpus, problems)
        if not isinstance(found, Listing):
            found = _listed(found, corpus, format)
        if format not in _FORMATS:  # an edited reader makes the prepared corpus stale
            found.files.append(Path(inspect.getfile(function)))
        return _renamed(found, corpus.name, headers)

    return read


def _listed(records: Iterable[Mapping[str, object]], corpus: Path, reader: str) -> Listing:
    """A reader's dictionaries, read as a sheet's rows would be."""
    listing = Listing([], [corpus] if corpus.is_file() else [])
    for number, record in enumerate(records or (), start=1):
        if not isinstance(record, Mapping):
            raise UserError(f"{reader} gave a {type(record).__name__}. Give a dict for each row.")
        cells = {column_name(key): "" if v is None else str(v) for key, v in record.items()}
        written, base = cells.pop("audio", ""), corpus.parent if corpus.is_file() else corpus
        audio = find_file(written, [base, Path()]) if written else None
        tidied = {name: tidy(cell) for name, cell in cells.items()}
        listing.rows.append(Row(f"{reader}, row {number}", audio, tidied))
    return listing
