"""Classifiers on plain arrays, and their probabilities."""
