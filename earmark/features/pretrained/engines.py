"""What computes a network's layers: ONNX Runtime on a processor, and torch on a GPU."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.features.runtime import open_session

Array = Any  # an engine's own: numpy's or torch's
Pair = tuple[np.ndarray, np.ndarray]  # a weight and a bias
EPSILON = 1e-5  # of a layer normalisation


class Layer(NamedTuple):
    """Matrix products that share their [rows, width] input, each with an output of its own."""

    products: Sequence[Pair]
    norm: Pair | None = None  # a layer normalisation before them
    gelu: bool = False  # after them


class Attention(NamedTuple):
    """Of one utterance's [1, rows, width] queries, keys and values, and perhaps an added mask."""

    heads: int
    masked: bool = False


Operation = Layer | Attention
Compute = Callable[..., list[Array]]


def normalise(states: np.ndarray, gain: np.ndarray, bias: np.ndarray) -> np.ndarray:
    centred = states - states.mean(axis=1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + EPSILON) * gain + bias


def from_graph(graph: np.ndarray) -> Compute:
    """Of the bytes that `graphs.graph_of` makes."""
    session = open_session(graph.tobytes(), optimise=False)
    inputs = [each.name for each in session.get_inputs()]
    outputs = [each.name for each in session.get_outputs()]
    # Once glibc has freed a block this large, it reuses smaller ones and does not fault them in.
    np.empty(31 << 20, np.uint8)
    return lambda *arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))


class Engine:
    """ONNX Runtime's, whose arrays are numpy's."""

    def __init__(self, operations: Mapping[str, Compute]) -> None:
        self.operations = operations

    def put(self, array: np.ndarray) -> Array:
        return array

    def get(self, array: Array) -> np.ndarray:
        return array

    def join(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


class TorchEngine(Engine):
    """In float32."""

    def __init__(
        self, names: Sequence[str], describe: Callable[[str], Operation], device: str
    ) -> None:
        import torch

        self._torch, self._device = torch, device
        super().__init__({name: self._compute(describe(name)) for name in names})

    def put(self, array: np.ndarray) -> Array:
        return self._torch.tensor(array, device=self._device)

    def get(self, array: Array) -> np.ndarray:
        return array.cpu().numpy()

    def join(self, arrays: Sequence[Array]) -> Array:
        return self._torch.cat(list(arrays))

    def _compute(self, operation: Operation) -> Compute:
        functional = self._torch.nn.functional
        if isinstance(operation, Attention):

            def attend(*arrays: Array) -> list[Array]:
                q, k, v = (x.unflatten(2, (operation.heads, -1)).swapaxes(1, 2) for x in arrays[:3])
                mixed = functional.scaled_dot_product_attention(q, k, v, *arrays[3:])
                return [mixed.swapaxes(1, 2).flatten(2)]

            return attend
        products = [list(map(self.put, pair)) for pair in operation.products]
        norm = list(map(self.put, operation.norm or ()))

        def multiply(rows: Array) -> list[Array]:
            if norm:
                rows = functional.layer_norm(rows, rows.shape[1:], norm[0], norm[1], EPSILON)
            outputs = [functional.linear(rows, *pair) for pair in products]
            return list(map(functional.gelu, outputs)) if operation.gelu else outputs

        return multiply
