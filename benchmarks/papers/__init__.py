"""Suites that repeat the experiments of the papers whose methods graphken has."""
