"""Predict the scores that listeners give to speech."""

__version__ = "0.1.0"
