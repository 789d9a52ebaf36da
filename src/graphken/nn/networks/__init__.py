"""The networks that several methods share, and the one training loop."""
