"""Results as data: one JSON line per finished job, and the docs' tables made from them."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

RESULTS = Path(__file__).parents[1] / "results"
DOCS = Path(__file__).parents[2] / "docs"


class Job(NamedTuple):
    key: dict  # what identifies it, so that a second run can skip it
    run: Callable[[], dict | list[dict]]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_missing(jobs, path, redo):
    path.parent.mkdir(parents=True, exist_ok=True)
    for job in jobs:
        if not redo and any(record["key"] == job.key for record in read(path)):
            continue
        rows = job.run()
        rows = json.loads(
            pd.DataFrame(rows if isinstance(rows, list) else [rows]).to_json(orient="records", double_precision=5)
        )
        records = [record for record in read(path) if record["key"] != job.key] + [{"key": job.key, "rows": rows}]
        draft = path.with_suffix(".part")
        draft.write_text("".join(json.dumps(record) + "\n" for record in records))
        draft.replace(path)
        print(path.stem, *job.key.values(), flush=True)


def as_frame(path):
    return pd.DataFrame([record["key"] | row for record in read(path) for row in record["rows"]])


def markdown(table):
    """A frame as a Markdown table with its index on the left and numbers to one decimal."""
    table = table.reset_index()
    cells = table.map(lambda cell: "" if pd.isna(cell) else f"{cell:,.1f}" if isinstance(cell, float) else str(cell))
    lines = [map(str, table.columns), ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def write_into_docs(name, table):
    pattern = re.compile(rf"(<!-- table: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        page.write_text(pattern.sub(lambda found: f"{found[1]}{markdown(table)}\n{found[2]}", page.read_text()))


def save_figures(figures, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=100, metadata={"Software": None})
