"""What a pretrained model makes of one utterance, and how an ark holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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


class Sound:
    """Gathers an utterance's windows. It keeps little of each, so that a passage fits in memory."""

    def __init__(self, detailed: bool) -> None:
        self._detailed, self._count = detailed, 0
        self._sums, self._squares, self._frames = (list[np.ndarray]() for _ in range(3))

    def add(self, layers: Sequence[np.ndarray]) -> None:
        """One window's `sound_layers`, each [frames, width]."""
        self._count += len(layers[0])
        self._sums.append(np.concatenate([layer.sum(axis=0) for layer in layers]))
        self._squares.append(np.square(layers[-1]).sum(axis=0, dtype=float))
        if self._detailed:
            # The top layer tells phones apart best, and a lower one says when they change.
            top, lower = (
                layer / (layer.std(axis=1, keepdims=True) + 1e-6)
                for layer in (layers[0], layers[len(layers) // 3])
            )
            self._frames.append(top + lower)

    def summary(self) -> Summary:
        sound, squares = (np.sum(x, axis=0) / self._count for x in (self._sums, self._squares))
        spread = np.sqrt((squares - sound[-len(squares) :] ** 2).clip(0), dtype=np.float32)
        return Summary(
            sound, spread=spread, frames=pack(self._frames) if self._frames else _nothing()
        )


def pack(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Blocks of [rows, width] in a sixth of the space: a channel has 16 levels across its range."""
    low = np.min([block.min(axis=0) for block in blocks], axis=0)
    step = (np.max([block.max(axis=0) for block in blocks], axis=0) - low) / _TOP
    levels = np.vstack([np.rint((x - low) / step.clip(1e-30)).astype(np.uint8) for x in blocks])
    digits = np.pad(levels.ravel(), (0, -levels.size % len(_SHIFTS))).reshape(len(_SHIFTS), -1)
    numbers = sum(row.astype(np.int32) << shift for row, shift in zip(digits, _SHIFTS, strict=True))
    return np.concatenate([levels.shape, low, step, numbers], dtype=np.float32)


def unpack(packed: np.ndarray) -> np.ndarray:
    rows, width = packed[:2].astype(int)
    low, step, numbers = np.split(packed[2:], [width, 2 * width])
    numbers = numbers.astype(np.int32)
    levels = np.concatenate([(numbers >> shift).astype(np.uint8) & _TOP for shift in _SHIFTS])
    states = step * levels[: rows * width].reshape(rows, width)
    states += low
    return states


def goodness(log_probabilities: np.ndarray) -> np.ndarray:
    """0 for a certain word, and negative otherwise. The logarithm stops one word from ruling."""
    return -np.log1p(-np.nan_to_num(log_probabilities.astype(float), nan=_UNSCORED).clip(max=0))


def sound_layers(depth: int) -> range:
    """The encoder layers of the sound view, counted from 0: evenly spaced, from the top."""
    return range(depth - 1, -1, -max(depth // _SOUND_LAYERS, 1))[:_SOUND_LAYERS]
