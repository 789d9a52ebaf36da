"""Write a run's files and print its closing summary."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean, mode
from typing import TYPE_CHECKING, Any

from graphken.errors import listing

if TYPE_CHECKING:
    from graphken.estimator import Estimator
    from graphken.result import Result


def finish(model: "Estimator", result: "Result", out: Path, extra_files: Mapping[str, bytes] | None = None) -> None:
    if (
        os.environ.get("RANK", "0") != "0" and "TORCHELASTIC_RUN_ID" in os.environ
    ):  # Under torchrun, one process writes.
        return
    files = result.write(out, {"model.safetensors": model.to_bytes(), **(extra_files or {})})
    print(*_reading(result.summary), "", result, "", f"Wrote {', '.join(files)} in {out}", sep="\n")


def _reading(summary: dict[str, Any]) -> Iterator[str]:
    for table, columns in summary["columns"].items():
        by_kind = defaultdict(list)
        for name, kind in columns.items():
            by_kind[kind].append(name)
        yield from [f"Columns of {table}"] * bool(columns)
        yield from (f"  {kind}: {listing(names, 5)}" for kind, names in by_kind.items())
    if summary["job"] == "nodes":
        edges = summary["edges"]
        yield "Features: " + ", ".join(f"{name} ({width:,})" for name, width in summary["features"].items())
        yield (
            f"Edges: {edges['distinct']:,} distinct, counted {'one way' if edges['directed'] else 'both ways'}; "
            f"{edges['isolated_nodes']:,} nodes have none."
        )
    else:
        counts = (f"{count:,} {name.replace('_', ' ')}" for name, count in summary["graphs"].items() if count)
        yield f"In all: {', '.join(counts)}"
    yield f"Method: {summary['method']}"
    for choice, values in _across_folds(summary.get("chosen", [])).items():
        yield f"  {choice.replace('_', ' ')}: {values}"


def _across_folds(chosen: list[dict[str, Any]]) -> dict[str, str]:
    """Each choice in a few words: the mean of weights and numbers, and otherwise the commonest value."""
    described = {}
    for choice in chosen[0] if chosen else ():
        values = [fold[choice] for fold in chosen]
        if isinstance(values[0], dict):
            totals = sum(map(Counter, values), Counter[str]())
            described[choice] = "; ".join(f"{name} {total / len(values):.0%}" for name, total in totals.most_common())
        elif isinstance(values[0], bool | str):
            described[choice] = str(mode(values)).lower() if isinstance(values[0], bool) else mode(values)
        else:
            described[choice] = f"{round(fmean(values), 2):g}"
    return described
