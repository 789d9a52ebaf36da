"""Suites that measure time, memory and disk."""
