"""Whisper and wav2vec2-family models, from an utterance and its prompt to one short row."""
