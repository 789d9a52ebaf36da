"""What the default knows about each graph before it sees a label: blocks of features, and plain measures.

All of it is learned from the graphs at hand, since the default is fitted again whenever they change.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphken.core.packed import PackedGraphs
from graphken.features.embedding import FOURIER_FEATURES, Compaction, Reduction
from graphken.features.fourier import FourierFeatures
from graphken.features.graphs import shapes, subtrees
from graphken.features.graphs.attributes import Attributes, FourierSums, Part
from graphken.features.scaling import TfIdf, ZScores
from graphken.runtime import progress

NODE_KINDS = "node kinds"
PATTERNS = (NODE_KINDS, "edge kinds", "subtrees", "deep subtrees")  # the blocks of counts
SHAPE = "shape"
MEASURES = "measures"

# The blocks that continuous attributes give, each with its part and sharpness. The labels later pick among the scales.
ATTRIBUTE_BLOCKS: dict[str, tuple[Part, float]] = {
    "attributes": ("nodes", 8),
    "neighbourhoods, broad": ("neighbourhoods", 1),
    "neighbourhoods": ("neighbourhoods", 2),
    "neighbourhoods, fine": ("neighbourhoods", 4),
    "edges": ("edges", 2),
    "edges, fine": ("edges", 4),
    "edge directions": ("steps", 2),
}

MOST_PATTERNS = 4096  # in a block, the commonest
FEWEST_HOLDERS = 2  # A pattern that only one graph has makes no two graphs alike.
PATTERN_WIDTHS = 1.5  # Patterns are reduced to this many times a block's width, before they are compacted.
COUNTED_KINDS = 48  # the commonest kinds of node, whose counts are also plain measures
SHAPE_FEATURES = 256
DEGREE_SHARPNESS = np.float32(0.75)
GRAPHS_FOR_DEGREES = 2000  # that set the scale of nodes' surroundings
WHITENING = 0.2
NODES_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Features:
    blocks: dict[str, np.ndarray]  # a unit row per graph
    measures: np.ndarray  # standardised counts, shares and statistics
    signatures: np.ndarray


def features_of(graphs: PackedGraphs, width: int) -> Features:
    raw = _RawFeatures.fit(graphs).transform(graphs)
    for name in PATTERNS:
        raw[name] = raw[name][:, subtrees.common_columns(raw[name], MOST_PATTERNS, FEWEST_HOLDERS)]

    kind_counts = raw[NODE_KINDS][:, :COUNTED_KINDS].toarray()
    kind_shares = kind_counts / graphs.sizes.clip(min=1)[:, None]
    measures = np.hstack([raw[SHAPE], raw.pop(MEASURES), np.sqrt(kind_counts), np.sqrt(kind_shares)], dtype=np.float32)
    raw[SHAPE] = _shape_features(raw[SHAPE])

    blocks = {}
    for name in progress.steps([name for name, rows in raw.items() if rows.shape[1] > 1], "Embedding"):
        rows = raw.pop(name)
        if name in PATTERNS:
            _, rows = Reduction.fit_transform(TfIdf.fit(rows).transform(rows), int(PATTERN_WIDTHS * width))
        _, blocks[name] = Compaction.fit_transform(rows, width, WHITENING)
    return Features(blocks, ZScores.fit(measures).transform(measures), subtrees.signatures(graphs))


def _shape_features(statistics: np.ndarray) -> np.ndarray:
    columns = statistics.shape[1]
    about_unit = ZScores.fit(statistics).transform(statistics) / np.float32(columns**0.5)
    return FourierFeatures.draw(columns, SHAPE_FEATURES).transform(about_unit)


@dataclass(frozen=True, eq=False)
class _RawFeatures:
    """Rows that each depend on one graph alone."""

    attributes: Attributes
    attribute_sums: dict[str, FourierSums]
    surroundings: ZScores | None  # None if no graph has a node

    @classmethod
    def fit(cls, graphs: PackedGraphs) -> Self:
        attributes = Attributes.fit(graphs)
        sums = {}
        if attributes.width:
            sums = {name: FourierSums.draw(attributes, *scale) for name, scale in ATTRIBUTE_BLOCKS.items()}
        surroundings = None
        if graphs.sizes.any():
            sample = np.random.default_rng(0).permutation(len(graphs))[:GRAPHS_FOR_DEGREES]
            surroundings = ZScores.fit(shapes.surroundings(graphs.take(sample)))
        return cls(attributes, sums, surroundings)

    def transform(self, graphs: PackedGraphs) -> dict[str, Any]:
        pieces = defaultdict(list)
        for run in graphs.blocks(NODES_AT_ONCE):
            for name, rows in self._of_run(run).items():
                pieces[name].append(rows)
        stacked = {}
        for name in list(pieces):
            stack = sparse.vstack if name in PATTERNS else np.vstack
            stacked[name] = stack(pieces.pop(name))
        return stacked

    def _of_run(self, graphs: PackedGraphs) -> dict[str, Any]:
        node_hashes, one_hop, two_hops = subtrees.grown(graphs, self.attributes.node_hashes(graphs), depth=2)
        counts = [
            subtrees.counts_of(graphs, node_hashes),
            subtrees.pair_counts(graphs, node_hashes),
            subtrees.counts_of(graphs, one_hop),
            subtrees.counts_of(graphs, two_hops),
        ]
        rows = dict(zip(PATTERNS, counts, strict=True))
        rows[SHAPE] = shapes.statistics(graphs)

        sizes = graphs.sizes.clip(min=1)[:, None].astype(np.float32)
        values = self.attributes.continuous(graphs)
        means = graphs.sums(values) / sizes
        deviations = np.sqrt((graphs.sums(values**2) / sizes - means**2).clip(min=0))
        rows[MEASURES] = np.hstack([shapes.degree_shares(graphs), means, deviations])

        if self.surroundings is not None:
            scaled = self.surroundings.transform(shapes.surroundings(graphs)) * DEGREE_SHARPNESS
            fourier = FourierFeatures.draw(scaled.shape[1], FOURIER_FEATURES)
            rows["degrees"] = graphs.sums(fourier.transform(scaled)) / sizes
        for name, sums in self.attribute_sums.items():
            rows[name] = sums.transform(graphs, values) / sizes
        return rows
