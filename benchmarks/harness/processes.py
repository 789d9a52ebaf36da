"""Time whole processes, start-up included."""

import os
import subprocess
import sys
import time


def timed(arguments, folder):
    """Seconds and peak MiB of a process. The first in a folder finds no compiled kernels."""
    # A child starts with its parent's peak memory on record, so a small process stands between.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage(-1)[2])"
    )
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    command = [sys.executable, "-S", "-c", between, sys.executable, *arguments]
    printed = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, int(printed.split()[-1]) / 1024


def both_ways(folder, command, python):
    """A command's first run and its second, and then its twin in Python."""
    command = ["-m", "graphken", *command, "-o", "out"]
    (first, _), (again, mib) = timed(command, folder), timed(command, folder)
    python = timed(["-c", f"import graphken as gk; {python}"], folder)[0]
    return {"First run, s": first, "Command, s": again, "Python, s": python, "Peak MiB": mib}
