from typing import Any

import numpy as np

from graphken.data.encoded import EncodedGraph
from graphken.data.encoding import Encoding
from graphken.data.graph import Graph


def account(graph: Graph, encoded: EncodedGraph, encoding: Encoding) -> dict[str, Any]:
    """How the input was read, for the summary."""
    columns = {
        table: graph.roles.get(table, {})
        | {name: encoding[table].get(name, "not used: new since fitting") for name in frame}
        for table, frame in (("nodes", graph.nodes.columns), ("edges", graph.edges.columns))
    }
    edges = {
        "rows": len(graph.edges.sources),
        "distinct": encoded.adjacency.nnz // (1 if encoded.directed else 2),
        "self_loops": int(np.sum(graph.edges.sources == graph.edges.targets)),
        "directed": encoded.directed,
        "isolated_nodes": int(np.sum(np.diff(encoded.undirected.indptr) == 0)),
    }
    return {
        "columns": columns,
        "features": {name: block.shape[1] for name, block in encoded.blocks.items()},
        "edges": edges,
    }
