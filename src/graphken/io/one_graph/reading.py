"""`read_graph`: from a user's tables or graph object to a `Graph`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from graphken.core.graph import NODES, Graph
from graphken.errors import InputError, listing
from graphken.io import labels as label_sources
from graphken.io.objects import tables_of
from graphken.io.one_graph import ogb, typed_graphs
from graphken.io.one_graph.edge_table import read_edges
from graphken.io.one_graph.graph_files import tables_in_file
from graphken.io.one_graph.node_table import read_nodes, with_added
from graphken.io.tables.table import read_table
from graphken.runtime import workspace

TOTALS = ("total", "totals", "grand total", "sum")


def read_graph(
    nodes: Any,
    edges: Any = None,
    *,
    id: str | None = None,
    label: str | None = None,
    labels: Any = None,
    unlabelled: Any = (),
    features: Any = None,
    text: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    directed: bool | None = None,
    missing_nodes: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    classify: str | None = None,
    memory: str | int | None = None,
    work: str | PathLike[str] | None = None,
) -> Graph:
    """Read a node table and an edge table (paths or data frames), a graph file, a folder, or a PyG or NetworkX graph.

    The keywords are the options of `graphken nodes`. `labels` may also be a mapping from id to label or an
    array in node order, and `features` an array or a sparse matrix. For a typed graph, `nodes` and `features` map
    each type to its table or matrix, and `edges` maps (source type, target type) to a table. Bad input raises
    `InputError`.
    """
    options = dict(locals(), ignore=listed(ignore), unlabelled=listed(unlabelled), text=listed(text))
    with workspace.opened(memory, work):
        folder = Path(nodes) if edges is None and isinstance(nodes, str | PathLike) else None
        folder = folder if folder and folder.is_dir() else None
        if folder and ogb.holds_ogb(folder):
            return _from_ogb(folder, options)
        if folder:
            given = typed_graphs.in_folder(folder)
        elif hasattr(nodes, "edge_types"):
            given = typed_graphs.of_hetero_data(nodes)
        elif isinstance(nodes, Mapping) and isinstance(edges, Mapping):
            given = typed_graphs.Typed(nodes, edges, {})
        else:
            return _of_one_type(options)
        if not isinstance(features, Mapping | None):
            raise InputError("A typed graph's features go in files called features_TYPE, or in a mapping by type.")
        return typed_graphs.read_typed(given._replace(features={**given.features, **(features or {})}), options)


def _from_ogb(folder: Path, options: dict[str, Any]) -> Graph:
    taken = ("nodes", "labels", "unlabelled", "memory", "work", "encoding")
    if stray := [
        name
        for name, value in options.items()
        if name not in taken and (value is not None if name == "features" else value)
    ]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to an OGB folder.")
    graph = ogb.read_ogb(folder)
    if options["labels"] is None:
        return graph
    labels = label_sources.from_outside(
        options["labels"], graph.keys, options["unlabelled"], encoding=options["encoding"]
    )
    return replace(graph, labels=labels, notes=())


def _of_one_type(options: dict[str, Any]) -> Graph:
    if options["classify"]:
        raise InputError("--classify names a type of node, and this graph has no types.")
    if options["edges"] is None:
        source = options["nodes"]
        in_file = isinstance(source, str | PathLike)
        own = (tables_in_file(Path(source), options["encoding"]) if in_file else tables_of(source))._asdict()
        options = options | {name: value for name, value in own.items() if name == "nodes" or options[name] is None}

    def picked(names: str) -> dict[str, Any]:
        return {name: options[name] for name in names.split()}

    table, edge_table = (
        read_table(options[f"{role}s"], role, options["encoding"], lazily=True, no_header=options["no_header"])
        for role in ("node", "edge")
    )
    if absent := [name for name in options["ignore"] if not (table.find(name) or edge_table.find(name))]:
        raise InputError(f"--ignore names {listing(absent)}, but neither {table.name} nor {edge_table.name} has it.")
    labels = options["labels"]
    nodes, found, roles = read_nodes(
        table, own_labels=labels is None, **picked("id label unlabelled features text ignore")
    )
    directed = bool(options["directed"])
    read = read_edges(
        edge_table, (nodes, nodes), directed=directed, **picked("source target weight missing_nodes ignore")
    )
    last = nodes.keys[-1].as_py()
    if last.casefold().rstrip(":") in TOTALS and not any(
        (ends == len(nodes) - 1).any() for ends in (read.relation.sources, read.relation.targets)
    ):
        raise InputError(
            f"{table.place(len(nodes) - 1)}: {last!r} looks like a row of totals. Remove it or move it up."
        )
    if read.added:
        nodes, found = with_added(nodes, found, read.added)
    if labels is not None:
        found = label_sources.from_outside(labels, nodes.keys, *picked("unlabelled id label encoding").values())
    return Graph({NODES: nodes}, (read.relation,), found, {"nodes": roles, "edges": read.roles}, read.notes)


def listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
