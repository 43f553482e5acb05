"""Whisper's network. A batch's utterances are joined end to end, and none is padded to 30 s."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.corpus.utterance import RATE
from earmark.features.pretrained.arithmetic import for_width
from earmark.features.pretrained.engines import (
    Array,
    Attention,
    Engine,
    Layer,
    Operation,
    Pair,
    TorchEngine,
    from_graph,
    normalise,
)
from earmark.features.pretrained.loading import incomplete, kept, read_weights
from earmark.features.pretrained.names import read_json, weight_files
from earmark.features.pretrained.summary import sound_layers

_FFT, _HOP = 400, 160
_ROWS = 256  # that are fed forward at once, so that their wide states stay in the processor's cache
_TOKENS = "decoder.embed_tokens"  # its weights also give the logits
_SELF = ["self_attn.qkv", "self_attn.out_proj", "fc1", "fc2"]
_ACROSS = ["encoder_attn.q", "encoder_attn.kv", "encoder_attn.out_proj"]
_Past = dict[int, list[Array]]  # by layer, the keys and values of the tokens read so far
_TAILED = "encoder.tailed_attn"  # the encoder's attention, with weights for the frames of silence
_TAIL_STEP = 13  # frames of silence that one stands for, which does nearly as well as all
_QUIET_FRAMES = 100  # for the decoder: fewer harm its word scores, and more do not help
_RECIPE = "whisper.3"  # changes with `_describe`, `_convert`, `_hear_silence` and graphs.py


@dataclass
class Encoded:
    """One window of speech, of at most 30 s."""

    states: np.ndarray  # [frames, width]: what the decoder attends to, 50 frames a second
    layers: list[np.ndarray]  # [frames, width] for each of the `sound_layers`, from the top
    memory: list[np.ndarray] = field(default_factory=list)  # see `WhisperNetwork.remember`


@dataclass(frozen=True)
class Text:
    """Tokens for the decoder. With `parents` they are a tree, which tries many texts at once."""

    tokens: Sequence[int]
    parents: Sequence[int] | None = None  # the index of the token before each, or -1

    def visible(self) -> np.ndarray:
        """[tokens, tokens]: each token sees itself and those that lead to it."""
        if self.parents is None:
            return np.tri(len(self.tokens), dtype=bool)
        seen = np.eye(len(self.tokens), dtype=bool)
        for index, parent in enumerate(self.parents):
            if parent >= 0:
                seen[index] |= seen[parent]
        return seen


class WhisperNetwork:
    """It works on one thread. In int8, no result depends on the batch."""

    def __init__(self, name: str, folder: Path, arithmetic: str) -> None:
        self.name, self.config = name, read_json(folder / "config.json")
        self.arithmetic = for_width(arithmetic, self.config["d_model"])
        self.joins = self.arithmetic.startswith("int8")  # float sums would vary with the batch
        self._weights = read_weights(name, folder)
        sides = ("encoder", "decoder")
        self._places = {side: self._stored(f"{side}.embed_positions.weight") for side in sides}
        self._norms = {side: self._pair(f"{side}.layer_norm") for side in sides}
        self._sources = [folder / "config.json", *weight_files(folder)]
        self._engine: Engine
        if arithmetic.startswith("int8"):
            # The survey's float sums, and so the levels, differ a little between processors.
            graphs = kept(f"{_RECIPE}-{self.arithmetic}", self._sources, self._convert)
            self._engine = Engine({each: from_graph(graphs[each]) for each in self._names()})
        elif arithmetic == "float32":
            from earmark.features.pretrained.graphs import graph_of

            names = self._names()
            self._engine = Engine({x: from_graph(graph_of(self._describe(x))) for x in names})
        else:
            self._engine = TorchEngine(self._names(), self._describe, arithmetic.partition("-")[2])

    def encode(self, windows: Sequence[np.ndarray], tail: bool = False) -> list[Encoded]:
        """Float samples at 16 kHz, at most 30 s in each window.

        With `tail`, frames attend to silence up to 30 s, as they did in training. That silence is
        worked out once, and costs far less than real padding would.
        """
        return self._encode(windows, self._before_silence if tail else None)

    def then_silence(self, speech: Encoded) -> Encoded:
        """For the decoder, which would take the end of the frames for a gap in the speech."""
        states = self._silence["states"]
        first = max(min(len(speech.states), len(states) - _QUIET_FRAMES), 0)
        return Encoded(np.vstack([speech.states, states[first:][:_QUIET_FRAMES]]), speech.layers)

    def _encode(
        self, windows: Sequence[np.ndarray], widen: Callable[[int, list[Array]], list[Array]] | None
    ) -> list[Encoded]:
        """`widen` takes a layer's number and one window's inputs to attention, and adds a mask."""
        mels = [_log_mels(each, self.config["num_mel_bins"]) for each in windows]
        halves = self._convolve("encoder.conv2", self._convolve("encoder.conv1", mels, 1), 2)
        states = self._joined([each + self._places["encoder"][: len(each)] for each in halves])
        parts, depth = _parts(halves), self.config["encoder_layers"]
        sounds: list[np.ndarray] = []
        for index in range(depth):
            layer = f"encoder.layers.{index}"
            inputs = _cut(self._apply(f"{layer}.self_attn.qkv", states), parts)
            widened = (widen(index, each) if widen else each for each in inputs)
            states = states + self._attend(
                f"{layer}.self_attn", widened, _TAILED if widen else None
            )
            self._feed_forward(layer, states)
            if index in sound_layers(depth):
                sounds.insert(0, self._engine.get(states))
        outputs = normalise(self._engine.get(states), *self._norms["encoder"])
        return [Encoded(each, layers) for each, *layers in _cut([outputs, *sounds], parts)]

    def decode(
        self, speech: Sequence[Encoded], texts: Sequence[Text], pasts: Sequence[_Past] = ()
    ) -> list[list[np.ndarray]]:
        """For each text, read against its speech, every layer's [tokens, width] states.

        The last are normalised, ready for `logits`. With `pasts`, which start empty and are kept up
        to date, only the tokens that are new to each are read.
        """
        known = [len(past[0][0]) if past else 0 for past in pasts] or [0] * len(texts)
        pairs, put = list(zip(texts, known, strict=True)), self._engine.put
        visible = [text.visible()[first:] for text, first in pairs]
        masks = [put(np.where(each, np.float32(0), np.float32(-np.inf))[None]) for each in visible]
        places = np.concatenate([each.sum(axis=1) - 1 for each in visible])
        tokens = [token for text, first in pairs for token in text.tokens[first:]]
        states = put(self._stored(f"{_TOKENS}.weight", tokens) + self._places["decoder"][places])
        parts, frames = _parts(visible), _parts([each.states for each in speech])
        remembered, layers = all(each.memory for each in speech), []
        heard = None if remembered else self._joined([each.states for each in speech])
        for index in range(self.config["decoder_layers"]):
            layer = f"decoder.layers.{index}"
            own = _cut(self._apply(f"{layer}.self_attn.qkv", states), parts)
            for new, past in zip(own, pasts, strict=False):
                if index in past:
                    new[1:] = map(self._engine.join, zip(past[index], new[1:], strict=True))
                past[index] = new[1:]
            masked = ([*each, mask] for each, mask in zip(own, masks, strict=True))
            states = states + self._attend(f"{layer}.self_attn", masked)
            if remembered:
                memory = [list(map(put, each.memory[2 * index :][:2])) for each in speech]
            else:
                memory = _cut(self._apply(f"{layer}.encoder_attn.kv", heard), frames)
            queries = _cut(self._apply(f"{layer}.encoder_attn.q", states), parts)
            states += self._attend(f"{layer}.encoder_attn", map(list.__add__, queries, memory))
            self._feed_forward(layer, states)
            layers.append(self._engine.get(states))
        return _cut([*layers[:-1], normalise(layers[-1], *self._norms["decoder"])], parts)

    def logits(self, states: np.ndarray) -> np.ndarray:
        """[rows, vocabulary], for the token after each row of `decode`'s last layer."""
        return self._engine.get(*self._apply(_TOKENS, self._engine.put(states)))

    def remember(self, speech: Encoded) -> None:
        """Keep the keys and values of speech that is to be read often: 4 MB a second if small."""
        states = self._engine.put(speech.states)
        speech.memory = speech.memory or [
            self._engine.get(each)
            for index in range(self.config["decoder_layers"])
            for each in self._apply(f"decoder.layers.{index}.encoder_attn.kv", states)
        ]

    def extend(
        self, speech: Sequence[Encoded], starts: Sequence[Sequence[int]], most: int, end: int
    ) -> list[list[int]]:
        """Up to `most` likeliest tokens after each start. `end` and the ids above it stop one."""
        texts, going = [list(start) for start in starts], list(range(len(starts)))
        pasts: list[_Past] = [{} for _ in starts]
        for each in speech:
            self.remember(each)
        for _ in range(most):
            going = [n for n in going if len(texts[n]) < self.config["max_target_positions"]]
            if not going:
                break
            heard, own = [speech[n] for n in going], [pasts[n] for n in going]
            read = self.decode(heard, [Text(texts[n]) for n in going], own)
            best = self.logits(np.stack([layers[-1][-1] for layers in read])).argmax(axis=1)
            chosen = {
                n: token for n, token in zip(going, best.tolist(), strict=True) if token < end
            }
            for n in (going := list(chosen)):
                texts[n].append(chosen[n])
        return [text[len(start) :] for text, start in zip(texts, starts, strict=True)]

    def _before_silence(self, index: int, inputs: list[Array]) -> list[Array]:
        (queries, *own), put = inputs, self._engine.put
        later = self._silence["places"] >= len(queries)
        sizes = len(queries), int(later.sum())
        weights = np.repeat(np.log([1, _TAIL_STEP], dtype=np.float32), sizes)
        pairs = zip(own, self._silence[f"layer{index}"][:, later], strict=True)
        joined = [self._engine.join([heard, put(silent)]) for heard, silent in pairs]
        return [queries, *joined, put(np.tile(weights, (1, len(queries), 1)))]

    @cached_property
    def _silence(self) -> dict[str, np.ndarray]:
        return dict(kept(f"{_RECIPE}-{self.arithmetic}-silence", self._sources, self._hear_silence))

    def _hear_silence(self) -> dict[str, np.ndarray]:
        """A whole window's states, and each layer's keys and values at some of its places."""
        frames = len(self._places["encoder"])
        found = {"places": np.arange((frames - 1) % _TAIL_STEP, frames, _TAIL_STEP)}

        def note(index: int, inputs: list[Array]) -> list[Array]:
            pair = [self._engine.get(each)[found["places"]] for each in inputs[1:]]
            found[f"layer{index}"] = np.stack(pair)
            return [*inputs, self._engine.put(np.zeros((1, frames, frames), np.float32))]

        (silence,) = self._encode([np.zeros(frames * 2 * _HOP, np.float32)], note)
        return found | {"states": silence.states}

    def _apply(self, name: str, *inputs: Array) -> list[Array]:
        return self._engine.operations[name](*inputs)

    def _joined(self, arrays: Sequence[np.ndarray]) -> Array:
        return self._engine.put(np.concatenate(arrays))

    def _convolve(self, name: str, inputs: Sequence[np.ndarray], stride: int) -> list[np.ndarray]:
        """Three taps over each [frames, channels], as one product."""
        padded = [np.pad(each, ((1, 1), (0, 0))) for each in inputs]
        taps = [np.hstack([x[:-2:stride], x[1:-1:stride], x[2::stride]]) for x in padded]
        outputs = self._engine.get(*self._apply(name, self._joined(taps)))
        return [outputs[part] for part in _parts(taps)]

    def _attend(self, name: str, utterances: Iterable[list[Array]], by: str | None = None) -> Array:
        """From the queries, keys, values and any mask of each."""
        side, *_, kind = name.split(".")
        by = by or f"{side}.{kind}"
        mixed = [self._apply(by, *(x[None] for x in each)) for each in utterances]
        return self._apply(f"{name}.out_proj", self._engine.join([x[0] for (x,) in mixed]))[0]

    def _feed_forward(self, layer: str, states: Array) -> None:
        step = _ROWS if self.joins else len(states)
        for first in range(0, len(states), step):
            rows = states[first : first + step]
            rows += self._apply(f"{layer}.fc2", *self._apply(f"{layer}.fc1", rows))[0]

    def _names(self) -> list[str]:
        """Of every operation. The largest comes first, while memory is free."""
        names = [_TOKENS, "encoder.conv1", "encoder.conv2"]
        names += ["encoder.self_attn", _TAILED, "decoder.self_attn", "decoder.encoder_attn"]
        for side, parts in {"encoder": _SELF, "decoder": _SELF + _ACROSS}.items():
            depth = self.config[f"{side}_layers"]
            names += [f"{side}.layers.{index}.{part}" for index in range(depth) for part in parts]
        return names

    def _describe(self, name: str) -> Operation:
        parent, _, last = name.rpartition(".")
        if last.endswith("attn"):
            masked = name in (_TAILED, "decoder.self_attn")
            return Attention(self.config[f"{parent}_attention_heads"], masked)
        if name == _TOKENS:
            return Layer([self._pair("proj_out" if "proj_out.weight" in self._weights else name)])
        if last in ("qkv", "q", "kv"):
            norm = self._pair(f"{parent}_layer_norm") if "q" in last else None
            return Layer([self._pair(f"{parent}.{part}_proj") for part in last], norm)
        norm = self._pair(f"{parent}.final_layer_norm") if last == "fc1" else None
        return Layer([self._pair(name)], norm, gelu=last in ("fc1", "conv1", "conv2"))

    def _pair(self, name: str) -> Pair:
        weight = self._stored(f"{name}.weight")
        if weight.ndim == 3:  # a convolution's taps, side by side
            weight = weight.mT.reshape(len(weight), -1)
        if name.endswith(("k_proj", "proj_out", _TOKENS)):
            return weight, np.zeros(len(weight), np.float32)
        return weight, self._stored(f"{name}.bias")

    def _stored(self, key: str, rows: Sequence[int] | None = None) -> np.ndarray:
        for each in (f"model.{key}", key):
            if each in self._weights:
                return self._weights.read(each, rows).astype(np.float32, copy=False)
        raise incomplete(self.name, key)

    def _convert(self) -> dict[str, np.ndarray]:
        """Every operation's graph, to suit a float32 pass over babble and common tokens."""
        from threadpoolctl import threadpool_limits

        from earmark.features.pretrained.graphs import calibration_sound, graph_of

        typical: dict[str, np.ndarray] = {}

        def survey(name: str, *inputs: np.ndarray) -> list[np.ndarray]:
            typical[name] = inputs[0].copy()
            return from_graph(graph_of(self._describe(name)))(*inputs)

        if self.joins:
            self._engine = Engine({name: partial(survey, name) for name in self._names()})
            rng, start = np.random.default_rng(0), self.config["decoder_start_token_id"]
            common = rng.integers(min(start, 5000), size=(4, 24)).tolist()
            self.joins = False  # so that each layer meets all its rows at once
            speech = self.encode([calibration_sound(1.5, seed) for seed in range(4)])
            read = self.decode(speech, [Text([start, *tokens]) for tokens in common])
            typical[_TOKENS], self.joins = np.concatenate([layers[-1] for layers in read]), True
        with threadpool_limits(1):  # so that every job makes the same bytes
            return {
                name: graph_of(self._describe(name), self.arithmetic, typical.pop(name, None))
                for name in self._names()
            }


