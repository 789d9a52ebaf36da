"""How one graph's tables were read, for the summary."""

import numpy as np
import pandas as pd

from graphken.core.encoded import EncodedGraph
from graphken.core.graph import Graph, Relation
from graphken.features.nodes.encoding import Encoding
from graphken.features.nodes.kinds import Kinds
from graphken.runtime import sweeps, workspace

EDGES_AT_ONCE = 2**21


def column_facts(graph: Graph, encoding: Encoding) -> dict[str, Kinds]:
    """By table: the role or the kind of each column."""
    unused = "not used: on the edges of a typed graph" if graph.typed else "not used: new since fitting"

    def described(table: str, columns: pd.DataFrame, kinds: Kinds) -> Kinds:
        return graph.roles.get(table, {}) | {name: kinds.get(name, unused) for name in columns}

    facts = {}
    for name, nodes in graph.node_sets.items():
        facts[name] = described(name, nodes.columns, encoding.node_sets[name].columns)
    for relation in graph.relations:
        facts[relation.name] = described(relation.name, relation.columns, encoding.edge_columns)
    return facts


def edge_facts(graph: Graph, encoded: EncodedGraph) -> dict[str, int | bool]:
    return {
        "rows": sum(len(relation.sources) for relation in graph.relations),
        "distinct": encoded.adjacency.nnz if encoded.directed else encoded.adjacency.nnz // 2,
        "self_loops": sum(map(_self_loops, graph.relations)),
        "directed": encoded.directed,
        "isolated_nodes": int(np.sum(np.diff(encoded.undirected.indptr) == 0)),
    }


def _self_loops(edges: Relation) -> int:
    if edges.source_set != edges.target_set:
        return 0
    blocks = sweeps.blocks(len(edges.sources), EDGES_AT_ONCE)
    return sum(int(np.sum(workspace.read(edges.sources, at) == workspace.read(edges.targets, at))) for at in blocks)
