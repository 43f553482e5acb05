"""wav2vec2, HuBERT, WavLM and their kin: transformers' own networks, with quicker products."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from earmark.corpus.utterance import RATE
from earmark.errors import UserError
from earmark.features.pretrained.arithmetic import for_width
from earmark.features.pretrained.ctc import Vocabulary
from earmark.features.pretrained.loading import incomplete
from earmark.features.pretrained.names import adapter_language, has_ctc_head, read_json, unloadable
from earmark.features.pretrained.products import one_thread, to_int8
from earmark.features.pretrained.summary import Sound, Summary, sound_layers
from earmark.phonetics.lexicon import Lexicon
from earmark.phonetics.prompts import Word


class Wav2vec2:
    joins = False  # its normalisation and convolutions reach across a whole input

    def __init__(self, name: str, folder: Path, lexicon: Lexicon, arithmetic: str) -> None:
        self.name, self.folder, self.lexicon = name, folder, lexicon
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        description = self._load(transformers.AutoConfig)
        if type(description) not in transformers.MODEL_FOR_CTC_MAPPING:
            raise UserError(
                f"The model {name} is a {description.model_type}. Choose a Whisper model, or one"
                " of the wav2vec2 family."
            )
        self.has_ctc = has_ctc_head(description.to_dict())
        self.prepare = self._load(transformers.AutoFeatureExtractor)
        self.model = self._load_weights().to("cuda" if arithmetic.endswith("cuda") else "cpu")
        torch.backends.cudnn.allow_tf32 = False
        if for_width(arithmetic, description.hidden_size).startswith("int8"):
            to_int8(self.model, self._hear, arithmetic)

    @one_thread()
    def summarise(
        self, batch: Sequence[tuple[list[np.ndarray], Sequence[Word] | None]], detailed: bool = True
    ) -> list[Summary]:
        """From each utterance's windows and words. If not `detailed`, only to score it whole."""
        return [self._summarise(x, [w.label for w in words or ()], detailed) for x, words in batch]

    def _summarise(self, windows: list[np.ndarray], words: list[str], detailed: bool) -> Summary:
        sound, logits = Sound(detailed), []
        for samples in windows:
            output = self._hear(samples)
            layers = output.hidden_states[1:]
            sound.add([layers[n][0].cpu().numpy() for n in sound_layers(len(layers))])
            if self.has_ctc:
                logits.append(output.logits[0].cpu().numpy())
        summary = sound.summary()
        if not (self.has_ctc and words):
            return summary
        return replace(summary, words=self._vocabulary.score_words(np.concatenate(logits), words))

    def _hear(self, samples: np.ndarray) -> Any:
        inputs = self.prepare(samples, sampling_rate=RATE, return_tensors="pt")
        return self.model(**inputs.to(self.model.device), output_hidden_states=True)

    def _load(self, auto_class: Any, **options: Any) -> Any:
        try:
            return auto_class.from_pretrained(
                self.folder, local_files_only=True, trust_remote_code=False, **options
            )
        except Exception as error:  # transformers, safetensors and pickle have their own kinds
            raise unloadable(self.name, error) from None

    def _load_weights(self) -> Any:
        auto_class = transformers.AutoModelForCTC if self.has_ctc else transformers.AutoModel
        model, info = self._load(
            auto_class, weights_only=True, dtype=torch.float32, output_loading_info=True
        )
        # transformers would fill the gaps at random. The mask's embedding serves only in training.
        if missing := sorted(key for key in info["missing_keys"] if "masked_spec_embed" not in key):
            raise incomplete(self.name, missing[0])
        code = adapter_language(self.folder, self.lexicon.language) if self.has_ctc else None
        if code and getattr(model.config, "adapter_attn_dim", None):
            try:
                model.load_adapter(code, local_files_only=True)
            except Exception as error:
                raise unloadable(self.name, error) from None
        return model.eval()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        """From the file itself, since the tokenisers of phone models insist on eSpeak."""
        tokens, language = read_json(self.folder / "vocab.json"), self.lexicon.language
        if not tokens:
            raise UserError(
                f"The model {self.name} has no vocab.json with its letters or phones."
                " Add it, or choose another model."
            )
        if code := adapter_language(self.folder, language):
            tokens = tokens[code]
        if not all(isinstance(column, int) for column in tokens.values()):
            raise UserError(
                f"The model {self.name} has a vocabulary for each of its languages, but not"
                f' exactly one for "{language}". Set `language` to a code in its vocab.json, or'
                " copy the model to a folder and leave only the right vocabulary in that file."
            )
        return Vocabulary(tokens, self.model.config.pad_token_id, self.lexicon)
