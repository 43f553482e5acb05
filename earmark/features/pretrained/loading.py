"""A model's weights, and what is derived from its files and kept on disk. No code is loaded."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from earmark.errors import UserError
from earmark.features.pretrained.names import unloadable, weight_files
from earmark.store.atomic import replacing

_WORTH_KEEPING = 1 << 20  # bytes of source: less is quicker to convert again


class Tensors(Mapping[str, torch.Tensor]):
    """Each tensor is mapped from its file when asked for, and takes no memory once dropped."""

    def __init__(self, files: list[Path]) -> None:
        self._places: dict[str, Path | torch.Tensor] = {}
        for file in files:
            if file.suffix == ".safetensors":
                with safe_open(file, "pt") as opened:
                    self._places |= dict.fromkeys(opened.keys(), file)
            else:
                self._places |= torch.load(file, "cpu", weights_only=True)

    def __getitem__(self, key: str) -> torch.Tensor:
        if isinstance(place := self._places[key], torch.Tensor):
            return place
        with safe_open(place, "pt") as opened:
            return opened.get_tensor(key)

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
    recipe: str, sources: list[Path], make: Callable[[], dict[str, torch.Tensor]]
) -> Mapping[str, torch.Tensor]:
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
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
