"""Scales, raters and folds."""
