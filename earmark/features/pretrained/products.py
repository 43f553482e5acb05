"""Giving a torch network, such as wav2vec2's, the 8-bit products of graphs.py."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.utils import parametrize

from earmark.features.pretrained.engines import Layer, from_graph
from earmark.features.pretrained.graphs import calibration_sound, graph_of

_ROWS = 512  # the most that one call takes, so that its results stay in the processor's cache


@contextmanager
def one_thread() -> Iterator[None]:
    """Float sums are rounded by how they are shared out, so one thread does all of a batch."""
    if (threads := torch.get_num_threads()) > 1:
        torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)


def to_int8(model: nn.Module, hear: Callable[[np.ndarray], object], arithmetic: str) -> None:
    """One float32 pass over babble, after which each large layer that it used is replaced."""
    converted = {}

    def convert(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        converted[layer] = _Int8Layer(layer, inputs[0], arithmetic)

    hooks = [
        layer.register_forward_pre_hook(convert)
        for name, layer in model.named_modules()
        if _is_product(layer) and name != "lm_head"
    ]
    with one_thread(), threadpool_limits(1, "blas"):
        hear(np.concatenate([calibration_sound(1, seed) for seed in range(4)]))
    for hook in hooks:
        hook.remove()
    for name, layer in list(model.named_modules()):
        if layer in converted:
            model.set_submodule(name, converted[layer])
        elif parametrize.is_parametrized(layer, "weight"):  # or it is normed at every call
            parametrize.remove_parametrizations(layer, "weight")


def _is_product(layer: nn.Module) -> bool:
    """The first convolution hears raw samples, for which 8 bits are too few."""
    if type(layer) is nn.Conv1d:
        plain = (layer.groups, layer.padding, layer.dilation) == (1, (0,), (1,))
        return plain and layer.in_channels > 1
    return type(layer) is nn.Linear


class _Int8Layer(nn.Module):
    """In place of a linear layer, or of a convolution, which is one over neighbouring frames."""

    def __init__(self, layer: Any, inputs: Tensor, arithmetic: str) -> None:
        super().__init__()
        self.taps = (*layer.kernel_size, *layer.stride) if isinstance(layer, nn.Conv1d) else None
        weight = layer.weight.mT.flatten(1) if self.taps else layer.weight
        bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias
        product = Layer([(weight.detach().numpy(), bias.detach().numpy())])
        typical = self._rows(inputs).flatten(0, -2).numpy()
        self.multiply = from_graph(graph_of(product, arithmetic, typical))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = self._rows(inputs)
        blocks = [self.multiply(x.numpy())[0] for x in rows.flatten(0, -2).split(_ROWS)]
        outputs = torch.from_numpy(np.concatenate(blocks) if blocks[1:] else blocks[0])
        outputs = outputs.unflatten(0, rows.shape[:-1])
        return outputs.mT if self.taps else outputs

    def _rows(self, inputs: Tensor) -> Tensor:
        return inputs.mT.contiguous().unfold(1, *self.taps).mT.flatten(2) if self.taps else inputs
