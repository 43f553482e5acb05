"""A network's operations as ONNX graphs, in float32 or with products of 8-bit integers."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from earmark.corpus.utterance import RATE
from earmark.features.pretrained.engines import EPSILON, Attention, Layer, Operation, normalise

_ROTATION = 32  # channels turned together: twice as many cost twice as much, and gain little
_MICROSOFT = "com.microsoft"  # ONNX Runtime's own operators


class _Graph:
    def __init__(self, *inputs: str) -> None:
        self.inputs, self.nodes, self.constants = inputs, list[Any](), list[Any]()

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """A node, of other nodes' names and of constants. Give its name."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def finish(self, *outputs: str) -> np.ndarray:
        inputs, results = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (self.inputs, outputs)
        )
        model = helper.make_model(
            helper.make_graph(self.nodes, "earmark", inputs, results, self.constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_MICROSOFT, 1)],
            ir_version=9,
        )
        return np.frombuffer(model.SerializeToString(), np.uint8)

    def _constant(self, array: np.ndarray) -> str:
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def graph_of(
    operation: Operation, arithmetic: str = "float32", typical: np.ndarray | None = None
) -> np.ndarray:
    """A graph's bytes. A layer in int8 needs `typical` rows, like those that it will meet."""
    if isinstance(operation, Attention):
        graph = _Graph("queries", "keys", "values", *["mask"] * operation.masked)
        inputs = [*graph.inputs[:3], *["", "", "mask"] * operation.masked]
        return graph.finish(
            graph.add("MultiHeadAttention", *inputs, num_heads=operation.heads, domain=_MICROSOFT)
        )
    graph, rows = _Graph("rows"), "rows"
    if arithmetic.startswith("int8"):
        assert typical is not None
        # Without VNNI, pairs of products are summed in 16 bits, which full inputs would overflow.
        sums = _in_int8(graph, operation, typical, zero=64 if arithmetic == "int8-avx2" else 128)
    else:
        if operation.norm:
            rows = graph.add("LayerNormalization", rows, *operation.norm, epsilon=EPSILON)
        sums = [(graph.add("Gemm", rows, w, transB=1), bias) for w, bias in operation.products]
    last, domain = ("BiasGelu", _MICROSOFT) if operation.gelu else ("Add", "")
    return graph.finish(*(graph.add(last, *each, domain=domain) for each in sums))


def _in_int8(
    graph: _Graph, layer: Layer, typical: np.ndarray, zero: int
) -> list[tuple[str, np.ndarray]]:
    """Each product, and the bias that it still needs.

    A few channels of a transformer's states are far larger than the rest, and would leave them
    few levels. So each channel is centred, and its size is shared evenly between the input and
    the weights, as in SmoothQuant. Then a Hadamard rotation spreads each channel over its
    neighbours, which tames those that are large only now and then. The weights undo it all.

    A row's result does not depend on other rows: its step is its own, and sums are exact.
    """
    centre, spread = _survey(normalise(typical, *layer.norm) if layer.norm else typical)
    reach = np.sqrt(sum(np.einsum("oi,oi->i", weight, weight) for weight, _ in layer.products))
    scale = np.sqrt((spread + spread.mean() + 1e-12) / (reach + reach.mean() / 100 + 1e-12))
    scale *= np.random.default_rng(0).choice([-1, 1], len(scale))
    order = np.arange(math.gcd(len(scale), _ROTATION))
    turn = ((-1.0) ** np.bitwise_count(order & order[:, None]) / len(order) ** 0.5).astype("f")

    if layer.norm:
        gain, bias = layer.norm[0] / scale, (layer.norm[1] - centre) / scale
        rows = graph.add("LayerNormalization", "rows", gain, bias, epsilon=EPSILON)
    else:
        rows = graph.add("Mul", graph.add("Sub", "rows", centre), 1 / scale)
    rows = graph.add("MatMul", graph.add("Reshape", rows, np.array([-1, len(turn)])), turn)
    rows = graph.add("Reshape", rows, np.array([-1, len(scale)]))
    top, bottom = (graph.add(f"Reduce{end}", rows, np.array([1])) for end in ("Max", "Min"))
    size = graph.add("Max", top, graph.add("Neg", bottom), np.array(1e-30))
    steps = graph.add("Div", size, np.array(zero - 1.0))
    flat, middle = graph.add("Reshape", steps, np.array([-1])), np.array(zero, np.uint8)
    middles = graph.add("Expand", middle, graph.add("Shape", flat))
    levels = graph.add("QuantizeLinear", rows, flat, middles, axis=0)

    results = []
    for weight, bias in layer.products:
        turned = ((weight * scale).reshape(-1, len(turn)) @ turn).reshape(weight.shape)
        own = np.maximum(turned.max(axis=1), -turned.min(axis=1)).clip(min=1e-30) / 127
        rounded = np.rint(np.divide(turned, own[:, None], out=turned), out=turned).astype(np.int8)
        inputs = levels, rounded.T, np.array(1.0), own, middle
        # It could scale by the rows' steps itself, but would round a lone row in another way.
        sums = graph.add("MatMulIntegerToFloat", *inputs, domain=_MICROSOFT)
        results.append((graph.add("Mul", sums, steps), weight @ centre + bias))
    return results


def _survey(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each channel."""
    size = np.abs(rows).max(axis=1, keepdims=True) + 1e-30
    share = (np.median(size) / size).clip(max=1) ** 2  # lest a few huge rows rule
    share /= share.sum()
    centre = (share * rows).sum(axis=0)
    return centre, np.sqrt((share * (rows - centre) ** 2).sum(axis=0))


def calibration_sound(seconds: float, seed: int) -> np.ndarray:
    """Babble, to give a network typical rows: vowels, hisses and pauses in faint noise."""
    rng, syllables = np.random.default_rng(seed), list[np.ndarray]()
    pitch = rng.uniform(90, 280)
    while sum(map(len, syllables)) < seconds * RATE:
        count = int(rng.uniform(0.06, 0.25) * RATE)
        hertz = np.fft.rfftfreq(count, 1 / RATE)
        if rng.random() < 0.6:
            first, last = pitch * rng.uniform(0.85, 1.2, 2)
            cycles = np.cumsum(np.linspace(first, last, count)) / RATE
            source, level = cycles % 1 - 0.5 + rng.normal(0, 0.01, count), rng.uniform(0.03, 0.15)
            peaks = rng.uniform([250, 900, 2300, 3300], [850, 2200, 3100, 4200])
            shape = np.prod([1 / (1 - (hertz / f) ** 2 + 100j * hertz / f**2) for f in peaks], 0)
        else:
            source, level = rng.normal(size=count), float(rng.choice([0, 0.005, 0.03]))
            shape = 1 / (1 + ((hertz - rng.uniform(1500, 7000)) / 1000) ** 2)
        sound = np.fft.irfft(np.fft.rfft(source) * shape, count)
        syllables.append(level * sound / sound.std() * np.hanning(count) ** 0.5)
    babble = np.concatenate(syllables)[: int(seconds * RATE)]
    return (babble + rng.normal(0, 10 ** rng.uniform(-4, -2.5), len(babble))).astype(np.float32)
