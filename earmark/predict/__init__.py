"""The packed model, and the scoring of new speech."""
