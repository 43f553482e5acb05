"""The small file from which every copy in a directory is made again when it is needed."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.augment.copies import Copy, Renderer, draw_copies
from earmark.config import Augment
from earmark.corpus.datadir import is_prepared, read_corpus
from earmark.corpus.pcm import read_pcm
from earmark.corpus.tables import read_table
from earmark.errors import UserError
from earmark.store.atomic import write_text

PLAN = "copies.json"
NOISE_BANK = "noise.npy"


class Original(NamedTuple):
    audio: str  # relative to the directory, so that the experiment can move
    num_samples: int
    words: list[int]  # start, end, start, end... in samples


@dataclass
class Plan:
    directory: Path
    settings: Augment
    seed: int
    originals: dict[str, Original]

    def audio(self, id: str) -> Path:
        return Path(os.path.normpath(self.directory.absolute() / self.originals[id].audio))

    def samples(self, id: str) -> np.ndarray:
        """An original's 16 kHz int16 samples."""
        return read_pcm(self.audio(id))

    def text(self, id: str) -> str:
        return self._texts.get(id, "")

    def sources(self) -> list[Path]:
        """The user's files that are read, for the stamp. Our own have stamps of their own."""
        return []

    @cached_property
    def _texts(self) -> dict[str, str]:
        return read_table(self.directory / "text")

    def copies(self, id: str) -> list[Copy]:
        _, num_samples, words = self.originals[id]
        bank = str(self.directory.absolute() / NOISE_BANK) if self.settings.noise else ""
        return draw_copies(self.settings, self.seed, id, num_samples, words, bank)

    def render(self, key: str) -> np.ndarray:
        """The samples of an original or a copy. A VTLP copy sounds as its original does."""
        if key in self.originals:
            return self.samples(key)
        for id in (key[:at] for at, letter in enumerate(key) if letter == "-"):
            for copy in self.copies(id) if id in self.originals else []:
                if key == f"{id}-{copy.name}":
                    return Renderer(self.samples(id))(copy)
        raise UserError(f"{self.directory} has no utterance or copy {key}. See its utt2spk.")

    def write(self, folder: Path) -> None:
        content = {"settings": self.settings.model_dump(mode="json"), "seed": self.seed}
        write_text(folder / PLAN, json.dumps(content | {"originals": self.originals}))

    @staticmethod
    def read(directory: Path) -> "Plan":
        """A prepared corpus or a plain Kaldi directory, which has no plan, has no copies."""
        if not (directory / PLAN).is_file() and not is_prepared(directory):
            from earmark.augment.plain import PlainPlan  # only it needs the decoders

            return PlainPlan(directory)
        if not (directory / PLAN).is_file():
            originals = {
                u.id: Original(str(u.audio), u.num_samples, []) for u in read_corpus(directory)
            }
            return Plan(directory, Augment(enabled=False), 0, originals)
        content = json.loads((directory / PLAN).read_bytes())
        originals = {id: Original(*fields) for id, fields in content["originals"].items()}
        return Plan(directory, Augment(**content["settings"]), content["seed"], originals)
