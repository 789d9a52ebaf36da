"""Time whole processes, start-up included."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# A child starts with its parent's peak memory on record, so this small process stands between. It prints KiB.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def timed(arguments: list[str], folder: Path) -> Cost:
    """Run Python with these arguments in `folder`. The first process in a folder finds no compiled kernels."""
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, *arguments]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}

    start = time.perf_counter()
    process = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
    seconds = time.perf_counter() - start

    peak_kib = int(process.stdout.split()[-1])
    return Cost(seconds, peak_kib / 1024)


def both_ways(folder: Path, command: list[str], python: str) -> dict[str, float]:
    """Time a graphken command's first run and its second, and then the Python code that does the same."""
    arguments = ["-m", "graphken", *command, "-o", "out"]
    first = timed(arguments, folder)
    second = timed(arguments, folder)
    in_python = timed(["-c", f"import graphken as gk; {python}"], folder)
    return {
        "First run, s": first.seconds,
        "Command, s": second.seconds,
        "Python, s": in_python.seconds,
        "Peak MiB": second.peak_mib,
    }
