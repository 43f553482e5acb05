"""What a pretrained model makes of one utterance, and how an ark holds it."""

from dataclasses import dataclass, field

import numpy as np

_UNSCORED = -50.0  # nats: below what a recogniser gives a word that was said at all
_SOUND_LAYERS = 6
_GAIN_FOLLOWS = -1  # no size is negative, so rows that were stored without a gain still open


def _nothing() -> np.ndarray:
    return np.empty(0, np.float32)


@dataclass(frozen=True)
class Summary:
    sound: np.ndarray  # encoder states, averaged over frames, layer after layer
    prompt: np.ndarray = field(default_factory=_nothing)  # decoder states, averaged over tokens
    words: np.ndarray = field(default_factory=_nothing)  # log probabilities; NaN if unscored
    gain: float = np.nan  # nats a word by which the speech makes the prompt likelier than silence

    def to_matrix(self) -> np.ndarray:
        """One row: the first two parts' sizes, then the three parts. Any gain comes before."""
        head = [] if np.isnan(self.gain) else [_GAIN_FOLLOWS, self.gain]
        head += [len(self.sound), len(self.prompt)]
        return np.concatenate([head, self.sound, self.prompt, self.words], dtype=np.float32)[None]

    @staticmethod
    def from_matrix(matrix: np.ndarray) -> "Summary":
        row, gain = matrix[0], np.nan
        if row[0] == _GAIN_FOLLOWS:
            row, gain = row[2:], float(row[1])
        sound, prompt, words = np.split(row[2:], row[:2].astype(int).cumsum())
        return Summary(sound, prompt, words, gain)


def goodness(log_probabilities: np.ndarray) -> np.ndarray:
    """0 for a certain word, and negative otherwise. The logarithm stops one word from ruling."""
    return -np.log1p(-np.nan_to_num(log_probabilities.astype(float), nan=_UNSCORED).clip(max=0))


def sound_layers(depth: int) -> range:
    """The encoder layers of the sound view, counted from 0: evenly spaced, from the top."""
    return range(depth - 1, -1, -max(depth // _SOUND_LAYERS, 1))[:_SOUND_LAYERS]
