"""The default for nodes: several classifiers and kinds of evidence, weighed by the labels. No network."""
