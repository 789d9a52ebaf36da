"""`read_graph`: from a user's tables or graph object to a `Graph`."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.graph import NODES, Graph, NodeSet, Relation
from graphken.errors import InputError, listing
from graphken.io import labels as label_sources
from graphken.io.objects import is_hetero_data
from graphken.io.one_graph import ogb, typed_graphs
from graphken.io.one_graph.edge_table import read_edges
from graphken.io.one_graph.graph_files import GRAPH_ENDINGS, tables_in_file
from graphken.io.one_graph.graph_objects import tables_of
from graphken.io.one_graph.node_table import read_nodes, with_added
from graphken.io.options import ReadOptions, listed
from graphken.io.tables.table import Table, TableSource, read_table
from graphken.io.text_files import ending_of
from graphken.runtime import workspace

TOTALS = ("total", "totals", "grand total", "sum")
OGB_OPTIONS = ("labels", "unlabelled", "encoding")  # The folder settles everything else.
EDGE_OPTIONS = ("source", "target", "weight", "directed", "missing_nodes")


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
    """Read one graph, whose nodes are to be classified.

    The keywords are the options of `graphken nodes`.

    Parameters
    ----------
    nodes : path, DataFrame, graph or mapping
        A node table; a GML, GraphML or .npz file; an OGB folder or a folder of typed tables; a NetworkX graph, or a
        PyG `Data` or `HeteroData`; or a mapping from each type of node to its table.
    edges : path, DataFrame or mapping, optional
        The edge table that goes with a node table. Without one, the nodes are judged by their features alone. For a
        typed graph, a mapping from (source type, target type) or (source type, name, target type) to a table.
    id, label : str, optional
        The columns of ids and of labels, if they have other names.
    labels : path, DataFrame, mapping or array, optional
        Labels that replace all those in the data: an id,label table, a mapping by id, or an array in node order.
    unlabelled : value or list, optional
        Labels that mean unlabelled, as a blank does.
    features : path, array, sparse matrix or mapping, optional
        A matrix with a row for each node, or a JSON file of lists by id. For a typed graph, a mapping by type.
    text : str or list of str, optional
        Columns to read as free text.
    ignore : str or list of str, optional
        Columns to leave out.
    source, target : str, optional
        The columns where edges start and end, if they have other names.
    weight : str, optional
        The column of edge weights.
    directed : bool, optional
        Whether edges count one way only. By default they count both ways, except in a directed NetworkX graph or
        graph file.
    missing_nodes : {"add", "drop"}, optional
        What to do with edges that name a node which is not in the node table. By default they are an error.
    encoding : str, optional
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    no_header : bool, default False
        The tables have no header. Their columns are then called "1", "2" and so on, or "last".
    classify : str, optional
        In a typed graph, the type of node to classify, if it is not the one with labels.
    memory : str or int, optional
        Large arrays beyond this budget, such as "2G", go to disk.
    work : path, optional
        The folder for those arrays.

    Returns
    -------
    Graph

    Raises
    ------
    InputError
        If the input is bad. The message names the place and the fix.

    Examples
    --------
    >>> import pandas as pd
    >>> import graphken as gk
    >>> nodes = pd.DataFrame({"id": ["ann", "bob", "cy"], "team": ["red", None, "blue"], "age": [31, 45, 27]})
    >>> edges = pd.DataFrame({"source": ["ann", "bob"], "target": ["bob", "cy"]})
    >>> gk.read_graph(nodes, edges, label="team")
    Graph(3 nodes, 2 edges, 2 labels in 2 classes)
    """
    options = ReadOptions(
        id=id,
        label=label,
        labels=labels,
        unlabelled=listed(unlabelled),
        features=features,
        text=listed(text),
        ignore=listed(ignore),
        source=source,
        target=target,
        weight=weight,
        directed=directed,
        missing_nodes=missing_nodes,
        encoding=encoding,
        no_header=no_header,
        classify=classify,
    )
    with workspace.opened(memory, work):
        return _read(nodes, edges, options)


def _read(nodes: Any, edges: Any, options: ReadOptions) -> Graph:
    is_path = isinstance(nodes, str | PathLike)
    if edges is None and is_path and Path(nodes).is_dir():
        folder = Path(nodes)
        if ogb.holds_ogb(folder):
            return _from_ogb(folder, options)
        return typed_graphs.read_typed(typed_graphs.in_folder(folder), options)
    if is_hetero_data(nodes):
        return typed_graphs.read_typed(typed_graphs.of_hetero_data(nodes), options)
    if isinstance(nodes, Mapping) and isinstance(edges, Mapping):
        return typed_graphs.read_typed(typed_graphs.TypedSources(nodes, edges), options)

    if options.classify:
        raise InputError("--classify names a type of node, and this graph has no types.")
    if edges is not None:
        return _from_tables(nodes, edges, options)
    if isinstance(nodes, pd.DataFrame) or (is_path and ending_of(Path(nodes)) not in GRAPH_ENDINGS):
        return _from_node_table(nodes, options)
    tables = tables_in_file(Path(nodes), options.encoding) if is_path else tables_of(nodes)
    return _from_tables(tables.nodes, tables.edges, tables.fill_in(options))


def _from_ogb(folder: Path, options: ReadOptions) -> Graph:
    for option in fields(options):
        if option.name in OGB_OPTIONS:
            continue
        value = getattr(options, option.name)
        is_given = value is not None if option.name == "features" else bool(value)  # A matrix has no truth value.
        if is_given:
            raise InputError(f"--{option.name.replace('_', '-')} does not apply to an OGB folder.")
    graph = ogb.read_ogb(folder)
    if options.labels is None:
        return graph
    return replace(graph, labels=label_sources.from_options(options, graph.keys), notes=())


def _from_tables(node_source: TableSource, edge_source: TableSource, options: ReadOptions) -> Graph:
    node_table = read_table(node_source, "node", options.data_format, lazily=True)
    edge_table = read_table(edge_source, "edge", options.data_format, lazily=True)
    absent = [name for name in options.ignore if not (node_table.find(name) or edge_table.find(name))]
    if absent:
        raise InputError(
            f"--ignore names {listing(absent)}, but neither {node_table.name} nor {edge_table.name} has it."
        )
    nodes, labels, node_roles = read_nodes(node_table, options, with_labels=options.labels is None)
    edges = read_edges(edge_table, nodes, nodes, options)
    _refuse_row_of_totals(node_table, nodes, edges.relation)
    if edges.added:
        nodes, labels = with_added(nodes, labels, edges.added)
    if options.labels is not None:
        labels = label_sources.from_options(options, nodes.keys)
    return Graph({NODES: nodes}, (edges.relation,), labels, {"nodes": node_roles, "edges": edges.roles}, edges.notes)


def _from_node_table(source: TableSource, options: ReadOptions) -> Graph:
    """A graph without edges."""
    table = read_table(source, "node", options.data_format, lazily=True)
    for name in EDGE_OPTIONS:
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} is about edges, and no edge table was given.")
    if absent := [name for name in options.ignore if not table.find(name)]:
        raise InputError(f"--ignore names {listing(absent)}, which {table.name} does not have.")
    nodes, labels, roles = read_nodes(table, options, with_labels=options.labels is None)
    if nodes.matrix is None and nodes.columns.empty:
        raise InputError(f"{table.name} has no features, so its nodes need an edge table too.")
    no_edges = Relation(sources=np.zeros(0, np.int32), targets=np.zeros(0, np.int32))
    _refuse_row_of_totals(table, nodes, no_edges)
    if options.labels is not None:
        labels = label_sources.from_options(options, nodes.keys)
    note = "No edge table was given, so the nodes were judged by their features alone."
    return Graph({NODES: nodes}, (no_edges,), labels, {"nodes": roles}, (note,))


def _refuse_row_of_totals(table: Table, nodes: NodeSet, edges: Relation) -> None:
    """A last row with an id such as "Total" and no edges is a spreadsheet's sum, not a node."""
    last_row = len(nodes) - 1
    last_id = nodes.keys[last_row].as_py()
    if last_id.casefold().rstrip(":") not in TOTALS:
        return
    if not ((edges.sources == last_row).any() or (edges.targets == last_row).any()):
        raise InputError(f"{table.place(last_row)}: {last_id!r} looks like a row of totals. Remove it or move it up.")
