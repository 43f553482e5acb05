"""wav2vec2, HuBERT, WavLM and their kin, with or without a CTC head."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from transformers import AutoFeatureExtractor, AutoModel, AutoModelForCTC
from transformers.utils import cached_file

from earmark.corpus.utterance import RATE
from earmark.errors import UserError
from earmark.features.pretrained.ctc import Vocabulary
from earmark.features.pretrained.loading import load, load_weights, sound_sums
from earmark.features.pretrained.names import locate
from earmark.features.pretrained.summary import Summary
from earmark.phonetics.lexicon import Lexicon


class Wav2vec2:
    def __init__(self, name: str, has_ctc: bool, lexicon: Lexicon) -> None:
        self.name, self.has_ctc, self.lexicon = name, has_ctc, lexicon
        self.model = load_weights(AutoModelForCTC if has_ctc else AutoModel, name)
        self.prepare = load(AutoFeatureExtractor, name)

    @torch.inference_mode()
    def summarise(self, windows: list[np.ndarray], words: list[str]) -> Summary:
        sounds, frames, logits = [], 0, []
        for samples in windows:
            inputs = self.prepare(samples, sampling_rate=RATE, return_tensors="pt")
            output = self.model(**inputs.to(self.model.device), output_hidden_states=True)
            sounds.append(sound_sums(list(output.hidden_states[1:])))
            frames += output.hidden_states[-1].shape[1]
            if self.has_ctc:
                logits.append(output.logits[0].cpu().numpy())
        sound = (torch.stack(sounds).sum(dim=0) / frames).cpu().numpy()
        if not (self.has_ctc and words):
            return Summary(sound)
        return Summary(sound, words=self._vocabulary.score_words(np.concatenate(logits), words))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        """From the file itself, since the tokenisers of phone models insist on eSpeak."""
        place, revision = locate(self.name)
        try:
            file = cached_file(place, "vocab.json", revision=revision)
            tokens = json.loads(Path(str(file)).read_bytes())
        except (OSError, ValueError):
            tokens = {}
        if not tokens or not all(isinstance(column, int) for column in tokens.values()):
            raise UserError(
                f"The model {self.name} has no vocab.json with one language's letters or phones."
                " Add it, or choose another model."
            )
        return Vocabulary(tokens, self.model.config.pad_token_id, self.lexicon)
