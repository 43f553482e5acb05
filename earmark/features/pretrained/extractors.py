"""The `encoder` and `gop` kinds of feature. Only `extract` imports torch and transformers."""

from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from earmark.config import Config
from earmark.errors import UserError
from earmark.features.kinds import Extractor
from earmark.features.pretrained.summary import Summary
from earmark.features.pretrained.waveform import speech_samples, windows
from earmark.phonetics.lexicon import Lexicon, read_lexicon, words_of

if TYPE_CHECKING:
    from earmark.features.pretrained.wav2vec2 import Wav2vec2
    from earmark.features.pretrained.whisper import Whisper


class EncoderSummaries(Extractor):
    def __init__(self, config: Config) -> None:
        self.config = config

    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        return self.summarise(pcm, text if self.config.encoder.prompt else "").to_matrix()

    def summarise(self, pcm: np.ndarray, text: str) -> Summary:
        words = words_of(text, self.config.language)
        return self.listener.summarise(windows(speech_samples(pcm, self.config.front_end)), words)

    @cached_property
    def listener(self) -> "Whisper | Wav2vec2":
        return _open_model(self.config.encoder.model, self.config)


class WordScores(EncoderSummaries):
    """For a `gop` model of its own. The encoder's model scores the words in the same pass."""

    def extract(self, pcm: np.ndarray, text: str = "") -> np.ndarray:
        return Summary(np.empty(0), words=self.summarise(pcm, text).words).to_matrix()

    @cached_property
    def listener(self) -> "Whisper | Wav2vec2":
        assert self.config.gop.model
        return _open_model(self.config.gop.model, self.config)


def _open_model(name: str, config: Config) -> "Whisper | Wav2vec2":
    if not find_spec("transformers"):
        raise UserError(
            f"The model {name} needs the pretrained extra. Run: pip install transformers"
        )
    from transformers import MODEL_FOR_CTC_MAPPING, AutoConfig

    from earmark.features.pretrained.loading import load
    from earmark.features.pretrained.wav2vec2 import Wav2vec2
    from earmark.features.pretrained.whisper import Whisper

    description = load(AutoConfig, name)
    if description.model_type == "whisper":
        return Whisper(name, config.language)
    if type(description) not in MODEL_FOR_CTC_MAPPING:
        raise UserError(
            f"The model {name} is a {description.model_type}. Choose a Whisper model, or one of"
            " the wav2vec2 family."
        )
    has_ctc = any(each.endswith("ForCTC") for each in description.architectures or [])
    if name == config.gop.model and not has_ctc:
        raise UserError(
            f"The model {name} has no CTC head, so it cannot score words. Set gop.model to a"
            " recogniser, such as facebook/wav2vec2-base-960h."
        )
    entries = read_lexicon(config.lexicon) if config.lexicon else None
    return Wav2vec2(name, has_ctc, Lexicon(config.language, entries))
