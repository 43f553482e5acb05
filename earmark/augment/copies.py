"""What each copy of an utterance is, and how it sounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from random import Random

import numpy as np
import soxr

from earmark.augment.noise import SYNTHETIC, add_noise, noise_loop
from earmark.config import Augment
from earmark.corpus.pcm import to_pcm
from earmark.corpus.utterance import RATE
from earmark.jobs.seeds import derive_seed

_HALF_FADE = RATE // 400  # joins are cross-faded over 5 ms


@dataclass(frozen=True)
class Copy:
    name: str
    noise: str = ""  # a source of `noise_loop`
    snr_db: float = 0.0
    position: float = 0.0  # where in the loop the noise starts, from 0 to 1
    edges: Sequence[int] = ()  # samples of the original; between neighbours, one factor holds
    factors: Sequence[float] = ()
    warp: float = 1.0

    def new_edges(self) -> list[int]:
        stretches = zip(pairwise(self.edges), self.factors, strict=True)
        return [0, *accumulate(round((end - start) / factor) for (start, end), factor in stretches)]

    def num_samples(self, original: int) -> int:
        return self.new_edges()[-1] if self.factors else original

    def follow(self, samples: Sequence[int]) -> list[float]:
        """Where these points of the original fall in the copy."""
        if not self.factors:
            return list(samples)
        return np.interp(samples, self.edges, self.new_edges()).tolist()


def draw_copies(
    settings: Augment, seed: int, id: str, num_samples: int, words: Sequence[int], bank: str
) -> list[Copy]:
    """`words` holds each word's first sample and the one after its last; `bank`, recorded noise."""
    if not settings.enabled:
        return []

    def random(name: str) -> Random:
        return Random(derive_seed(seed, id, name))

    sources = {"a": bank, "b": bank} if settings.noise else {name: name for name in SYNTHETIC}
    noisy = [
        Copy(name := f"noise_{label}{snr:g}", source, snr, position=random(name).random())
        for label, source in sources.items()
        for snr in settings.snrs_db
    ]
    speeds, by_word = settings.speeds, []
    whole = [Copy(f"sp{speed:g}", edges=(0, num_samples), factors=(speed,)) for speed in speeds]

    edges, starts = sorted({0, *words, num_samples}), set(words[::2])
    for number in range(1, len(speeds) + 1):
        draw = random(name := f"wsp{number}").random
        factors = [speeds[int(draw() * len(speeds))] if at in starts else 1.0 for at in edges[:-1]]
        by_word.append(Copy(name, edges=edges, factors=factors))
    warped = [Copy(f"vtlp{warp:g}", warp=warp) for warp in settings.warps]
    kinds = {"noise": noisy, "speed": whole, "word_speed": by_word, "vtlp": warped}
    return [copy for kind, own in kinds.items() if kind in settings.kinds for copy in own]


class Renderer:
    """Renders one utterance's copies. Each speed is resampled once, for all copies that use it."""

    def __init__(self, pcm: np.ndarray) -> None:
        self.samples = pcm.astype(np.float32)
        self._at_speed: dict[float, np.ndarray] = {}

    def __call__(self, copy: Copy) -> np.ndarray:
        """16-bit samples, so that features are those of the audio that wav.scp gives."""
        if copy.noise:
            loop = noise_loop(copy.noise)
            return to_pcm(add_noise(self.samples, loop, copy.position, copy.snr_db))
        return to_pcm(self._spliced(copy) if copy.factors else self.samples)

    def _padded_at(self, speed: float) -> np.ndarray:
        if speed not in self._at_speed:
            samples = (
                self.samples if speed == 1 else soxr.resample(self.samples, RATE * speed, RATE)
            )
            padded = np.zeros(len(samples) + 2 * _HALF_FADE + 2, np.float32)
            padded[_HALF_FADE : _HALF_FADE + len(samples)] = samples
            self._at_speed[speed] = padded
        return self._at_speed[speed]

    def _spliced(self, copy: Copy) -> np.ndarray:
        """Each stretch is cut from the whole utterance at its speed, with a little to spare."""
        new_edges, fade = copy.new_edges(), 2 * _HALF_FADE
        out = np.empty(new_edges[-1] + fade, np.float32)
        stretches = zip(copy.edges, copy.factors, pairwise(new_edges), strict=False)
        for edge, factor, (start, end) in stretches:
            first = round(edge / factor)
            piece = self._padded_at(factor)[first : first + end - start + fade]
            kept = fade if start else 0
            if start:
                out[start : start + fade] += _RAMP * (piece[:fade] - out[start : start + fade])
            out[start + kept : end + fade] = piece[kept:]
        return out[_HALF_FADE:-_HALF_FADE]


_RAMP = (np.sin(np.linspace(0, np.pi / 2, 2 * _HALF_FADE)) ** 2).astype(np.float32)
