"""The features of one graph's nodes."""
