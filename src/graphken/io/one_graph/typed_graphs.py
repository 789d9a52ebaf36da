"""A graph with several types of node and of edge, from tables, a folder of them, or a PyG `HeteroData`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from graphken.core.graph import Graph
from graphken.errors import InputError, listing
from graphken.io import labels as label_sources
from graphken.io.objects import from_pyg
from graphken.io.one_graph.edge_table import read_edges
from graphken.io.one_graph.node_table import read_nodes
from graphken.io.tables.table import Table, read_table


class Typed(NamedTuple):
    nodes: Mapping[str, Any]
    edges: Mapping[tuple[str, ...], Any]  # by (source type, target type), or with the relation's name between them
    features: Mapping[str, Any]
    labels: Mapping[str, Any] = {}


def in_folder(folder: Path) -> Typed:
    """nodes_TYPE, edges_TYPE_TYPE or edges_TYPE_NAME_TYPE, and features_TYPE, with any endings."""
    files: dict[str, dict[str, Path]] = {"nodes": {}, "edges": {}, "features": {}}
    for path in sorted(folder.iterdir()):
        role, _, name = path.name.partition(".")[0].partition("_")
        if name and role.lower() in files and files[role.lower()].setdefault(name, path) != path:
            raise InputError(f"{folder} holds both {files[role.lower()][name].name} and {path.name}. Keep one.")
    if not files["nodes"] or not files["edges"]:
        raise InputError(
            f"{folder} is not an OGB folder, and lacks files such as nodes_paper.csv and edges_paper_author.csv. "
            "For one node table and one edge table, name both files."
        )
    edges = {}
    for name, path in files["edges"].items():
        pairs = [(first, last) for first in files["nodes"] for last in files["nodes"]]
        fitting = [(a, b) for a, b in pairs if name.startswith(f"{a}_") and name[len(a) :].endswith(f"_{b}")]
        if not fitting:
            raise InputError(f"{path} must be called edges_TYPE_TYPE, with two of the types {listing(files['nodes'])}.")
        first, last = max(fitting, key=lambda pair: len("".join(pair)))
        edges[tuple(filter(None, (first, name[len(first) + 1 : -len(last) - 1], last)))] = path
    return Typed(files["nodes"], edges, files["features"])


def of_hetero_data(data: Any) -> Typed:
    nodes, edges = ({key: from_pyg(data[key]) for key in keys} for keys in (data.node_types, data.edge_types))
    return Typed(
        {kind: own.nodes for kind, own in nodes.items()},
        {kind: own.edges for kind, own in edges.items()},
        {kind: own.features for kind, own in nodes.items()},
        {kind: own.labels for kind, own in nodes.items() if own.labels is not None},
    )


def read_typed(given: Typed, options: dict[str, Any]) -> Graph:
    """`options` are the keywords of `read_graph`. One that names a column applies to the tables that have it."""
    if options["directed"] or options["missing_nodes"] == "add":
        raise InputError("A typed graph takes neither --directed nor --missing-nodes add: its edges count both ways.")
    nodes = {
        kind: read_table(table, f"{kind} node", options["encoding"], lazily=True, no_header=options["no_header"])
        for kind, table in given.nodes.items()
    }
    edges = {
        key: read_table(table, f"{key} edge", options["encoding"], lazily=True, no_header=options["no_header"])
        for key, table in given.edges.items()
    }
    tables = [*nodes.values(), *edges.values()]
    for option in ("ignore", "text", "weight"):
        names = [options[option]] if isinstance(options[option], str) else options[option] or ()
        if absent := [name for name in names if not any(table.find(name) for table in tables)]:
            raise InputError(f"--{option} names {listing(absent)}, but no table has it.")
    if any(not isinstance(key, tuple) or len(key) not in (2, 3) for key in edges) or not edges:
        raise InputError("edges must map (source type, target type) or (source type, name, target type) to a table.")
    if absent := [
        kind for kind in [*given.features, *(end for key in edges for end in (key[0], key[-1]))] if kind not in nodes
    ]:
        raise InputError(f"There is no node table of the type {absent[0]!r}. The types are {listing(nodes)}.")

    classified = _classified(nodes, given, options)
    labels = given.labels.get(classified) if options["labels"] is None else options["labels"]
    read = {
        kind: read_nodes(
            nodes[kind],
            id=_if_present(nodes[kind], options["id"]),
            label=options["label"],
            own_labels=kind == classified and labels is None,
            unlabelled=options["unlabelled"],
            features=given.features.get(kind),
            text=[name for name in options["text"] if nodes[kind].find(name)],
            ignore=options["ignore"],
        )
        for kind in dict.fromkeys([classified, *sorted(nodes)])
    }
    relations, roles = [], {kind: own.roles for kind, own in read.items()}
    notes: list[str] = []
    for key, table in edges.items():
        source, target = _ends(table, key[0], key[-1])
        found = read_edges(
            table,
            (read[key[0]].nodes, read[key[-1]].nodes),
            source=_if_present(table, options["source"]) or source,
            target=_if_present(table, options["target"]) or target,
            weight=_if_present(table, options["weight"]),
            directed=False,
            missing_nodes=options["missing_nodes"],
            ignore=options["ignore"],
        )
        relations.append(replace(found.relation, source_set=key[0], target_set=key[-1], name="-".join(key)))
        roles[relations[-1].name] = found.roles
        notes += found.notes
    found_labels = read[classified].labels
    if labels is not None:
        named = options["id"], options["label"], options["encoding"]
        found_labels = label_sources.from_outside(labels, read[classified].nodes.keys, options["unlabelled"], *named)
    return Graph({kind: own.nodes for kind, own in read.items()}, tuple(relations), found_labels, roles, tuple(notes))


def _ends(table: Table, *types: str) -> list[str | None]:
    """The columns named after the two types, such as paper or paper_id. Of two columns, one tells the other."""
    columns = list(table.frame.columns)
    named = [
        next((name for name in columns if re.fullmatch(rf"(id[_ ]?)?{re.escape(kind)}s?([_ ]?id)?", name, re.I)), None)
        for kind in types
    ]
    if named[0] == named[1] or (table.find("source") and table.find("target")):
        return [None, None]
    others = [name for name in columns if name not in named]
    return [name or (others[0] if len(columns) == 2 else None) for name in named]


def _if_present(table: Table, column: str | None) -> str | None:
    return column and table.find(column)


def _classified(nodes: dict[str, Table], given: Typed, options: dict[str, Any]) -> str:
    labelled = list(given.labels) or [kind for kind, table in nodes.items() if table.find(options["label"] or "label")]
    chosen = [options["classify"]] if options["classify"] else list(nodes) if len(nodes) == 1 else labelled
    if len(chosen) != 1 or chosen[0] not in nodes:
        raise InputError(f"Name the type of node to classify with --classify: one of {listing(nodes)}.")
    return chosen[0]
