"""Prediction tables in; metrics, intervals, reduction and audits out."""
