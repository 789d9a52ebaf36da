"""The readers behind `read_graphs`."""
