"""Kinds of evidence that an item is of an unknown class. A higher score is always more unfamiliar."""
