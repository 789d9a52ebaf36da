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
from graphken.io.chemistry import molecules
from graphken.io.many_graphs import graph_lists, tu
from graphken.io.many_graphs.collection import IGNORED, Collection
from graphken.io.many_graphs.graph_tables import from_tables, tables_in
from graphken.io.objects import is_networkx, is_pyg
from graphken.io.one_graph.node_table import distinct_keys
from graphken.io.one_graph.reading import listed
from graphken.io.tables.csv_text import unescaped
from graphken.io.tables.table import AbsentColumn, Table, TableSource, read_table
from graphken.io.text_files import ending_of
from graphken.runtime import progress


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
    """Read many graphs or molecules. The keywords are the options of `graphken graphs`.

    `data` is a table with a SMILES column, a .smi or SDF file, a TU zip or folder, a folder with tables called nodes
    and edges, a node table (with `edges`), or a list of SMILES, PyG graphs or NetworkX graphs. `labels` may also be a
    mapping from id to label, an array in order, or False to read none. Bad input raises `InputError`.
    """
    ignore, unlabelled = listed(ignore), listed(unlabelled)
    named = {"graph": graph, "id": id, "label": label, "source": source, "target": target, "labels": labels is not None}
    with progress.shown():
        read = _collection(data, edges, named, smiles, keep_salts, ignore, encoding, no_header)
    table, count = read.table, len(read.packed)
    if not count:
        raise InputError(f"{table.name} holds no graphs.")
    columns = {name.casefold() for roles in read.roles.values() for name in roles}
    if absent := [name for name in ignore if name.strip().casefold() not in columns and not table.find(name)]:
        everything = [*table.frame.columns, *(name for roles in read.roles.values() for name in roles)]
        message = f"--ignore names {listing(absent)}, but the columns are {listing(everything, 20)}."
        raise AbsentColumn(message, "--ignore", absent[0])

    names_nodes = "id" in read.roles.get("nodes", {}).values()  # Then --id has named the node table's column.
    id_column = table.require(id, "--id") if id and not names_nodes else table.find("id")
    label_column = table.require(label, "--label") if label and labels is None else table.find(label or "label")
    found, own = Labels.none(count), label_column is not None and labels is None
    if label_column is not None and own:
        found = label_sources.from_column(table, label_column, unlabelled or read.blanks)
    ids = table.frame[id_column].reset_index(drop=True) if id_column else pd.Series(np.arange(1, count + 1))
    keys = distinct_keys(Table(ids.set_axis(table.frame.index).to_frame("id"), table.name), "id", found, "graph")
    if labels is not None and labels is not False:
        found = label_sources.from_outside(labels, keys, unlabelled, id, label, encoding)
        if id_column is None and read.smiles is not None and isinstance(labels, str | PathLike | pd.DataFrame):
            _check_same_rows(read_table(labels, "label", encoding), keys, read.smiles)

    uses = {table.find("suggested"): "suggested", label_column: "label"} if own else {}
    roles = {name: (uses | {id_column: "id"}).get(name, "not used") for name in table.frame.columns}
    tables = read.roles | {"graphs": roles | read.roles.get("graphs", {})}
    if structure_only:
        tables = {
            role: {name: IGNORED if use in ("number", "category") else use for name, use in uses.items()}
            for role, uses in tables.items()
        }
    packed = read.packed.bare() if structure_only else read.packed
    return GraphSet(ids, packed, found, read.problems, read.smiles, tables, read.facts, read.texts)


def _check_same_rows(labels: Table, keys: pa.Array, smiles: pd.Series) -> None:
    """Ids that are row numbers name other molecules once the file is sorted or edited."""
    if (column := labels.find("smiles")) is None or not labels.find("suggested"):  # Only ours has them as typed.
        return
    rows = id_positions(as_text(labels.frame[labels.require("id", "--id")]), keys)
    listed = unescaped(as_text(labels.frame[column]))
    moved = pc.not_equal(listed, as_text(smiles.iloc[rows])).fill_null(False).to_numpy(False) & (rows >= 0)
    if moved.any():
        raise InputError(
            f"{labels.place(int(moved.argmax()))}: this id is a row number, and that row now holds another molecule. "
            "Put the molecules back in their order. To be free of it, name an id column with --id from the start."
        )


def read_pair(known: Any, new: Any, labelled: bool, **options: Any) -> tuple[GraphSet, GraphSet]:
    """Two sets under the same options. Files come from different places, so a named column need be in only one."""
    missed: set[tuple[str, str]] = set()

    def read(data: Any, own: dict[str, Any]) -> GraphSet:
        try:
            return read_graphs(data, **own)
        except AbsentColumn as error:
            absent = error.keyword, error.column
            if absent in missed or error.keyword not in ("id", "smiles", "ignore") or not own.get(error.keyword):
                raise
        missed.add(absent)
        rest = [name for name in listed(own["ignore"]) if name != absent[1]] if absent[0] == "ignore" else None
        return read(data, own | {absent[0]: rest})

    unlabelled = options | {"labels": False}
    return read(known, options if labelled else unlabelled), read(new, unlabelled)


def as_graph_set(data: Any, labels: Any = None) -> GraphSet:
    if not isinstance(data, GraphSet):
        return read_graphs(data, labels=labels)
    return (
        data
        if labels is None or labels is False
        else replace(data, labels=label_sources.from_outside(labels, data.keys))
    )


def _collection(
    data: Any,
    edges: TableSource | None,
    named: dict[str, Any],
    smiles: str | None,
    keep_salts: bool,
    ignore: list[str],
    encoding: str | None,
    no_header: bool,
) -> Collection:
    if edges is not None:
        nodes, links = (read_table(*own, encoding, no_header=no_header) for own in ((data, "node"), (edges, "edge")))
        return from_tables(nodes, links, None, named, ignore)
    if isinstance(data, str | PathLike):
        path = Path(data)
        ending = ending_of(path)
        if ending == ".zip" or (path.is_dir() and tu.holds_tu(path)):
            return tu.read_tu(path, ignore)
        if path.is_dir():
            return from_tables(*tables_in(path, encoding), named, ignore)
        if ending in (".sdf", ".sd", ".mol"):
            return molecules.from_sdf(path, encoding, keep_salts)
        is_list = ending in (".smi", ".smiles", ".ism", ".cxsmiles")
        table = (
            molecules.smi_table(path, encoding)
            if is_list
            else read_table(path, "molecule", encoding, no_header=no_header)
        )
    elif isinstance(data, pd.DataFrame):
        table = read_table(data, "molecule")
    else:
        items = graph_lists.items_of(data)
        if all(map(is_pyg, items)):
            return graph_lists.from_pyg(items, ignore)
        if all(map(is_networkx, items)):
            return graph_lists.from_networkx(items, ignore)
        if not all(isinstance(item, str | float | None) or item is pd.NA for item in items):
            raise InputError("A list must hold only SMILES, only NetworkX graphs, or only PyG Data (not HeteroData).")
        ids = data.index if isinstance(data, pd.Series) else range(len(items))
        table = Table(pd.DataFrame({"id": ids, "smiles": pd.Series(items, dtype=object)}), "the list of SMILES")
    return molecules.from_smiles(table, molecules.smiles_column(table, smiles), keep_salts)
