"""Suites, peers and committed results. Run `python -m benchmarks --help`.

The suites are in `quality`, `speed` and `papers`. These three do not import each other: what they share is in `peers`,
`data` and `harness`.
"""
