"""Suites that measure accuracy, detection and error rates."""
