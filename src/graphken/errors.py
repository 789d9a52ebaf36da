from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the place and the fix; the command line exits with status 2."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    names = [repr(str(item)) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def reason_of(error: Exception) -> str:
    """Another library's error in one line, for a message."""
    return getattr(error, "strerror", None) or str(error).strip().partition("\n")[0].rstrip(".")
