"""What the summary says of a column that is left out."""

IGNORED = "not used: ignored"
REPLACED = "not used: other labels were given"
