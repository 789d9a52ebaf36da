"""The three estimators, their evaluation, and loading them from a file."""
