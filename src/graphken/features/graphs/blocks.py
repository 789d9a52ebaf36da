"""What the default knows about each graph before it sees a label: blocks of features, and plain measures."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.method import State
from graphken.core.packed import PackedGraphs
from graphken.features.embedding import compact, reduced
from graphken.features.graphs import attributes, shapes, subtrees
from graphken.features.scaling import tf_idf, waves, z_scores
from graphken.runtime import progress

PATTERNS = ("node kinds", "edge kinds", "subtrees", "deep subtrees")
ATTRIBUTES = {
    "attributes": ("nodes", 8),
    "neighbourhoods, broad": ("neighbourhoods", 1),
    "neighbourhoods": ("neighbourhoods", 2),
    "neighbourhoods, fine": ("neighbourhoods", 4),
    "edges": ("edges", 2),
    "edges, fine": ("edges", 4),
    "edge directions": ("steps", 2),
}
MOST_PATTERNS, COUNTED_KINDS = 4096, 48
WHITENING = 0.2
NODES_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Features:
    blocks: dict[str, np.ndarray]  # a unit row per graph
    measures: np.ndarray  # standardised counts, shares and statistics
    signatures: np.ndarray
    learned: State


def features_of(graphs: PackedGraphs, width: int, learned: State | None) -> Features:
    learned = learned or {"attributes": attributes.learn_attributes(graphs), "places": {}, "blocks": {}}
    if not learned["places"] and graphs.starts[-1]:
        sample = np.random.default_rng(0).permutation(len(graphs))[:2000]
        z_scores(shapes.surroundings(graphs.take(sample)), learned["places"])
    pieces = defaultdict(list)
    for block in graphs.blocks(NODES_AT_ONCE):
        for name, rows in _described(block, learned).items():
            pieces[name].append(rows)
    raw: dict[str, Any] = {
        name: (sparse.vstack if name in PATTERNS else np.vstack)(pieces.pop(name)) for name in list(pieces)
    }

    def own(name: str) -> State:
        return learned["blocks"].setdefault(name, {})

    for name in PATTERNS:
        if "columns" not in own(name):
            own(name)["columns"] = subtrees.common_columns(raw[name], MOST_PATTERNS, 2)
        raw[name] = raw[name][:, own(name)["columns"]]
    kinds, sizes = raw["node kinds"][:, :COUNTED_KINDS].toarray(), graphs.sizes.clip(1)[:, None]
    measures = np.hstack([raw["shape"], raw.pop("measures"), np.sqrt(kinds), np.sqrt(kinds / sizes)], dtype=np.float32)
    scaled = z_scores(raw["shape"], own("statistics"))
    raw["shape"], blocks = waves(scaled / np.float32(scaled.shape[1] ** 0.5), 256, own("statistics")), {}
    for name in progress.steps([name for name in raw if raw[name].shape[1] > 1], "Embedding"):
        rows = raw.pop(name)
        if name in PATTERNS:
            rows = reduced(tf_idf(rows, own(name)), 3 * width // 2, own(name))
        blocks[name] = compact(rows, width, WHITENING, own(f"{name}, compact"))
    return Features(blocks, z_scores(measures, own("measures")), subtrees.signatures(graphs), learned)


def _described(graphs: PackedGraphs, learned: State) -> dict[str, Any]:
    hashes = subtrees.grown(graphs, attributes.node_hashes(graphs, learned["attributes"]), 2)
    own, near, far = (subtrees.counts_of(graphs, depth) for depth in hashes)
    found = dict(zip(PATTERNS, (own, subtrees.pair_counts(graphs, hashes[0]), near, far), strict=True))
    sizes = graphs.sizes.clip(1)[:, None].astype(np.float32)
    values = attributes.continuous(graphs, learned["attributes"])
    means = graphs.sums(values) / sizes
    spreads = np.sqrt((graphs.sums(values**2) / sizes - means**2).clip(0))
    found |= {"shape": shapes.statistics(graphs), "measures": np.hstack([shapes.degree_shares(graphs), means, spreads])}
    if learned["places"]:
        places = z_scores(shapes.surroundings(graphs), learned["places"]) * np.float32(0.75)
        found["degrees"] = graphs.sums(waves(places, 128, learned["places"])) / sizes
    for name, (of, sharpness) in ATTRIBUTES.items() if values.shape[1] else ():
        found[name] = attributes.wave_sums(graphs, of, sharpness, learned["attributes"]) / sizes
    return found
