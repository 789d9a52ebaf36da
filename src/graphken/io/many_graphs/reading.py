"""`read_graphs`: from a user's molecules, TU files, tables or graph objects to a `GraphSet`."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import as_text, id_positions
from graphken.core.graph_set import GraphSet
from graphken.core.labels import Labels
from graphken.errors import InputError, listing
from graphken.io import labels as label_sources
from graphken.io.chemistry import molecules, sdf, smi
from graphken.io.many_graphs import graph_lists, graph_tables, tu
from graphken.io.many_graphs.collection import Collection
from graphken.io.objects import is_networkx, is_pyg
from graphken.io.one_graph.node_table import distinct_keys
from graphken.io.options import ReadOptions, listed
from graphken.io.roles import IGNORED
from graphken.io.tables.csv_text import unescaped
from graphken.io.tables.table import AbsentColumn, Table, TableSource, read_table
from graphken.io.text_files import ending_of
from graphken.runtime import progress

MOST_COLUMNS_SHOWN = 20  # in a message


def read_graphs(
    data: Any,
    edges: TableSource | None = None,
    *,
    id: str | None = None,
    label: str | None = None,
    labels: Any = None,
    unlabelled: Any = (),
    smiles: str | None = None,
    keep_salts: bool = False,
    graph: str | None = None,
    source: str | None = None,
    target: str | None = None,
    ignore: str | Iterable[str] = (),
    structure_only: bool = False,
    encoding: str | None = None,
    no_header: bool = False,
) -> GraphSet:
    """Read many graphs or molecules, which are to be classified or screened.

    The keywords are the options of `graphken graphs`.

    Parameters
    ----------
    data : path, DataFrame or list
        A table with a SMILES column; a .smi or SDF file; a TU zip or folder; a folder with tables called nodes and
        edges; a node table; or a list of SMILES, PyG graphs or NetworkX graphs. A PyG dataset, loader or batch counts
        as a list.
    edges : path or DataFrame, optional
        The edge table that goes with a node table.
    id, label : str, optional
        The columns of ids and of labels, if they have other names.
    labels : path, DataFrame, mapping, array or False, optional
        Labels that replace all those in the data: an id,label table, a mapping by id, or an array in order. With
        False, no labels are read.
    unlabelled : value or list, optional
        Labels that mean unlabelled, as a blank does.
    smiles : str, optional
        The SMILES column, if it has another name.
    keep_salts : bool, default False
        Do not reduce salts and mixtures to their parent.
    graph : str, optional
        The column that names each node's graph, if it is not graph or graph_id.
    source, target : str, optional
        The columns where edges start and end, if they have other names.
    ignore : str or list of str, optional
        Columns to leave out.
    structure_only : bool, default False
        Use no features of nodes or edges.
    encoding : str, optional
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    no_header : bool, default False
        The tables have no header. Their columns are then called "1", "2" and so on, or "last".

    Returns
    -------
    GraphSet

    Raises
    ------
    InputError
        If the input is bad. The message names the place and the fix.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> shapes = [nx.cycle_graph(5), nx.star_graph(3), nx.path_graph(4)]
    >>> gk.read_graphs(shapes, labels=["ring", "star", None])
    GraphSet(3 graphs, 13 nodes, 2 labels in 2 classes)
    """
    options = ReadOptions(
        id=id,
        label=label,
        labels=labels,
        unlabelled=listed(unlabelled),
        smiles=smiles,
        keep_salts=keep_salts,
        graph=graph,
        source=source,
        target=target,
        ignore=listed(ignore),
        structure_only=structure_only,
        encoding=encoding,
        no_header=no_header,
    )
    return read_set(data, edges, options)


def read_set(data: Any, edges: TableSource | None, options: ReadOptions) -> GraphSet:
    with progress.shown():
        collection = _collection(data, edges, options)
    table = collection.table
    count = len(collection.packed)
    if not count:
        raise InputError(f"{table.name} holds no graphs.")
    _check_ignored(collection, options)

    id_column = _id_column(collection, options)
    label_column = _label_column(table, options)
    labels = Labels.none(count)
    if label_column is not None:
        labels = label_sources.from_column(table, label_column, options.unlabelled or collection.blanks)
    ids = table.frame[id_column].reset_index(drop=True) if id_column else pd.Series(np.arange(1, count + 1))
    id_table = Table(ids.set_axis(table.frame.index).to_frame("id"), table.name)
    keys = distinct_keys(id_table, "id", labels, "graph")
    if options.labels is not None and options.labels is not False:
        numbered_smiles = collection.smiles if id_column is None else None
        labels = _outside_labels(options, keys, numbered_smiles)

    roles = _roles(collection, id_column, label_column)
    packed = collection.packed
    if options.structure_only:
        roles = {name: _without_features(of_table) for name, of_table in roles.items()}
        packed = packed.bare()
    return GraphSet(
        ids, packed, labels, collection.problems, collection.smiles, roles, collection.facts, collection.texts
    )


def read_pair(known: Any, new: Any, options: ReadOptions, labelled: bool) -> tuple[GraphSet, GraphSet]:
    """Two sets under the same options. Files come from different places, so a named column need be in only one."""
    missed: set[tuple[str, str]] = set()

    def read(data: Any, options: ReadOptions) -> GraphSet:
        while True:
            try:
                return read_set(data, None, options)
            except AbsentColumn as error:
                relaxed = _without_column(options, error)
                if relaxed is None or (error.keyword, error.column) in missed:
                    raise
                missed.add((error.keyword, error.column))
                options = relaxed

    without_labels = replace(options, labels=False)
    return read(known, options if labelled else without_labels), read(new, without_labels)


def as_graph_set(data: Any, labels: Any = None) -> GraphSet:
    """Whatever `read_graphs` takes, or what it gave."""
    if not isinstance(data, GraphSet):
        return read_graphs(data, labels=labels)
    if labels is None or labels is False:
        return data
    return replace(data, labels=label_sources.from_outside(labels, data.keys))


def _without_column(options: ReadOptions, absent: AbsentColumn) -> ReadOptions | None:
    """The options that no longer name the column, or None if it cannot be done without."""
    if absent.keyword == "id" and options.id:
        return replace(options, id=None)
    if absent.keyword == "smiles" and options.smiles:
        return replace(options, smiles=None)
    if absent.keyword == "ignore":
        return replace(options, ignore=[name for name in options.ignore if name != absent.column])
    return None


def _collection(data: Any, edges: TableSource | None, options: ReadOptions) -> Collection:
    if edges is not None:
        node_table = read_table(data, "node", options.data_format)
        edge_table = read_table(edges, "edge", options.data_format)
        return graph_tables.from_tables(node_table, edge_table, None, options)
    if isinstance(data, str | PathLike):
        return _from_path(Path(data), options)
    if isinstance(data, pd.DataFrame):
        return molecules.from_smiles(read_table(data, "molecule"), options.smiles, options.keep_salts)
    return _from_list(data, options)


def _from_path(path: Path, options: ReadOptions) -> Collection:
    ending = ending_of(path)
    if ending == ".zip" or (path.is_dir() and tu.holds_tu(path)):
        return tu.read_tu(path, options.ignore)
    if path.is_dir():
        return graph_tables.from_folder(path, options)
    if ending in sdf.ENDINGS:
        table, blocks = sdf.read_sdf(path, options.encoding)
        return molecules.from_blocks(table, blocks, options.keep_salts)
    if ending in smi.ENDINGS:
        table = smi.read_smi(path, options.encoding)
    else:
        table = read_table(path, "molecule", options.data_format)
    return molecules.from_smiles(table, options.smiles, options.keep_salts)


def _from_list(data: Any, options: ReadOptions) -> Collection:
    items = graph_lists.items_of(data)
    if all(map(is_pyg, items)):
        return graph_lists.from_pyg(items, options.ignore)
    if all(map(is_networkx, items)):
        return graph_lists.from_networkx(items, options.ignore)
    if not all(isinstance(item, str | float | None) or item is pd.NA for item in items):
        raise InputError("A list must hold only SMILES, only NetworkX graphs, or only PyG Data (not HeteroData).")
    ids = data.index if isinstance(data, pd.Series) else range(len(items))
    table = Table(pd.DataFrame({"id": ids, "smiles": pd.Series(items, dtype=object)}), "the list of SMILES")
    return molecules.from_smiles(table, options.smiles, options.keep_salts)


def _check_ignored(collection: Collection, options: ReadOptions) -> None:
    table = collection.table
    with_roles = [name for roles in collection.roles.values() for name in roles]
    folded = {name.casefold() for name in with_roles}
    absent = [name for name in options.ignore if name.strip().casefold() not in folded and not table.find(name)]
    if absent:
        columns = listing([*table.frame.columns, *with_roles], MOST_COLUMNS_SHOWN)
        raise AbsentColumn(f"--ignore names {listing(absent)}, but the columns are {columns}.", "--ignore", absent[0])


def _id_column(collection: Collection, options: ReadOptions) -> str | None:
    has_node_table = "id" in collection.roles.get("nodes", {}).values()  # Then --id has named that table's column.
    if options.id and not has_node_table:
        return collection.table.require(options.id, "--id")
    return collection.table.find("id")


def _label_column(table: Table, options: ReadOptions) -> str | None:
    """The column to take labels from, if any."""
    if options.labels is not None:
        return None
    if options.label and not options.label_may_be_absent:
        return table.require(options.label, "--label")
    return table.find(options.label or "label")


def _outside_labels(options: ReadOptions, keys: pa.Array, numbered_smiles: pd.Series | None) -> Labels:
    """`numbered_smiles` are the molecules, if their ids are only their row numbers."""
    if not label_sources.is_table_source(options.labels):
        return label_sources.from_options(options, keys)
    table = read_table(options.labels, "label", options.headed_format)
    labels = label_sources.from_options(replace(options, labels=table), keys)
    if numbered_smiles is not None:
        _check_same_rows(table, keys, numbered_smiles)
    return labels


def _check_same_rows(labels: Table, keys: pa.Array, smiles: pd.Series) -> None:
    """Ids that are row numbers name other molecules once the file is sorted or edited."""
    smiles_column = labels.find("smiles")
    if smiles_column is None or not labels.find("suggested"):  # Only a table that we wrote has the SMILES as typed.
        return
    rows = id_positions(as_text(labels.frame[labels.require("id", "--id")]), keys)
    then = unescaped(as_text(labels.frame[smiles_column]))
    now = as_text(smiles.iloc[rows])
    moved = pc.not_equal(then, now).fill_null(False).to_numpy(zero_copy_only=False) & (rows >= 0)
    if moved.any():
        raise InputError(
            f"{labels.place(int(moved.argmax()))}: this id is a row number, and that row now holds another molecule. "
            "Put the molecules back in their order. To be free of it, name an id column with --id from the start."
        )


def _roles(collection: Collection, id_column: str | None, label_column: str | None) -> dict[str, dict[str, str]]:
    """The reader's roles, with those of the table of graphs filled in."""
    table = collection.table
    roles = dict.fromkeys(table.frame.columns, "not used")
    if label_column is not None:
        if suggested_column := table.find("suggested"):
            roles[suggested_column] = "suggested"
        roles[label_column] = "label"
    if id_column is not None:
        roles[id_column] = "id"
    return collection.roles | {"graphs": roles | collection.roles.get("graphs", {})}


def _without_features(roles: dict[str, str]) -> dict[str, str]:
    return {name: IGNORED if role in ("number", "category") else role for name, role in roles.items()}
