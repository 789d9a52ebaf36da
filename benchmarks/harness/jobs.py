"""A job is one measurement. Its result is stored as soon as it ends, so a run can be stopped and taken up again."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import results


class Job(NamedTuple):
    key: dict[str, Any]  # what identifies it, so that a second run can skip it
    run: Callable[[], dict[str, Any] | list[dict[str, Any]]]  # gives one row of measures, or several


def run_missing(jobs: Iterable[Job], path: Path, redo: bool) -> None:
    """Run the jobs that have no result in the file at `path`, or with `redo` all of them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for job in jobs:
        if not redo and results.has_result(path, job.key):
            continue
        rows = job.run()
        if not isinstance(rows, list):
            rows = [rows]
        results.store(path, job.key, rows)
        print(path.stem, *job.key.values(), flush=True)
