"""The `rooms` kind of feature: the encoder's summary of each copy in another room, a row each."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from earmark.augment.rooms import in_room
from earmark.features.pretrained.extractors import EncoderSummaries


class InRooms(EncoderSummaries):
    detailed = False

    def extract_all(self, speech: Iterable[tuple[np.ndarray, str]]) -> Iterator[np.ndarray]:
        numbers = range(1, self.config.augment.rooms + 1)
        rows = super().extract_all((in_room(pcm, n), text) for pcm, text in speech for n in numbers)
        while copies := list(islice(rows, len(numbers))):
            yield np.vstack(copies)
