from typing import Any

import numpy as np

from graphken.core.encoded import EncodedGraph
from graphken.core.graph import Graph, Relation
from graphken.features.nodes.encoding import Encoding
from graphken.runtime import sweeps, workspace


def account(graph: Graph, encoded: EncodedGraph, encoding: Encoding) -> dict[str, Any]:
    """How the input was read, for the summary."""
    tables = [(kind, nodes.columns, encoding["types"][kind]["columns"]) for kind, nodes in graph.node_sets.items()]
    tables += [(relation.name, relation.columns, encoding["edges"]) for relation in graph.relations]
    unused = "not used: on the edges of a typed graph" if graph.typed else "not used: new since fitting"
    columns = {
        table: graph.roles.get(table, {}) | {name: kinds.get(name, unused) for name in frame}
        for table, frame, kinds in tables
    }
    edges = {
        "rows": sum(len(relation.sources) for relation in graph.relations),
        "distinct": encoded.adjacency.nnz // (1 if encoded.directed else 2),
        "self_loops": sum(map(_self_loops, graph.relations)),
        "directed": encoded.directed,
        "isolated_nodes": int(np.sum(np.diff(encoded.undirected.indptr) == 0)),
    }
    return {
        "columns": columns,
        "features": {name: block.shape[1] for name, block in encoded.blocks.items()},
        "edges": edges,
    }


def _self_loops(edges: Relation) -> int:
    cuts = sweeps.blocks(len(edges.sources), 2**21) if edges.source_set == edges.target_set else []
    return sum(int(np.sum(workspace.read(edges.sources, cut) == workspace.read(edges.targets, cut))) for cut in cuts)
