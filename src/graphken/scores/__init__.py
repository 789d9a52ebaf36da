"""Scorers on plain arrays, shared by all jobs. A higher score is always more unfamiliar."""
