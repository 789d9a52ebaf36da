"""The readers behind `read_graph`."""
