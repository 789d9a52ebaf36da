"""Graphs as users bring them, and their features as methods take them."""
