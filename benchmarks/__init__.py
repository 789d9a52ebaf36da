"""Protocols, peers and committed results. Run `python -m benchmarks --help`."""
