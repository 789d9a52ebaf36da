"""From a `Graph` to an `EncodedGraph`, by an encoding that can be saved and used again."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphken.core.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.core.graph import Graph
from graphken.core.size_plan import SizePlan, plan_for
from graphken.features.nodes.activity import Activity
from graphken.features.nodes.blocks import BlockMaker, Source, TextEncoder, fit_blocks
from graphken.features.nodes.edge_measures import has_activity
from graphken.features.nodes.kinds import WIDE, Kinds, edge_column_kinds, node_column_kinds
from graphken.features.nodes.links import BagOfLinks
from graphken.features.nodes.markers import LabelSample
from graphken.features.nodes.relations import relation_subsets

HUB_DEGREE = 20  # Sharing a neighbour with more edges than this says little about two nodes.

Blocks = dict[str, Any]  # by name: a matrix


@dataclass(frozen=True, eq=False)
class NodeSetEncoding:
    columns: Kinds
    matrix_width: int | None
    makers: dict[str, BlockMaker]  # by the name of the block


@dataclass(frozen=True, eq=False)
class Encoding:
    node_sets: dict[str, NodeSetEncoding]  # The first is classified.
    edge_columns: Kinds
    directed: bool
    weighted: bool
    subsets: list[list[str]]  # of a typed graph's relations; the first holds them all
    links: BagOfLinks | None
    activity: Activity | None
    plan: SizePlan

    @classmethod
    def fit_transform(
        cls, graph: Graph, text_encoder: TextEncoder | None = None, plan: SizePlan | None = None
    ) -> tuple[Self, EncodedGraph]:
        """Labels serve only to find columns that give away who is labelled. Without a `plan`, the size chooses it."""
        adjacency = graph.adjacency()
        node_sets = {}
        by_node_set: dict[str, Blocks] = {}
        for name, nodes in graph.node_sets.items():
            kinds = node_column_kinds(nodes, LabelSample.of(graph.labels) if nodes is graph.nodes else None)
            edges = _edges_within(graph, name, adjacency) if graph.typed and text_encoder else adjacency
            fitted = list(fit_blocks(Source(nodes, text_encoder), kinds, edges))
            matrix_width = None if nodes.matrix is None else nodes.matrix.shape[1]
            node_sets[name] = NodeSetEncoding(kinds, matrix_width, {block.name: block.maker for block in fitted})
            by_node_set[name] = {block.name: block.values for block in fitted}

        from_edges: Blocks = {}
        links = None
        width = sum(block.shape[1] for blocks in by_node_set.values() for block in blocks.values())
        if width < WIDE and (adjacency.nnz or not width):  # Without edges the links would only number the nodes.
            links, from_edges[LINKS] = BagOfLinks.fit_transform(graph, adjacency)

        edge_columns = {} if graph.typed else edge_column_kinds(graph.edges)
        activity = None
        if not graph.typed and has_activity(graph.edges, edge_columns):
            activity, from_edges[ACTIVITY] = Activity.fit_transform(graph.edges, edge_columns, len(graph))

        encoding = cls(
            node_sets=node_sets,
            edge_columns=edge_columns,
            directed=graph.directed,
            weighted=graph.weighted,
            subsets=relation_subsets(graph) if graph.typed else [],
            links=links,
            activity=activity,
            plan=plan or plan_for(graph.node_count, len(graph)),
        )
        return encoding, encoding._assembled(graph, adjacency, by_node_set, from_edges)

    def transform(self, graph: Graph, text_encoder: TextEncoder | None = None) -> EncodedGraph:
        """For a graph with the same tables and columns, which may have grown. The caller checks that they are."""
        adjacency = graph.adjacency()
        by_node_set = {}
        for name, nodes in graph.node_sets.items():
            makers = self.node_sets[name].makers
            by_node_set[name] = {block: maker.transform(Source(nodes, text_encoder)) for block, maker in makers.items()}
        from_edges: Blocks = {}
        if self.links is not None:
            from_edges[LINKS] = self.links.transform(graph, adjacency)
        if self.activity is not None:
            from_edges[ACTIVITY] = self.activity.transform(graph.edges, len(graph))
        return self._assembled(graph, adjacency, by_node_set, from_edges)

    @property
    def classified(self) -> NodeSetEncoding:
        return next(iter(self.node_sets.values()))

    def _assembled(
        self, graph: Graph, adjacency: sparse.csr_array, by_node_set: dict[str, Blocks], from_edges: Blocks
    ) -> EncodedGraph:
        blocks = {}
        starts = {}
        for node_set, made in by_node_set.items():
            for name, block in made.items():
                if block.shape[1]:  # A text may have no word that occurs twice.
                    title = f"{node_set} {name}" if graph.typed else name
                    blocks[title] = block
                    starts[title] = graph.starts[node_set]
        blocks |= from_edges
        plan = self.plan.grown_to(graph.node_count)
        if graph.typed:
            subsets = {"all": adjacency} | {" + ".join(names): graph.adjacency(names) for names in self.subsets[1:]}
            return EncodedGraph(blocks, adjacency, classified=len(graph), starts=starts, subsets=subsets, plan=plan)
        both_ways = graph.adjacency(directed=False) if graph.directed else None
        return EncodedGraph(blocks, adjacency, graph.directed, both_ways, plan=plan)


def encode(graph: Graph, text_encoder: TextEncoder | None = None) -> tuple[EncodedGraph, Encoding]:
    """A graph in its own terms."""
    encoding, encoded = Encoding.fit_transform(graph, text_encoder)
    return encoded, encoding


def _edges_within(graph: Graph, node_set: str, adjacency: sparse.csr_array) -> sparse.csr_array:
    """Links within one type: direct ones, and those through a shared neighbour that is no hub."""
    start = graph.starts[node_set]
    nodes = slice(start, start + len(graph.node_sets[node_set]))
    edges = adjacency[nodes]
    to_quiet = edges[:, np.flatnonzero(np.diff(adjacency.indptr) <= HUB_DEGREE)]
    return (edges[:, nodes] + to_quiet @ to_quiet.T).tocsr()
