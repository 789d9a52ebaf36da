"""The error for bad input, and helpers for wording its messages."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the place and the fix.

    It is a `ValueError`. The command line prints its message and exits with status 2.

    Parameters
    ----------
    *args
        The message.

    Examples
    --------
    >>> import graphken as gk
    >>> try:
    ...     gk.load("absent.gk")
    ... except gk.InputError as error:
    ...     print("absent.gk" in str(error))
    True
    """


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    names = [repr(str(item)) for item in items]
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def reason_of(error: Exception) -> str:
    """Another library's error in one line, for a message."""
    if system_reason := getattr(error, "strerror", None):
        return system_reason
    first_line = str(error).strip().partition("\n")[0]
    return first_line.rstrip(".")
