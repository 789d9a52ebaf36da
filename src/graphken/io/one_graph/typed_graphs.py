"""A graph with several types of node and of edge, from tables, a folder of them, or a PyG `HeteroData`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from graphken.core.graph import Graph
from graphken.errors import InputError, listing
from graphken.io import labels as label_sources
from graphken.io.one_graph.edge_table import read_edges
from graphken.io.one_graph.graph_objects import from_pyg
from graphken.io.one_graph.node_table import ReadNodes, read_nodes
from graphken.io.options import ReadOptions, listed
from graphken.io.tables.table import Table, read_table

EdgeType = tuple[str, ...]  # (source type, target type), or with the relation's name between them


@dataclass(frozen=True)
class TypedSources:
    """A path or a data frame for each type of node and of edge, and what else comes with some types of node."""

    nodes: Mapping[str, Any]
    edges: Mapping[EdgeType, Any]
    features: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, Any] = field(default_factory=dict)


def in_folder(folder: Path) -> TypedSources:
    """nodes_TYPE, edges_TYPE_TYPE or edges_TYPE_NAME_TYPE, and features_TYPE, with any endings."""
    files: dict[str, dict[str, Path]] = {"nodes": {}, "edges": {}, "features": {}}
    for path in sorted(folder.iterdir()):
        stem = path.name.partition(".")[0]
        role, _, name = stem.partition("_")
        if not name or role.lower() not in files:
            continue
        of_role = files[role.lower()]
        if name in of_role:
            raise InputError(f"{folder} holds both {of_role[name].name} and {path.name}. Keep one.")
        of_role[name] = path
    if not files["nodes"] or not files["edges"]:
        raise InputError(
            f"{folder} is not an OGB folder, and lacks files such as nodes_paper.csv and edges_paper_author.csv. "
            "For one node table and one edge table, name both files."
        )
    edges = {_edge_type(name, files["nodes"], path): path for name, path in files["edges"].items()}
    return TypedSources(files["nodes"], edges, files["features"])


def _edge_type(name: str, node_types: Collection[str], path: Path) -> EdgeType:
    """The names of types may hold underscores too, so the longest that fit are taken."""
    fitting = [
        (source, target)
        for source, target in product(node_types, repeat=2)
        if name.startswith(f"{source}_") and name.removeprefix(source).endswith(f"_{target}")
    ]
    if not fitting:
        raise InputError(f"{path} must be called edges_TYPE_TYPE, with two of the types {listing(node_types)}.")
    source, target = max(fitting, key=lambda pair: len("".join(pair)))
    relation = name[len(source) + 1 : -len(target) - 1]
    return (source, relation, target) if relation else (source, target)


def of_hetero_data(data: Any) -> TypedSources:
    by_node_type = {node_type: from_pyg(data[node_type]) for node_type in data.node_types}
    return TypedSources(
        nodes={node_type: tables.nodes for node_type, tables in by_node_type.items()},
        edges={edge_type: from_pyg(data[edge_type]).edges for edge_type in data.edge_types},
        features={node_type: tables.features for node_type, tables in by_node_type.items()},
        labels={node_type: tables.labels for node_type, tables in by_node_type.items() if tables.labels is not None},
    )


def read_typed(sources: TypedSources, options: ReadOptions) -> Graph:
    """An option that names a column applies to the tables that have it."""
    if not isinstance(options.features, Mapping | None):
        raise InputError("A typed graph's features go in files called features_TYPE, or in a mapping by type.")
    if options.directed or options.missing_nodes == "add":
        raise InputError("A typed graph takes neither --directed nor --missing-nodes add: its edges count both ways.")
    features = {**sources.features, **(options.features or {})}
    node_tables = {
        node_type: read_table(source, f"{node_type} node", options.data_format, lazily=True)
        for node_type, source in sources.nodes.items()
    }
    edge_tables = {
        edge_type: read_table(source, f"{edge_type} edge", options.data_format, lazily=True)
        for edge_type, source in sources.edges.items()
    }
    _check_named_columns([*node_tables.values(), *edge_tables.values()], options)
    _check_types(node_tables, edge_tables, features)

    classified = _classified_type(node_tables, sources, options)
    if options.labels is None:
        options = replace(options, labels=sources.labels.get(classified))
    by_type: dict[str, ReadNodes] = {}
    for node_type in [classified, *sorted(node_tables.keys() - {classified})]:
        table = node_tables[node_type]
        with_labels = node_type == classified and options.labels is None
        by_type[node_type] = read_nodes(table, _for_nodes(table, features.get(node_type), options), with_labels)
    node_sets = {node_type: read.nodes for node_type, read in by_type.items()}
    roles = {node_type: read.roles for node_type, read in by_type.items()}

    relations = []
    notes: list[str] = []
    for edge_type, table in edge_tables.items():
        source_type, target_type = edge_type[0], edge_type[-1]
        edge_options = _for_edges(table, source_type, target_type, options)
        edges = read_edges(table, node_sets[source_type], node_sets[target_type], edge_options)
        name = "-".join(edge_type)
        relations.append(replace(edges.relation, source_set=source_type, target_set=target_type, name=name))
        roles[name] = edges.roles
        notes += edges.notes

    if options.labels is None:
        labels = by_type[classified].labels
    else:
        labels = label_sources.from_options(options, node_sets[classified].keys)
    return Graph(node_sets, tuple(relations), labels, roles, tuple(notes))


def _check_named_columns(tables: list[Table], options: ReadOptions) -> None:
    named = {"--ignore": options.ignore, "--text": options.text, "--weight": listed(options.weight)}
    for option, names in named.items():
        absent = [name for name in names if not any(table.find(name) for table in tables)]
        if absent:
            raise InputError(f"{option} names {listing(absent)}, but no table has it.")


def _check_types(node_types: Collection[str], edge_types: Collection[EdgeType], with_features: Collection[str]) -> None:
    well_formed = all(isinstance(edge_type, tuple) and len(edge_type) in (2, 3) for edge_type in edge_types)
    if not edge_types or not well_formed:
        raise InputError("edges must map (source type, target type) or (source type, name, target type) to a table.")
    named = list(with_features)
    for edge_type in edge_types:
        named += [edge_type[0], edge_type[-1]]
    for node_type in named:
        if node_type not in node_types:
            raise InputError(f"There is no node table of the type {node_type!r}. The types are {listing(node_types)}.")


def _classified_type(node_tables: dict[str, Table], sources: TypedSources, options: ReadOptions) -> str:
    if options.classify:
        candidates = [options.classify]
    elif len(node_tables) == 1:
        candidates = list(node_tables)
    elif sources.labels:
        candidates = list(sources.labels)
    else:
        candidates = [node_type for node_type, table in node_tables.items() if table.find(options.label or "label")]
    if len(candidates) != 1 or candidates[0] not in node_tables:
        raise InputError(f"Name the type of node to classify with --classify: one of {listing(node_tables)}.")
    return candidates[0]


def _for_nodes(table: Table, features: Any, options: ReadOptions) -> ReadOptions:
    """The options as they apply to one node table."""
    text = [name for name in options.text if table.find(name)]
    return replace(options, id=_if_present(table, options.id), text=text, features=features)


def _for_edges(table: Table, source_type: str, target_type: str, options: ReadOptions) -> ReadOptions:
    """The options as they apply to one edge table."""
    source, target = _columns_named_for(table, source_type, target_type)
    return replace(
        options,
        source=_if_present(table, options.source) or source,
        target=_if_present(table, options.target) or target,
        weight=_if_present(table, options.weight),
    )


def _columns_named_for(table: Table, source_type: str, target_type: str) -> tuple[str | None, str | None]:
    """The columns named after the two types. Of two columns, one tells the other."""
    source = _column_named_for(table, source_type)
    target = _column_named_for(table, target_type)
    if source == target or (table.find("source") and table.find("target")):
        return None, None
    if len(table.frame.columns) == 2:
        other = next((name for name in table.frame.columns if name not in (source, target)), None)
        return source or other, target or other
    return source, target


def _column_named_for(table: Table, node_type: str) -> str | None:
    """Such as paper, papers, paper_id or id_paper."""
    pattern = re.compile(rf"(id[_ ]?)?{re.escape(node_type)}s?([_ ]?id)?", re.IGNORECASE)
    return next(filter(pattern.fullmatch, table.frame.columns), None)


def _if_present(table: Table, column: str | None) -> str | None:
    return column and table.find(column)
