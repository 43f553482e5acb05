"""Phones, pronunciations, French spelling, pseudo-words and perceived phonological deviation."""
