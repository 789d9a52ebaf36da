"""Write a run's files and print its closing summary."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphken.errors import listing
from graphken.output import write_files

if TYPE_CHECKING:
    from graphken.node_classifier import NodeClassifier


def finish(model: "NodeClassifier", out: Path, extra_files: Mapping[str, bytes] | None = None) -> None:
    files = {**model.result_.files(), "model.safetensors": model.to_bytes(), **(extra_files or {})}
    write_files(out, files)
    print(*_reading(model.result_.summary), "", model.result_, "", f"Wrote {', '.join(files)} in {out}", sep="\n")


def _reading(summary: dict[str, Any]) -> Iterator[str]:
    for table, columns in summary["columns"].items():
        by_kind = defaultdict(list)
        for name, kind in columns.items():
            by_kind[kind].append(name)
        yield f"Columns of {table}"
        yield from (f"  {kind}: {listing(names, 5)}" for kind, names in by_kind.items())
    edges = summary["edges"]
    yield "Features: " + ", ".join(f"{name} ({width:,})" for name, width in summary["features"].items())
    yield (
        f"Edges: {edges['distinct']:,} distinct, counted {'one way' if edges['directed'] else 'both ways'}; "
        f"{edges['isolated_nodes']:,} nodes have none."
    )
    yield f"Method: {summary['method']}"
