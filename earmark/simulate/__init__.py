"""Simulated corpora with known phone boundaries and known severities. Not real speech."""
