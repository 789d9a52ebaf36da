"""A suite's stored results: one JSON line for each finished job, with its key and its rows."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

RESULTS = Path(__file__).parents[1] / "results"
# Measures are rounded to this many decimals when they are stored.
DECIMALS = 5


def read(path: Path) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    return [json.loads(line) for line in path.read_text().splitlines()]


def has_result(path: Path, key: dict[str, Any]) -> bool:
    return any(record["key"] == key for record in read(path))


def store(path: Path, key: dict[str, Any], rows: list[dict[str, Any]]) -> None:
    """Add a job's rows, in place of any that it had."""
    # pandas turns NumPy's numbers into plain ones, and NaN into null.
    plain_rows = json.loads(pd.DataFrame(rows).to_json(orient="records", double_precision=DECIMALS))

    # Another process may be storing other jobs of the same suite.
    with FileLock(path.with_suffix(".lock")):
        records = [record for record in read(path) if record["key"] != key]
        records.append({"key": key, "rows": plain_rows})

        # A run that is stopped while it writes must not lose the earlier results.
        draft = path.with_suffix(".part")
        draft.write_text("".join(json.dumps(record) + "\n" for record in records))
        draft.replace(path)


def as_frame(path: Path) -> pd.DataFrame:
    """Every stored row, with its job's key in the first columns."""
    return pd.DataFrame([record["key"] | row for record in read(path) for row in record["rows"]])