def _parts(arrays: Sequence[np.ndarray]) -> list[slice]:
    """Where each lies, once they are joined."""
    return [slice(*ends) for ends in pairwise(accumulate(map(len, arrays), initial=0))]


def _cut(arrays: Sequence[Array], parts: Sequence[slice]) -> list[list[Array]]:
    return [[array[part] for array in arrays] for part in parts]


def _log_mels(samples: np.ndarray, bins: int) -> np.ndarray:
    """[frames, bins], as Whisper was trained on."""
    frames = sliding_window_view(np.pad(samples, _FFT // 2, "reflect"), _FFT)[::_HOP][:-1]
    spectra = np.fft.rfft(frames * np.hanning(_FFT + 1)[:-1])
    powers = (spectra.real**2 + spectra.imag**2).astype(np.float32)
    columns, weights, starts = _mel_filters(bins)
    # A matrix product's rounding would depend on how many threads numpy has.
    logs = np.log10(np.add.reduceat(powers[:, columns] * weights, starts, axis=1).clip(min=1e-10))
    return (logs.clip(min=logs.max() - 8) + 4) / 4


@cache
def _mel_filters(bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns and weights of every filter in turn, and where each filter's begin.

    They are Slaney's: triangles of equal area, on a scale that is linear up to 1 kHz, or 15 mels.
    """
    octave = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / octave, bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(octave * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    shapes = np.array([np.interp(hertz, edges[n : n + 3], [0, 1, 0]) for n in range(bins)])
    filters, columns = shapes.nonzero()
    weights = shapes[filters, columns] * 2 / (edges[2:] - edges[:-2])[filters]
    return columns, weights.astype(np.float32), filters.searchsorted(range(bins))
