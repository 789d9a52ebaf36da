"""A graph's continuous attributes as sums of waves, so that graphs with nearby nodes and edges get nearby rows."""

from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.packed import PackedGraphs
from graphken.features.graphs.shapes import neighbour_means
from graphken.features.graphs.subtrees import discrete_columns, row_hashes
from graphken.features.scaling import standardised, waves

WAVES = 256
EDGES_AT_ONCE = 2**15


def learn_attributes(graphs: PackedGraphs) -> dict[str, Any]:
    learned: dict[str, Any] = {"discrete": discrete_columns(graphs), "scale": {}, "waves": {}}
    if (values := graphs.attributes[:, ~learned["discrete"]]).size:
        standardised(values, learned["scale"])
    return learned


def node_hashes(graphs: PackedGraphs, learned: dict[str, Any]) -> np.ndarray:
    """Equal for nodes with the same kinds and discrete attributes."""
    return row_hashes(graphs.kinds, graphs.attributes[:, learned["discrete"]])


def continuous(graphs: PackedGraphs, learned: dict[str, Any]) -> np.ndarray:
    """The other attributes, scaled so that a row is about 1 long. It has no columns if there are none."""
    if not learned["scale"]:
        return graphs.attributes[:, :0]
    return standardised(graphs.attributes[:, ~learned["discrete"]], learned["scale"])


def wave_sums(graphs: PackedGraphs, of: str, sharpness: float, learned: dict[str, Any]) -> np.ndarray:
    """Summed over "nodes", "neighbourhoods", "edges" or "steps" (an edge's middle and its direction)."""
    values, owners = continuous(graphs, learned), graphs.owners
    frequencies = learned["waves"].setdefault(f"{of} {sharpness}", {})
    if of == "neighbourhoods":
        values = np.hstack([values, neighbour_means(graphs, values)]) * np.float32(0.5**0.5)
    elif of != "nodes":
        first, second = values.repeat(graphs.degrees, axis=0), values[graphs.adjacency.indices]
        values = np.hstack([first, second] if of == "edges" else [first + second, first - second]) * np.float32(
            0.5**0.5
        )
        owners = owners.repeat(graphs.degrees)
    sums = np.zeros((len(graphs), WAVES), np.float32)
    for start in range(0, len(values), EDGES_AT_ONCE):
        own = owners[start : start + EDGES_AT_ONCE]
        adding = sparse.csr_array((np.ones(len(own), np.float32), (own - own[0], np.arange(len(own)))))
        sums[own[0] : own[-1] + 1] += adding @ waves(sharpness * values[start : start + len(own)], WAVES, frequencies)
    return sums
