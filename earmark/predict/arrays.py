"""A packed model's arrays: a file for each system, in which equal arrays are stored once."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from earmark.predict.manifest import ScaleModel, damaged
from earmark.systems.base import State

PROBE, MARKS = "probe", "marks"  # the files that are no system's


class Arrays:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, State] = defaultdict(dict)

    def add(self, file: str, state: State) -> tuple[str, ...]:
        """The keys that `state` is kept under: a name's later, different values get #2 and on."""
        stored, keys = self._files[file], []
        for name, array in sorted(state.items()):
            key, number = name, 1
            while not _same(stored.setdefault(key, array), array):
                key = f"{name}#{(number := number + 1)}"
            keys.append(key)
        return tuple(keys)

    def save(self) -> None:
        for file, stored in self._files.items():
            # save_file would let only the owner read it, and a model is made to be shared.
            self._path(file).write_bytes(save(stored))

    def read(self, file: str) -> State:
        if file not in self._files:
            try:
                self._files[file] = load_file(self._path(file))
            except (SafetensorError, OSError):
                raise damaged(self._path(file), "cannot be read") from None
        return self._files[file]

    def state(self, model: ScaleModel, system: str) -> State:
        stored = self.read(system)
        if missing := set(keys := model.arrays.get(system, stored)) - stored.keys():
            raise damaged(self._path(system), f"lacks {min(missing)}")
        return {key.partition("#")[0]: stored[key] for key in keys}

    def _path(self, file: str) -> Path:
        return self.folder / f"{file}.safetensors"


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return a is b or (a.dtype == b.dtype and np.array_equal(a, b))
