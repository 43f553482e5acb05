"""Atomic files, stamps and the cache."""
