"""Whisper's network. A batch's utterances are joined end to end, and none is padded to 30 s."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.corpus.utterance import RATE
from earmark.features.pretrained import products
from earmark.features.pretrained.arithmetic import for_width
from earmark.features.pretrained.loading import incomplete, kept, read_weights
from earmark.features.pretrained.names import read_json, weight_files
from earmark.features.pretrained.products import Int8Linear, attend, one_thread
from earmark.features.pretrained.summary import sound_layers
from earmark.jobs.cores import available_cores

_FFT, _HOP = 400, 160
_PACKERS = 4  # threads, for under a second
_TOKENS = "decoder.embed_tokens"  # its weights also give the logits
_FUSED = {"qkv": ("q_proj", "k_proj", "v_proj"), "kv": ("k_proj", "v_proj")}
_RECIPE = f"whisper.1-{products.RECIPE}"  # changes with the layers' names and `_convert`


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
        self.arithmetic = arithmetic = for_width(arithmetic, self.config["d_model"])
        self.joins = arithmetic.startswith("int8")  # float sums would vary with the batch
        self.device = "cuda" if arithmetic.endswith("cuda") else "cpu"
        self._weights = read_weights(name, folder)
        self._vectors: dict[str, Tensor] = {}
        self._layers: dict[str, Callable[[Tensor], Tensor]] = {}
        self._surveys: dict[str, products.Channels] | None = None  # only while converting
        if arithmetic.startswith("int8"):
            # The survey's float sums, and so the levels, differ a little between processors.
            sources = [folder / "config.json", *weight_files(folder)]
            self._pack(kept(f"{_RECIPE}-{arithmetic}", sources, self._convert))

    @one_thread()
    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoded]:
        """Float samples at 16 kHz, at most 30 s in each window."""
        mels = [_log_mels(each, self.config["num_mel_bins"]).to(self.device) for each in windows]
        halves = self._convolve("encoder.conv2", self._convolve("encoder.conv1", mels, 1), 2)
        places = self._vector("encoder.embed_positions.weight")
        states = torch.cat([each + places[: len(each)] for each in halves])
        lengths, depth = [len(each) for each in halves], self.config["encoder_layers"]
        sounds: list[list[np.ndarray]] = []
        for index in range(depth):
            layer = f"encoder.layers.{index}"
            self._attend_within(layer, states, lengths, [None] * len(lengths))
            self._feed_forward(layer, states)
            if index in sound_layers(depth):
                sounds.insert(0, _split(states.clone(), lengths))
        outputs = _split(self._normalise("encoder.layer_norm", states), lengths)
        return [Encoded(each, layers) for each, *layers in zip(outputs, *sounds, strict=True)]

    @one_thread()
    def decode(self, speech: Sequence[Encoded], texts: Sequence[Text]) -> list[list[np.ndarray]]:
        """For each text, read against its speech, every layer's [tokens, width] states.

        The last are normalised, ready for `logits`.
        """
        masks = [self._tensor(text.visible()) for text in texts]
        lengths, frames = [len(mask) for mask in masks], [len(each.states) for each in speech]
        tokens = torch.tensor([token for text in texts for token in text.tokens])
        places = torch.cat([mask.sum(dim=1) - 1 for mask in masks])
        states = self._stored(f"{_TOKENS}.weight")[tokens].to(self.device, torch.float32)
        states += self._vector("decoder.embed_positions.weight")[places]
        heard, layers = self._tensor(np.concatenate([each.states for each in speech])), []
        for index in range(self.config["decoder_layers"]):
            layer = f"decoder.layers.{index}"
            self._attend_within(layer, states, lengths, masks)
            memory: Sequence[Tensor]
            if all(each.memory for each in speech):
                memory = [self._tensor(each.memory[index]) for each in speech]
            else:
                memory = self._linear(f"{layer}.encoder_attn.kv", heard).split(frames)
            self._attend_across(layer, states, lengths, memory)
            self._feed_forward(layer, states)
            layers.append(states.clone())
        layers[-1] = self._normalise("decoder.layer_norm", states)
        return [list(each) for each in zip(*(_split(x, lengths) for x in layers), strict=True)]

    @one_thread()
    def logits(self, states: np.ndarray) -> np.ndarray:
        """[rows, vocabulary], for the token after each row of `decode`'s last layer."""
        return self._linear(_TOKENS, self._tensor(states)).cpu().numpy()

    @one_thread()
    def remember(self, speech: Encoded) -> None:
        """Keep the keys and values of speech that is to be read often: 4 MB a second if small."""
        speech.memory = speech.memory or [
            self._linear(f"decoder.layers.{index}.encoder_attn.kv", self._tensor(speech.states))
            .cpu()
            .numpy()
            for index in range(self.config["decoder_layers"])
        ]

    def extend(
        self, speech: Sequence[Encoded], starts: Sequence[Sequence[int]], most: int, end: int
    ) -> list[list[int]]:
        """Up to `most` likeliest tokens after each start. `end` and the ids above it stop one."""
        texts, going = [list(start) for start in starts], list(range(len(starts)))
        for each in speech:
            self.remember(each)
        for _ in range(most):
            going = [n for n in going if len(texts[n]) < self.config["max_target_positions"]]
            if not going:
                break
            read = self.decode([speech[n] for n in going], [Text(texts[n]) for n in going])
            best = self.logits(np.stack([layers[-1][-1] for layers in read])).argmax(axis=1)
            chosen = {
                n: token for n, token in zip(going, best.tolist(), strict=True) if token < end
            }
            for n in (going := list(chosen)):
                texts[n].append(chosen[n])
        return [text[len(start) :] for text, start in zip(texts, starts, strict=True)]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _convolve(self, name: str, inputs: Sequence[Tensor], stride: int) -> Sequence[Tensor]:
        """Three taps over each [frames, channels], as one product."""
        padded = [functional.pad(each, (0, 0, 1, 1)) for each in inputs]
        taps = [each.unfold(0, 3, stride).mT.flatten(1) for each in padded]
        return _gelu(self._linear(name, torch.cat(taps))).split([len(each) for each in taps])

    def _attend_within(
        self, layer: str, states: Tensor, lengths: list[int], masks: Sequence[Tensor | None]
    ) -> None:
        name = f"{layer}.self_attn"
        joined = self._linear(f"{name}.qkv", self._normalise(f"{name}_layer_norm", states))
        joined = joined.view(len(states), 3, self._heads(layer), -1)
        mixed = torch.empty_like(joined[:, 0])
        for each, out, mask in zip(joined.split(lengths), mixed.split(lengths), masks, strict=True):
            out.copy_(attend(each[:, 0], each[:, 1], each[:, 2], self.arithmetic, mask))
        states += self._linear(f"{name}.out_proj", mixed.flatten(1))

    def _attend_across(
        self, layer: str, states: Tensor, lengths: list[int], memory: Sequence[Tensor]
    ) -> None:
        name = f"{layer}.encoder_attn"
        queries = self._linear(f"{name}.q_proj", self._normalise(f"{name}_layer_norm", states))
        queries = queries.view(len(states), self._heads(layer), -1)
        for each, pairs in zip(queries.split(lengths), memory, strict=True):
            pairs = pairs.view(len(pairs), 2, *each.shape[1:])
            each.copy_(attend(each, pairs[:, 0], pairs[:, 1], self.arithmetic))
        states += self._linear(f"{name}.out_proj", queries.flatten(1))

    def _feed_forward(self, layer: str, states: Tensor) -> None:
        for rows in states.split(products.ROWS) if self.arithmetic.startswith("int8") else [states]:
            hidden = self._linear(
                f"{layer}.fc1", self._normalise(f"{layer}.final_layer_norm", rows)
            )
            rows += self._linear(f"{layer}.fc2", _gelu(hidden))

    def _heads(self, layer: str) -> int:
        return self.config[f"{layer.partition('.')[0]}_attention_heads"]

    def _normalise(self, name: str, states: Tensor) -> Tensor:
        gain, bias = self._vector(f"{name}.weight"), self._vector(f"{name}.bias")
        return functional.layer_norm(states, gain.shape, gain, bias)

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        if name not in self._layers:
            weight, bias = self._matrix(name)
            if self._surveys is not None:
                self._surveys[name] = products.survey(inputs)
                return functional.linear(inputs, weight, bias)
            if self.arithmetic == "float32-onednn":
                self._layers[name] = products.FloatLinear(weight, bias)
            else:
                self._layers[name] = partial(functional.linear, weight=weight, bias=bias)
        return self._layers[name](inputs)

    def _matrix(self, name: str) -> tuple[Tensor, Tensor | None]:
        """A layer's float32 weight and bias. Layers that share their input are stacked."""
        if name == _TOKENS:
            own = self._weights.get("proj_out.weight")
            weight = self._stored(f"{name}.weight") if own is None else own
            return weight.to(self.device, torch.float32), None
        parent, _, last = name.rpartition(".")
        weights, biases = [], []
        for part in _FUSED.get(last, [last]):
            weight = self._stored(f"{parent}.{part}.weight")
            weights.append(weight.mT.flatten(1) if weight.ndim == 3 else weight)
            unbiased = part == "k_proj"
            biases.append(weight[:, 0] * 0 if unbiased else self._stored(f"{parent}.{part}.bias"))
        weight, bias = (torch.cat(x).to(self.device, torch.float32) for x in (weights, biases))
        return weight, bias

    def _vector(self, key: str) -> Tensor:
        if key not in self._vectors:
            self._vectors[key] = self._stored(key).to(self.device, torch.float32, copy=True)
        return self._vectors[key]

    def _stored(self, key: str) -> Tensor:
        for each in (f"model.{key}", key):
            if each in self._weights:
                return self._weights[each]
        raise incomplete(self.name, key)

    def _convert(self) -> dict[str, Tensor]:
        """The layers in int8, to suit a float32 pass over babble and common tokens."""
        chosen, self.arithmetic, self._surveys = self.arithmetic, "float32", {}
        rng, start = np.random.default_rng(0), self.config["decoder_start_token_id"]
        common = rng.integers(min(start, 5000), size=(4, 24)).tolist()
        with one_thread():
            speech = self.encode([products.calibration_sound(1.5, seed) for seed in range(4)])
            read = self.decode(speech, [Text([start, *tokens]) for tokens in common])
            last = products.survey(self._tensor(np.concatenate([layers[-1] for layers in read])))
            surveys, self.arithmetic, self._surveys = {_TOKENS: last} | self._surveys, chosen, None
            return {
                f"{name}/{key}": part
                for name, channels in surveys.items()  # the largest first, while memory is free
                for key, part in products.quantise(*self._matrix(name), channels).items()
            }

    def _pack(self, converted: Mapping[str, Tensor]) -> None:
        """Into oneDNN's own layout, which is most of the time that loading takes."""

        def packed(name: str) -> Int8Linear:
            parts = {key: converted[f"{name}/{key}"] for key in products.PARTS}
            return Int8Linear(parts, self.arithmetic)

        names = sorted({key.partition("/")[0] for key in converted})
        with one_thread(), ThreadPoolExecutor(min(available_cores(), _PACKERS)) as pool:
            self._layers = dict(zip(names, pool.map(packed, names), strict=True))


def _split(states: Tensor, lengths: list[int]) -> list[np.ndarray]:
    return np.split(states.cpu().numpy(), np.cumsum(lengths[:-1]))


def _gelu(states: Tensor) -> Tensor:
    return torch.ops.aten.gelu_.default(states)


def _log_mels(samples: np.ndarray, bins: int) -> Tensor:
    """[frames, bins], as Whisper was trained on."""
    window = torch.hann_window(_FFT)
    spectra = torch.stft(torch.tensor(samples), _FFT, _HOP, window=window, return_complex=True)
    spectra = spectra.T[:-1]
    powers = spectra.real**2 + spectra.imag**2
    logs = (powers @ _mel_filters(bins)).clamp_(min=1e-10).log10_()
    return (torch.maximum(logs, logs.max() - 8) + 4) / 4


@cache
def _mel_filters(bins: int) -> Tensor:
    """Slaney's: triangles of equal area, on a scale that is linear up to 1 kHz, or 15 mels."""
    octave = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / octave, bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(octave * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    shapes = [np.interp(hertz, edges[n : n + 3], [0, 1, 0]) for n in range(bins)]
    return torch.tensor(np.transpose(shapes) * 2 / (edges[2:] - edges[:-2]), dtype=torch.float32)
