"""Many graphs from a node table and an edge table with a graph-id column."""

from collections.abc import Collection as Names
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import as_text, as_whole, days, plain, positions
from graphken.core.column_kinds import ANOTHER_ID, kind_of
from graphken.errors import InputError, listing
from graphken.io.many_graphs.collection import Collection, collected
from graphken.io.options import FileFormat, ReadOptions
from graphken.io.tables.columns import typed
from graphken.io.tables.table import Table, read_table

GRAPH_COLUMNS = ("graph", "graph_id", "graph id", "graphid")
NODE_COLUMNS = ("id", "node", "node_id", "node id")
SHORT_TABLE_ROWS = 100  # No column of a table this short is left out as free text or another id.


def from_folder(folder: Path, options: ReadOptions) -> Collection:
    """From the files called nodes, edges and, if there is one, graphs, with any ending."""
    nodes = _table_in(folder, "node", options.headed_format)
    edges = _table_in(folder, "edge", options.headed_format)
    if nodes is None or edges is None:
        raise InputError(f"{folder} holds neither the files of the TU format, nor nodes.csv and edges.csv.")
    return from_tables(nodes, edges, _table_in(folder, "graph", options.headed_format), options)


def _table_in(folder: Path, role: str, file_format: FileFormat) -> Table | None:
    files = sorted(path for path in folder.iterdir() if path.name.partition(".")[0].casefold() == f"{role}s")
    if len(files) > 1:
        raise InputError(f"{folder} holds {listing(path.name for path in files)}. Keep one.")
    return read_table(files[0], role, file_format) if files else None


def from_tables(nodes: Table, edges: Table, graphs: Table | None, options: ReadOptions) -> Collection:
    """Node ids need differ only within a graph. Where they differ throughout, the edges need no graph column."""
    graph_column = _column(nodes, options.graph, GRAPH_COLUMNS, "--graph")
    id_column = _column(nodes, options.id, NODE_COLUMNS, "--id")
    source = edges.require(options.source or "source", "--source")
    target = edges.require(options.target or "target", "--target")
    edge_graph_column = _first_present(edges, (graph_column, *GRAPH_COLUMNS))

    if graphs is None:
        frame, owners = _graphs_named_by(nodes, graph_column)
    else:
        frame, owners = _graphs_listed_in(graphs, nodes, graph_column)
    labels_are_here = graphs is None and options.labels is None
    graph_wide = _graph_wide_columns(nodes, owners, options.label, labels_are_here)
    if graphs is None:
        for name in graph_wide:
            frame[name] = _first_given(nodes.frame[name], owners)
    table = Table(frame, nodes.name if graphs is None else graphs.name)

    keys = _keys(nodes, graph_column if edge_graph_column else None, id_column)
    repeated = positions(keys, keys) != np.arange(len(keys))
    if repeated.any():
        fix = "Keep one row per node." if edge_graph_column else f"Give {edges.name} a column {graph_column!r} too."
        raise InputError(f"{nodes.place(int(repeated.argmax()))}: an earlier row has the same {id_column!r}. {fix}")
    ends = _ends(edges, (source, target), edge_graph_column, keys, nodes.name)
    crossing = owners[ends[0]] != owners[ends[1]]
    if crossing.any():
        raise InputError(f"{edges.place(int(crossing.argmax()))}: this edge joins two different graphs. Remove it.")

    node_roles = {graph_column: "graph", id_column: "id"} | dict.fromkeys(graph_wide, "belongs to the graph")
    edge_roles = {source: "source", target: "target"}
    if edge_graph_column:
        edge_roles[edge_graph_column] = "graph"
    node_features, unused_of_nodes = _features(nodes, node_roles, options.ignore)
    edge_features, unused_of_edges = _features(edges, edge_roles, options.ignore)
    collection = collected(table, owners, ends, node_features, edge_features, options.ignore)
    roles = {
        "nodes": node_roles | unused_of_nodes | collection.roles["nodes"],
        "edges": edge_roles | unused_of_edges | collection.roles["edges"],
    }
    return replace(collection, roles=roles)


def _first_present(table: Table, names: tuple[str, ...]) -> str | None:
    return next(filter(None, map(table.find, names)), None)


def _column(table: Table, asked: str | None, usual: tuple[str, ...], option: str) -> str:
    return table.require(asked or _first_present(table, usual) or usual[0], option)


