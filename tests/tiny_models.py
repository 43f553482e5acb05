"""Randomly initialised speech models, small enough to build in a test, and speech to give them."""

import json
import string

import numpy as np
import pytest
import torch

from earmark.corpus.pcm import to_pcm
from earmark.corpus.utterance import Utterance
from earmark.systems.dataset import Dataset, Source

transformers = pytest.importorskip("transformers")

LETTERS = ["<pad>", "<unk>", "|", "'", *string.ascii_uppercase]


def save_whisper(folder, multilingual=True):
    from tokenizers.pre_tokenizers import ByteLevel

    pieces = {piece: n for n, piece in enumerate([*sorted(ByteLevel.alphabet()), "<|endoftext|>"])}
    tokeniser = transformers.WhisperTokenizer(vocab=pieces, merges=[])
    names = ["startoftranscript", "en", "fr", "ru", "transcribe", "notimestamps"]
    tokeniser.add_tokens([f"<|{name}|>" for name in names], special_tokens=True)
    sizes = {"layers": 3, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.WhisperConfig(
        vocab_size=len(tokeniser),
        d_model=16,
        init_std=0.2,
        **{f"{half}_{name}": n for half in ("encoder", "decoder") for name, n in sizes.items()},
        **{f"{name}_token_id": 256 for name in ("pad", "bos", "eos", "decoder_start")},
        begin_suppress_tokens=None,
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(is_multilingual=multilingual)
    for part in (model, tokeniser, transformers.WhisperFeatureExtractor()):
        part.save_pretrained(folder)
    return str(folder)


def save_wav2vec2(folder, architecture="Wav2Vec2ForCTC", **settings):
    model_class = getattr(transformers, architecture)
    config = model_class.config_class(
        vocab_size=len(LETTERS),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=(8, 8, 8),
        conv_stride=(10, 8, 4),
        conv_kernel=(20, 8, 4),
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
        **settings,
    )
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({t: n for n, t in enumerate(LETTERS)}))
    return str(folder)


def buzz(seconds, brightness=1.0, seed=0):
    """A voiced sound between 150 ms of faint noise. `brightness` scales its upper harmonics."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(16000 * seconds)) / 16000
    pitch = rng.uniform(149, 151)
    levels = [(brightness if k > 6 else 1) / k for k in range(1, 21)]
    sound = sum(a * np.sin(2 * np.pi * k * pitch * time) for k, a in enumerate(levels, 1))
    sound = np.pad(sound * (1.2 - np.cos(2 * np.pi * 3.3 * time)), 2400)
    return to_pcm(1000 * sound + rng.normal(0, 10, len(sound)))


def dataset(config, rows):
    """From (speaker, samples, text, rating) rows."""
    utterances = [
        Utterance(f"u{n}", who, f"u{n}", who, len(pcm), text=text)
        for n, (who, pcm, text, _) in enumerate(rows)
    ]
    source = Source(config, lambda utterance: rows[int(utterance.id[1:])][1])
    return Dataset(utterances, source, {f"u{n}": row[3] for n, row in enumerate(rows) if row[3]})
