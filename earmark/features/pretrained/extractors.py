"""The `encoder` and `gop` kinds of feature. Only extracting opens a model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from earmark.config import Config
from earmark.corpus.utterance import RATE
from earmark.errors import UserError
from earmark.features.kinds import Extractor
from earmark.features.pretrained.arithmetic import arithmetic
from earmark.features.pretrained.names import fetch, has_ctc_head, read_json, unloadable
from earmark.features.pretrained.summary import Summary
from earmark.features.pretrained.waveform import speech_and_runs, windows
from earmark.phonetics.lexicon import Lexicon, read_lexicon
from earmark.phonetics.prompts import Word, read_prompt

if TYPE_CHECKING:
    from earmark.features.pretrained.wav2vec2 import Wav2vec2
    from earmark.features.pretrained.whisper import Whisper

_Batch = list[tuple[np.ndarray, np.ndarray, tuple[Word, ...]]]  # samples, their runs, and words
_BATCH = 16 * RATE  # samples: enough that the decoder's weights are fetched for many tokens


class EncoderSummaries(Extractor):
    detailed = True  # or else rows hold only the sound, its spread, the prompt and the words

    def __init__(self, config: Config) -> None:
        self.config = config
        self.reads_prompts = config.encoder.prompt

    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        return next(self.extract_all([(pcm, text)]))

    def extract_all(self, speech: Iterable[tuple[np.ndarray, str]]) -> Iterator[np.ndarray]:
        """On one thread. Processes that are forked once the model is open share its weights."""
        for batch in self._batches(speech):
            unknown = None if self.reads_prompts and self.detailed else ()  # None is transcribed
            heard = [(windows(samples), words or unknown) for samples, _, words in batch]
            summaries = self.listener.summarise(heard, self.detailed)
            for (_, runs, _), summary in zip(batch, summaries, strict=True):
                placed = replace(summary, runs=runs.ravel() / RATE)
                yield self._row(placed if self.detailed else summary)

    def arithmetic(self) -> str:
        return arithmetic(self.config.encoder.precision)

    @cached_property
    def listener(self) -> "Whisper | Wav2vec2":
        return _open_model(self.config.encoder.model, self.config)

    def _batches(self, speech: Iterable[tuple[np.ndarray, str]]) -> Iterator[_Batch]:
        batch: _Batch = []
        size = 0
        for pcm, text in speech:
            samples, runs = speech_and_runs(pcm, self.config.front_end)
            if batch and not (self.listener.joins and size + len(samples) <= _BATCH):
                yield batch
                batch, size = [], 0
            words = read_prompt(text, self.config.language).words if self.reads_prompts else ()
            batch.append((samples, runs, words))
            size += len(samples)
        if batch:
            yield batch

    def _row(self, summary: Summary) -> np.ndarray:
        return summary.to_matrix()


class WordScores(EncoderSummaries):
    """For a `gop` model of its own. The encoder's model scores the words in the same pass."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.reads_prompts = True

    @cached_property
    def listener(self) -> "Whisper | Wav2vec2":
        assert self.config.gop.model
        return _open_model(self.config.gop.model, self.config)

    def _row(self, summary: Summary) -> np.ndarray:
        return replace(
            summary, sound=np.empty(0), spread=np.empty(0), prompt=np.empty(0)
        ).to_matrix()


def _open_model(name: str, config: Config) -> "Whisper | Wav2vec2":
    folder, numbers = fetch(name, config.language), arithmetic(config.encoder.precision)
    try:
        description = read_json(folder / "config.json")
    except ValueError as error:
        raise unloadable(name, f"config.json: {error}") from None
    if description.get("model_type") == "whisper":
        from earmark.features.pretrained.whisper import Whisper

        return Whisper(name, folder, config.language, numbers, config.front_end.silent_tail)
    from earmark.features.pretrained.wav2vec2 import Wav2vec2

    entries = read_lexicon(config.lexicon) if config.lexicon else None
    model = Wav2vec2(name, folder, Lexicon(config.language, entries), numbers)
    if name == config.gop.model and not has_ctc_head(description):
        raise UserError(
            f"The model {name} has no CTC head, so it cannot score words. Set gop.model to a"
            " recogniser, such as facebook/wav2vec2-base-960h."
        )
    return model
