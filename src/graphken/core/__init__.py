"""Graphs, sets of graphs, labels, and the protocol that a method follows."""
