"""Monophone HMMs, their graphs and searches, CTMs and TextGrids."""
