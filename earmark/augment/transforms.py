"""Import this before lhotse loads data/aug/cuts.jsonl.gz: it teaches lhotse our copies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from lhotse.augmentation import AudioTransform
from lhotse.utils import compute_num_samples

from earmark.augment.copies import Copy, Renderer
from earmark.corpus.pcm import FULL_SCALE


@dataclass
class EarmarkCopy(AudioTransform):
    copy: dict[str, Any]

    def __post_init__(self) -> None:
        self._wanted = slice(None)

    def reverse_timestamps(
        self, offset: float, duration: float | None, sampling_rate: int
    ) -> tuple[float, None]:
        """A copy depends on the whole original, so all is read, and the part asked for is noted."""
        start = compute_num_samples(offset, sampling_rate)
        end = None if duration is None else start + compute_num_samples(duration, sampling_rate)
        self._wanted = slice(start, end)
        return 0.0, None

    def __call__(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        pcm = Renderer(samples[0] * FULL_SCALE)(Copy(**self.copy))
        return pcm[None, self._wanted].astype(np.float32) / FULL_SCALE
