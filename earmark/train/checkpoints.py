"""The state of training after a whole number of epochs, as one safetensors file."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from earmark.errors import UserError
from earmark.store.atomic import replacing


def save_checkpoint(path: Path, state: dict[str, Tensor], epochs: int) -> None:
    tensors = {name: tensor.cpu() for name, tensor in state.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(tensors | {"epochs": torch.tensor(epochs)}))


def restore_checkpoint(path: Path, state: dict[str, Tensor]) -> int:
    """Fill the tensors of `state` in place, and return how many epochs are done."""
    cure = "Delete it, and training will start afresh."
    try:
        saved = load(path.read_bytes())
    except SafetensorError as error:
        raise UserError(f"{path}: the checkpoint is damaged ({error}). {cure}") from error
    shapes = {name: tensor.shape for name, tensor in state.items()} | {"epochs": ()}
    if shapes != {name: tensor.shape for name, tensor in saved.items()}:
        raise UserError(f"{path}: the checkpoint is of another network. {cure}")
    for name, tensor in state.items():
        tensor.copy_(saved[name])
    return int(saved["epochs"])