def _keys(table: Table, *columns: str | None) -> pa.Array:
    """The cells of the given columns, joined into one text for each row."""
    names = [name for name in columns if name]
    parts = [as_text(table.frame[name]) for name in names]
    if len(columns) > 1:
        parts = [as_whole(part) for part in parts]
    keys = pc.binary_join_element_wise(*parts, pa.scalar("\0", pa.large_string()))
    if keys.null_count:
        row = pc.index(keys.is_null(), True).as_py()
        raise InputError(f"{table.place(row)}: {' or '.join(map(repr, names))} is blank. Fill it in.")
    return keys


def _ends(
    edges: Table, columns: tuple[str, str], graph_column: str | None, node_keys: pa.Array, nodes_name: str
) -> np.ndarray:
    """The rows of each edge's source and target, as two rows."""
    ends = np.array([positions(_keys(edges, graph_column, column), node_keys) for column in columns])
    absent = (ends < 0).any(axis=0)
    if absent.any():
        row = int(absent.argmax())
        column = columns[0] if ends[0, row] < 0 else columns[1]
        node = plain(edges.frame[column].iloc[row])
        where = " in that graph" if graph_column else ""
        raise InputError(
            f"{edges.place(row)}: {nodes_name} has no node {node!r}{where} "
            f"({absent.sum():,} such edges). Correct the id, or add the node."
        )
    return ends


def _graphs_named_by(nodes: Table, graph_column: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each graph in order of appearance, and each node's row among them."""
    keys = _keys(nodes, graph_column)
    first_nodes, owners = np.unique(positions(keys, keys), return_inverse=True)
    return pd.DataFrame({"id": nodes.frame[graph_column].iloc[first_nodes]}), owners


def _graphs_listed_in(graphs: Table, nodes: Table, graph_column: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The graphs' own table with its ids in `id`, and each node's row in it."""
    keys = _keys(nodes, graph_column)
    id_column = _column(graphs, graphs.find(graph_column), (*GRAPH_COLUMNS, "id"), "--graph")
    owners = positions(keys, _keys(graphs, id_column))
    if (owners < 0).any():
        row = int(owners.argmin())
        raise InputError(f"{nodes.place(row)}: the graph {keys[row].as_py()!r} is not in {graphs.name}. Add it.")
    if id_column == "id":
        return graphs.frame, owners
    return graphs.frame.assign(id=graphs.frame[id_column]).drop(columns=id_column), owners


def _graph_wide_columns(nodes: Table, owners: np.ndarray, label: str | None, labels_are_here: bool) -> list[str]:
    """The node table's label columns that have one value to a graph. Others describe nodes, as an element does."""
    label_column = nodes.find(label or "label")
    graph_wide = []
    for name in dict.fromkeys([label_column, nodes.find("label"), nodes.find("suggested")]):
        if name is None:
            continue
        values = pd.Series(as_text(nodes.frame[name]).to_pandas())
        differs = (values != values.groupby(owners).transform("first")) & values.notna()
        if not differs.any():
            graph_wide.append(name)
        elif labels_are_here and name == label_column:
            raise InputError(
                f"{nodes.place(int(differs.argmax()))}: this graph's nodes differ in {name!r}. Give a graph one label "
                "or, if the column describes the nodes, pass the graphs' labels with --labels."
            )
    return graph_wide


def _first_given(column: pd.Series, owners: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """Each graph's first cell that is not blank."""
    is_given = as_text(column).is_valid().to_numpy(zero_copy_only=False)
    return column.where(is_given).groupby(owners).first().array


def _features(table: Table, taken: Names[str], ignore: Names[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that describe nodes or edges, and the reason for each that cannot."""
    ignored = set(map(table.find, ignore))
    columns = {}
    unused = {}
    for name in table.frame.columns.difference(list(taken), sort=False):
        if name in ignored:  # It is listed as ignored later, and need not be readable.
            columns[name] = table.frame[name].array
            continue
        column = typed(table, name)
        kind = kind_of(column) if len(column) > SHORT_TABLE_ROWS else None
        if kind == "text":
            unused[name] = "not used: free text"
        elif kind == ANOTHER_ID:
            unused[name] = ANOTHER_ID
        else:
            columns[name] = days(column) if column.dtype.kind == "M" else column.array
    return pd.DataFrame(columns, index=range(len(table.frame))), unused
