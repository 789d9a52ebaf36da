"""After the flag: what the unknowns are, why, and what to label next. Written once for all three jobs."""
