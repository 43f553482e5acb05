"""Whisper: the encoder hears the speech, and the decoder is made to read the prompt against it."""

import unicodedata
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu
from transformers import AutoFeatureExtractor, AutoTokenizer, WhisperForConditionalGeneration

from earmark.corpus.utterance import RATE
from earmark.errors import UserError
from earmark.features.pretrained.loading import load, load_weights, sound_sums
from earmark.features.pretrained.summary import Summary

_LEEWAY = 0.4  # how far a window's words may differ from its share of the remaining time


class Whisper:
    def __init__(self, name: str, language: str) -> None:
        self.name, self.language = name, language
        self.model = load_weights(WhisperForConditionalGeneration, name)
        self.log_mels = load(AutoFeatureExtractor, name)

    @torch.inference_mode()
    def summarise(self, windows: list[np.ndarray], words: list[str]) -> Summary:
        unread = self._tokenise(words) if words else []
        sounds, frames, states, scores = [], 0, [], []
        for index, samples in enumerate(windows):
            layers = self._encode(samples)
            sounds.append(sound_sums(layers))
            frames += layers[0].shape[1]
            if unread:
                share = len(samples) / sum(map(len, windows[index:]))
                read_states, read_scores = self._read_share(layers[-1], unread, share)
                states.append(read_states)
                scores += read_scores
                unread = unread[len(read_scores) :]
        sound = (torch.stack(sounds).sum(dim=0) / frames).cpu().numpy()
        if not words:
            return Summary(sound)
        prompt = torch.cat(states).mean(dim=0).cpu().numpy()
        return Summary(sound, prompt, np.array(scores + [np.nan] * len(unread)))

    def _encode(self, samples: np.ndarray) -> list[torch.Tensor]:
        """Each layer's [1, frames, width]. The stock forward pass would insist on 30 s."""
        encoder = self.model.model.encoder
        mels = self.log_mels(samples, sampling_rate=RATE, padding="longest", return_tensors="pt")
        states = gelu(encoder.conv1(mels.input_features.to(self.model.device)))
        states = gelu(encoder.conv2(states)).transpose(1, 2)
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        layers = []
        for layer in encoder.layers:
            layers.append(states := layer(states, None))
        return layers

    def _read_share(
        self, encoded: torch.Tensor, words: list[list[int]], share: float
    ) -> tuple[torch.Tensor, list[float]]:
        """The tokens' states and the words' log probabilities, for the words in this window."""
        ends = np.cumsum([0, *map(len, words)])
        room = self.model.config.max_target_positions - len(self._preamble)
        most = min(room, max((1 + _LEEWAY) * share * ends[-1], ends[1]))
        ends = ends[ends <= most]
        tokens = [token for word in words[: len(ends) - 1] for token in word]
        states, scores = self._read(encoded, tokens)
        totals = np.cumsum([0, *scores])[ends]
        count = len(ends) - 1
        if share < 1 and count:
            # Words that lie beyond the window are improbable: cut where the scores fall away.
            lead = totals - ends * totals[-1] / ends[-1]
            first = int(count * (1 - _LEEWAY) / (1 + _LEEWAY))
            count = first + int(lead[first:].argmax())
        return states[: ends[count] + 1], np.diff(totals)[:count].tolist()

    def _read(self, encoded: torch.Tensor, tokens: list[int]) -> tuple[torch.Tensor, np.ndarray]:
        """The middle third's [tokens + 1, layers * width] states, and each token's score."""
        ids = torch.tensor([self._preamble + tokens], device=self.model.device)
        output = self.model.model.decoder(
            input_ids=ids,
            encoder_hidden_states=self.model.model.encoder.layer_norm(encoded),
            use_cache=False,
            output_hidden_states=True,
        )
        depth, start = self.model.config.decoder_layers, len(self._preamble) - 1
        middle = output.hidden_states[depth // 3 + 1 : max(2 * depth // 3, 1) + 1]
        logits = self.model.proj_out(output.last_hidden_state[0, start:-1]).cpu()

        # Capitals and punctuation cannot be heard, so the choice is among words, in either case.
        spellings, is_word = self._vocabulary
        logits = logits[:, : len(spellings)]
        is_right = spellings == spellings[tokens, None]
        right = logits.masked_fill(~is_right, -torch.inf).logsumexp(dim=1)
        any_word = logits.masked_fill(~(is_word | is_right), -torch.inf).logsumexp(dim=1)
        return torch.cat(middle, dim=2)[0, start:], (right - any_word).numpy()

    def _tokenise(self, words: list[str]) -> list[list[int]]:
        """In sentence case, as Whisper writes, whatever the case of the user's prompt."""
        capital = ["i"] if self.language == "en" else []
        cased = [
            word.capitalize() if index == 0 or word.split("'")[0] in capital else word
            for index, word in enumerate(words)
        ]
        return [self._tokeniser.encode(f" {word}", add_special_tokens=False) for word in cased]

    @cached_property
    def _tokeniser(self) -> Any:
        return load(AutoTokenizer, self.name)

    @cached_property
    def _preamble(self) -> list[int]:
        known = self._tokeniser.get_vocab()
        multilingual = getattr(self.model.generation_config, "is_multilingual", True)
        if f"<|{self.language}|>" not in known or not (multilingual or self.language == "en"):
            raise UserError(
                f'The model {self.name} cannot read prompts in the language "{self.language}".'
                " Correct `language`, choose another model, or set encoder.prompt to false."
            )
        task = [self.language, "transcribe"] if multilingual else []
        return [known[f"<|{name}|>"] for name in ["startoftranscript", *task, "notimestamps"]]

    @cached_property
    def _vocabulary(self) -> tuple[torch.Tensor, torch.Tensor]:
        """For each text token, a number shared by its other cases, and whether it has a letter."""
        tokeniser = self._tokeniser
        pieces = tokeniser.convert_ids_to_tokens(list(range(tokeniser.eos_token_id)))
        numbers: dict[str, int] = {}
        spellings, is_word = [], []
        for piece in pieces:
            text = tokeniser.convert_tokens_to_string([piece]).lower()
            partial = "\N{REPLACEMENT CHARACTER}" in text  # some of a letter's bytes
            spellings.append(numbers.setdefault(f"\0{piece}" if partial else text, len(numbers)))
            is_word.append(partial or any(unicodedata.category(c)[0] in "LM" for c in text))
        return torch.tensor(spellings), torch.tensor(is_word)
