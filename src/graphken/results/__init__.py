"""The answer, its summary, its explanations and its files."""
