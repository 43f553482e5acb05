"""The language of the prompts."""

Language = str
