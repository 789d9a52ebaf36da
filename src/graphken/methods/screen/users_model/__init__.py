"""Embeddings out of a user's own PyG model."""
