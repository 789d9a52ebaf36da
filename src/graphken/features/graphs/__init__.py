"""The features of whole graphs."""
