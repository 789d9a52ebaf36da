"""Many graphs from a node table and an edge table with a graph-id column."""

from collections.abc import Collection as Names
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import as_text, as_whole, days, plain, positions
from graphken.core.column_kinds import kind_of
from graphken.errors import InputError, listing
from graphken.io.many_graphs.collection import Collection, collected
from graphken.io.tables.columns import typed
from graphken.io.tables.table import Table, read_table

GRAPH_COLUMNS = ("graph", "graph_id", "graph id", "graphid")
NODE_COLUMNS = ("id", "node", "node_id", "node id")


def tables_in(folder: Path, encoding: str | None) -> tuple[Table, Table, Table | None]:
    """The files called nodes, edges and, if there is one, graphs, with any ending."""
    tables = {}
    for role in ("node", "edge", "graph"):
        files = sorted(path for path in folder.iterdir() if path.name.partition(".")[0].casefold() == f"{role}s")
        if len(files) > 1:
            raise InputError(f"{folder} holds {listing(path.name for path in files)}. Keep one.")
        if not files and role != "graph":
            raise InputError(f"{folder} holds neither the files of the TU format, nor nodes.csv and edges.csv.")
        tables[role] = read_table(files[0], role, encoding) if files else None
    return tables["node"], tables["edge"], tables["graph"]  # type: ignore[return-value]


def from_tables(
    nodes: Table, edges: Table, graphs: Table | None, named: dict[str, Any], ignore: Names[str]
) -> Collection:
    """`named` holds the user's names for the columns graph, id, label, source and target, and says if labels
    come from elsewhere.

    Node ids need differ only within a graph. Where they differ throughout, the edges need no graph column.
    """
    graph = _column(nodes, named["graph"], GRAPH_COLUMNS, "--graph")
    node = _column(nodes, named["id"], NODE_COLUMNS, "--id")
    source, target = (edges.require(named[end] or end, f"--{end}") for end in ("source", "target"))
    edge_graph = next(filter(None, map(edges.find, [graph, *GRAPH_COLUMNS])), None)
    table, owners, per_graph = _graphs(nodes, graph, graphs, named["label"], graphs is None and not named["labels"])

    keys = _keys(nodes, graph if edge_graph else None, node)
    if (repeated := positions(keys, keys) != np.arange(len(keys))).any():
        fix = "Keep one row per node." if edge_graph else f"Give {edges.name} a column {graph!r} too."
        raise InputError(f"{nodes.place(int(repeated.argmax()))}: an earlier row has the same {node!r}. {fix}")
    ends = np.array([positions(_keys(edges, edge_graph, end), keys) for end in (source, target)])
    if (absent := (ends < 0).any(0)).any():
        row = int(absent.argmax())
        name = plain(edges.frame[source if ends[0, row] < 0 else target].iloc[row])
        raise InputError(
            f"{edges.place(row)}: {nodes.name} has no node {name!r}{' in that graph' * bool(edge_graph)} "
            f"({absent.sum():,} such edges). Correct the id, or add the node."
        )
    if (crossing := owners[ends[0]] != owners[ends[1]]).any():
        raise InputError(f"{edges.place(int(crossing.argmax()))}: this edge joins two different graphs. Remove it.")

    node_roles = {graph: "graph", node: "id"} | per_graph
    edge_roles = {source: "source", target: "target"} | ({edge_graph: "graph"} if edge_graph else {})
    frames = _features(nodes, node_roles, ignore), _features(edges, edge_roles, ignore)
    read = collected(table, owners, ends, *frames, ignore)
    read.roles.update(nodes=node_roles | read.roles["nodes"], edges=edge_roles | read.roles["edges"])
    return read


def _column(table: Table, name: str | None, usual: tuple[str, ...], option: str) -> str:
    return table.require(name or next(filter(table.find, usual), usual[0]), option)


def _keys(table: Table, *columns: str | None) -> pa.Array:
    parts = [as_text(table.frame[column]) for column in columns if column]
    parts = list(map(as_whole, parts)) if len(columns) > 1 else parts
    keys = pc.binary_join_element_wise(*parts, pa.scalar("\0", pa.large_string()))
    if keys.null_count:
        row = pc.index(keys.is_null(), True).as_py()
        raise InputError(
            f"{table.place(row)}: {' or '.join(repr(name) for name in columns if name)} is blank. Fill it in."
        )
    return keys


def _graphs(
    nodes: Table, graph: str, graphs: Table | None, label: str | None, labels_here: bool
) -> tuple[Table, np.ndarray, dict[str, str]]:
    """A table with a row per graph, each node's row in it, and the node columns that belong to the graph."""
    keys = _keys(nodes, graph)
    if graphs is not None:
        column = _column(graphs, graphs.find(graph), (*GRAPH_COLUMNS, "id"), "--graph")
        owners = positions(keys, _keys(graphs, column))
        if (owners < 0).any():
            row = int(owners.argmin())
            raise InputError(f"{nodes.place(row)}: the graph {keys[row].as_py()!r} is not in {graphs.name}. Add it.")
        frame = graphs.frame.assign(id=graphs.frame[column]).drop(columns=[column] * (column != "id"))
    else:
        first, owners = np.unique(positions(keys, keys), return_inverse=True)
        frame = pd.DataFrame({"id": nodes.frame[graph].iloc[first]})
    per_graph = {}
    for name in filter(None, map(nodes.find, dict.fromkeys([label or "label", "label", "suggested"]))):
        values = pd.Series(as_text(nodes.frame[name]).to_pandas())
        differs = (values != values.groupby(owners).transform("first")) & values.notna()
        if not differs.any():
            per_graph[name] = "belongs to the graph"
            if graphs is None:
                frame[name] = nodes.frame[name].where(values.notna().to_numpy()).groupby(owners).first().array
        elif labels_here and name == nodes.find(label or "label"):  # Otherwise it describes nodes, as an element does.
            raise InputError(
                f"{nodes.place(int(differs.argmax()))}: this graph's nodes differ in {name!r}. Give a graph one label "
                "or, if the column describes the nodes, pass the graphs' labels with --labels."
            )
    return Table(frame, (nodes if graphs is None else graphs).name), owners, per_graph


def _features(table: Table, roles: dict[str, str], ignore: Names[str]) -> pd.DataFrame:
    """The columns that describe nodes or edges. Those that cannot are added to `roles`, with the reason."""
    columns, ignored = {}, set(map(table.find, ignore))
    for name in table.frame.columns.difference(list(roles), sort=False):
        column = table.frame[name] if name in ignored else typed(table, name)
        if name not in ignored and len(column) > 100 and (kind := kind_of(column)) in ("text", "not used: another id"):
            roles[name] = "not used: free text" if kind == "text" else kind
        else:
            columns[name] = days(column) if column.dtype.kind == "M" else column.array
    return pd.DataFrame(columns, index=range(len(table.frame)))
