"""The 26 copies of each utterance."""
