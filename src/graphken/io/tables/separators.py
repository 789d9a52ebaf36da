"""Which character divides the cells of a text table."""

import io
import re
from collections import Counter
from itertools import groupby, islice

SEPARATORS = (",", "|", ";", "\t")  # Of two that fit equally well, the earlier is taken.
SAMPLE_LINES = 30
SAMPLE_CHARACTERS = 2**20
QUOTED = re.compile(r'"[^"]*("|$)')  # The sample may end inside quotes.
SMILES_EXTENSION = re.compile(r" \|[^\s|][^|\n]*\|(?![^\s,;])")
SPACED_WORDS = re.compile(r"[^\s,;|]+( [^\s,;|]+)+\s*")


def separator_of(text: str) -> str:
    """A table of one column counts as separated by commas."""
    lines = _sample_lines(text)
    if all(SPACED_WORDS.fullmatch(line) for line in lines):
        return " "  # Edge lists often use spaces.
    # A title, or a row cut short after its first cell, speaks for no separator.
    divided = [line for line in lines if any(separator in line for separator in SEPARATORS)]
    return max(SEPARATORS, key=lambda separator: _fit(separator, divided))


def _sample_lines(text: str) -> list[str]:
    """The first filled lines, less the parts in which any character may stand."""
    sample = QUOTED.sub("x", text[:SAMPLE_CHARACTERS])
    sample = SMILES_EXTENSION.sub("", sample)
    filled = (line for line in io.StringIO(sample, newline=None) if line.strip())
    return list(islice(filled, SAMPLE_LINES))


def _fit(separator: str, lines: list[str]) -> tuple[int, int, int]:
    """How well the separator makes a table of the lines. Larger is better, and the first number counts most.

    The true separator is in the header and in the rows after it. A decimal comma, or one in a list of tags, is not
    in the header, so its run of lines is shorter even if a title has a comma too.
    """
    counts = [line.count(separator) for line in lines]
    if not any(counts):
        return 0, 0, 0
    longest_run = max(len(list(run)) for has_separator, run in groupby(counts, bool) if has_separator)
    usual_count, lines_alike = Counter(count for count in counts if count).most_common(1)[0]
    return longest_run, lines_alike, usual_count
