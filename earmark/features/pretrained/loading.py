"""A model's weights, and what is derived from its files and kept on disk. No code is loaded."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from earmark.errors import UserError
from earmark.features.pretrained.names import unloadable, weight_files
from earmark.store.atomic import replacing
from earmark.store.stamps import sha256_of

_WORTH_KEEPING = 1 << 20  # bytes of source: less is quicker to convert again


class Tensors(Mapping[str, np.ndarray]):
    """Each tensor is read from its file when asked for, and takes no memory once dropped."""

    def __init__(self, files: list[Path]) -> None:
        self._places: dict[str, Any] = {}  # a file, or else a tensor of torch's
        for file in files:
            if file.suffix == ".safetensors":
                with safe_open(file, "np") as opened:
                    self._places |= dict.fromkeys(opened.keys(), file)
            else:
                import torch

                self._places |= torch.load(file, "cpu", weights_only=True)

    def read(self, key: str, rows: Sequence[int] | None = None) -> np.ndarray:
        """The whole tensor, or some of its rows."""
        if not isinstance(place := self._places[key], Path):
            return (place if rows is None else place[list(rows)]).detach().float().numpy()
        with safe_open(place, "np") as opened:
            if (stored := opened.get_slice(key)).get_dtype() == "BF16":
                import ml_dtypes  # noqa: F401  (it teaches numpy the type)
            if rows is None:
                return opened.get_tensor(key)
            return np.concatenate([stored[row : row + 1] for row in rows])

    def __getitem__(self, key: str) -> np.ndarray:
        return self.read(key)

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def read_weights(name: str, folder: Path) -> Tensors:
    try:
        if not (files := weight_files(folder)):
            raise FileNotFoundError("it has no model.safetensors or pytorch_model.bin.")
        return Tensors(files)
    except Exception as error:  # safetensors and pickle each have their own kinds
        raise unloadable(name, error) from None


def incomplete(name: str, key: str) -> UserError:
    return UserError(f"The model {name} has no weights for {key}. Use a whole model.")


def kept(
    recipe: str, sources: list[Path], make: Callable[[], dict[str, np.ndarray]]
) -> Mapping[str, np.ndarray]:
    """What `make` derives from the files, from the user's cache if it was made before.

    `recipe` must change whenever `make` does. Jobs that race write the same bytes, and a cache
    that cannot be written only costs time.
    """
    if sum(file.stat().st_size for file in sources) < _WORTH_KEEPING:
        return make()
    key = hashlib.sha256(" ".join(map(_digest, sources)).encode()).hexdigest()[:32]
    root = os.getenv("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    file = Path(root, "earmark", "models", f"{key}-{recipe}.safetensors")
    with suppress(OSError, SafetensorError):
        return Tensors([file])
    made = make()
    with suppress(OSError, SafetensorError):
        with replacing(file) as draft:
            save_file(made, draft)
        return Tensors([file])
    return made


def _digest(file: Path) -> str:
    if (blob := file.resolve()).parent.name == "blobs":
        return blob.name  # the hub's cache names a file by its content
    return sha256_of(file)
