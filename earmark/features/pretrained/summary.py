"""What a pretrained model makes of one utterance, and how an ark holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

FRAME_RATE = 50  # of every model's states, a second
_UNSCORED = -50.0  # nats: below what a recogniser gives a word that was said at all
_SOUND_LAYERS = 6
# No size is negative, so these tell the layouts of a row apart, and 0.1.0's rows still open.
_GAIN_FOLLOWS, _ALL_FOLLOWS = -1, -2
_ARRAYS = ("sound", "prompt", "words", "spread", "runs", "word_states", "frames")
_SHIFTS = np.arange(0, 24, 4, dtype=np.int32)  # a float32 holds six 4-bit levels exactly
_TOP = 15


def _nothing() -> np.ndarray:
    return np.empty(0, np.float32)


@dataclass(frozen=True)
class Summary:
    """Every array is flat, and is empty where the model or the row has no such part."""

    sound: np.ndarray  # encoder states, averaged over frames, layer after layer
    prompt: np.ndarray = field(default_factory=_nothing)  # decoder states, averaged over tokens
    words: np.ndarray = field(default_factory=_nothing)  # log probabilities; NaN if unscored
    gain: float = np.nan  # nats a word by which the speech makes the prompt likelier than silence
    spread: np.ndarray = field(default_factory=_nothing)  # the lowest layer's deviation over frames
    runs: np.ndarray = field(
        default_factory=_nothing
    )  # seconds: each heard stretch's start, length
    word_states: np.ndarray = field(
        default_factory=_nothing
    )  # packed: the decoder's, for each word
    frames: np.ndarray = field(default_factory=_nothing)  # packed: the encoder's, for each frame
    language: float = np.nan  # the log probability that the speech is in the config's language
    transcript: str = ""  # what the recogniser heard, if that was read for want of a prompt

    def to_matrix(self) -> np.ndarray:
        """One row: the numbers, the size of each part but the last, and then the parts."""
        parts = [np.frombuffer(self.transcript.encode(), np.uint8)]
        parts += [getattr(self, name) for name in _ARRAYS]
        numbers = [self.gain, self.language]
        head = [_ALL_FOLLOWS, *np.isfinite(numbers), *np.nan_to_num(numbers), *map(len, parts[:-1])]
        return np.concatenate([head, *parts], dtype=np.float32)[None]

    @staticmethod
    def from_matrix(matrix: np.ndarray) -> "Summary":
        row, gain = matrix[0], np.nan
        if row[0] == _ALL_FOLLOWS:
            gain, language = np.where(row[1:3], row[3:5], np.nan).tolist()
            text, *arrays = _parts(row[5:], len(_ARRAYS))
            transcript = text.astype(np.uint8).tobytes().decode()
            named = dict(zip(_ARRAYS, arrays, strict=True))
            return Summary(**named, gain=gain, language=language, transcript=transcript)
        if row[0] == _GAIN_FOLLOWS:
            row, gain = row[2:], float(row[1])
        sound, prompt, words = _parts(row, 2)
        return Summary(sound, prompt, words, gain)


def _parts(row: np.ndarray, sizes: int) -> list[np.ndarray]:
    return np.split(row[sizes:], row[:sizes].astype(int).cumsum())


def summarise_sound(windows: Sequence[Sequence[np.ndarray]], detailed: bool) -> Summary:
    """From each window's `sound_layers`, which are [frames, width]."""
    layers = [np.concatenate(layer) for layer in zip(*windows, strict=True)]
    sound = np.concatenate([layer.mean(axis=0) for layer in layers])
    summary = Summary(sound, spread=layers[-1].std(axis=0))
    if not detailed:
        return summary
    # The top layer tells phones apart best, and those below it say more exactly when they change.
    chosen = layers[0], layers[len(layers) // 3]
    frames = sum(layer / (layer.std(axis=1, keepdims=True) + 1e-6) for layer in chosen)
    return replace(summary, frames=pack(np.asarray(frames)))


def pack(states: np.ndarray) -> np.ndarray:
    """[rows, width] in a sixth of the space: each channel has 16 levels across its range."""
    low = states.min(axis=0)
    step = (states.max(axis=0) - low) / _TOP
    levels = np.rint((states - low) / step.clip(1e-30)).astype(np.int32).ravel()
    levels = np.pad(levels, (0, -len(levels) % len(_SHIFTS))).reshape(len(_SHIFTS), -1)
    numbers = (levels << _SHIFTS[:, None]).sum(axis=0)
    return np.concatenate([states.shape, low, step, numbers], dtype=np.float32)


def unpack(packed: np.ndarray) -> np.ndarray:
    rows, width = packed[:2].astype(int)
    low, step, numbers = np.split(packed[2:], [width, 2 * width])
    levels = (numbers.astype(np.int32) >> _SHIFTS[:, None]) & _TOP
    return low + step * levels.ravel()[: rows * width].reshape(rows, width).astype(np.float32)


def goodness(log_probabilities: np.ndarray) -> np.ndarray:
    """0 for a certain word, and negative otherwise. The logarithm stops one word from ruling."""
    return -np.log1p(-np.nan_to_num(log_probabilities.astype(float), nan=_UNSCORED).clip(max=0))


def sound_layers(depth: int) -> range:
    """The encoder layers of the sound view, counted from 0: evenly spaced, from the top."""
    return range(depth - 1, -1, -max(depth // _SOUND_LAYERS, 1))[:_SOUND_LAYERS]
