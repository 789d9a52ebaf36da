"""Time a call inside this process."""

import time
from collections.abc import Callable
from typing import Any


def seconds(function: Callable[..., Any], *arguments: Any, repeats: int = 1) -> float:
    """The time of the quickest of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)
