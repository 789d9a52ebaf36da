"""The geometry of a small graph's or a molecule's picture. The template turns it into SVG.

Lengths are in SVG units. An array of lines has a row per line: x and y of its start, then x and y of its end.
"""

from dataclasses import dataclass

import numpy as np

from graphken.results.explain.subject import AROMATIC_BOND, DOUBLE_BOND, SINGLE_BOND, TRIPLE_BOND, Sketch

EDGE_LENGTH = 20
MARGIN = 14
SMALLEST_WIDTH = 150
SMALLEST_HEIGHT = 100
TEXT_CLEARANCE = 6  # A line stops this far short of a node's text.
# How far a bond's extra lines lie from its axis.
DOUBLE_OFFSET = 1.7
TRIPLE_OFFSET = 3
AROMATIC_OFFSET = 3.4
AROMATIC_INSET = 3  # The dashes are this much shorter than their bond at each end.
OPACITY_PER_WEIGHT = 2  # An amplified edge is fully orange from a weight of 1.5.

EdgeWeights = dict[tuple[int, int], float]


@dataclass(frozen=True)
class Drawing:
    size: list[int]  # width and height
    solid: str  # an SVG path
    dashed: str  # an SVG path
    amplified: list[tuple[str, float]]  # SVG paths, each with its opacity
    texts: list[tuple[int, int, str]]
    dots: list[tuple[list[int], str]]  # places, each with its colour
    centred: bool  # whether the first node is the item itself
    left_out: int


def drawing(sketch: Sketch, colours: list[str] | None, weights: EdgeWeights) -> Drawing:
    """`colours` has one for each node. `weights` are those that AAGOD gave to the edges."""
    places, size = _on_canvas(sketch.places)
    lines, directions = _edge_lines(sketch, places)
    orders = np.full(len(lines), SINGLE_BOND) if sketch.orders is None else sketch.orders
    whole_places = places.round().astype(int).tolist()

    dots = []
    if sketch.orders is None:  # Molecules have letters and no dots.
        dots = list(zip(whole_places, colours or ["currentColor"] * len(places), strict=True))
    return Drawing(
        size=size.round().astype(int).tolist(),
        solid=_path(_solid_lines(lines, directions, orders)),
        dashed=_path(_aromatic_dashes(sketch, lines, directions, orders == AROMATIC_BOND)),
        amplified=_amplified(sketch, lines, weights),
        texts=[(x, y, text) for (x, y), text in zip(whole_places, sketch.texts, strict=True) if text],
        dots=dots,
        centred=sketch.items is not None,
        left_out=sketch.left_out,
    )


def _on_canvas(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places in the middle of a canvas that fits them, and its size."""
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    scaled = (places - middle) * [EDGE_LENGTH, -EDGE_LENGTH]  # SVG's y runs downwards.
    size = np.maximum(np.ptp(scaled, axis=0) + 2 * MARGIN, [SMALLEST_WIDTH, SMALLEST_HEIGHT])
    return scaled + size / 2, size


def _edge_lines(sketch: Sketch, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line for each edge, and its direction as a unit vector."""
    starts = places[sketch.ends[:, 0]]
    ends = places[sketch.ends[:, 1]]
    directions = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True).clip(min=1e-6)
    clearances = np.array([TEXT_CLEARANCE if text else 0 for text in sketch.texts])[sketch.ends]
    starts = starts + directions * clearances[:, :1]
    ends = ends - directions * clearances[:, 1:]
    return np.hstack([starts, ends]), directions


def _normals(directions: np.ndarray) -> np.ndarray:
    return directions[:, ::-1] * [1, -1]


def _shifted(lines: np.ndarray, directions: np.ndarray, offset: float | np.ndarray) -> np.ndarray:
    """Parallel lines, `offset` to the side."""
    return lines + offset * np.tile(_normals(directions), 2)


def _solid_lines(lines: np.ndarray, directions: np.ndarray, orders: np.ndarray) -> np.ndarray:
    is_double = orders == DOUBLE_BOND
    is_triple = orders == TRIPLE_BOND
    return np.vstack(
        [
            lines[~is_double],
            _shifted(lines, directions, DOUBLE_OFFSET)[is_double],
            _shifted(lines, directions, -DOUBLE_OFFSET)[is_double],
            _shifted(lines, directions, TRIPLE_OFFSET)[is_triple],
            _shifted(lines, directions, -TRIPLE_OFFSET)[is_triple],
        ]
    )


def _aromatic_dashes(sketch: Sketch, lines: np.ndarray, directions: np.ndarray, is_aromatic: np.ndarray) -> np.ndarray:
    """An aromatic bond's dashes go on the side where its ring lies."""
    # At each atom, the directions of its aromatic bonds add up to one that points into the ring.
    inward = np.zeros((len(sketch.places), 2))
    from_each_end = np.stack([directions, -directions], axis=1)
    np.add.at(inward, sketch.ends[is_aromatic], from_each_end[is_aromatic])
    leaning = (inward[sketch.ends].sum(axis=1) * _normals(directions)).sum(axis=1)
    sides = np.sign(leaning + 1e-6)[:, None]  # A tie still needs a side.

    dashes = _shifted(lines, directions, AROMATIC_OFFSET * sides)
    dashes += AROMATIC_INSET * np.hstack([directions, -directions])
    return dashes[is_aromatic]


def _amplified(sketch: Sketch, lines: np.ndarray, weights: EdgeWeights) -> list[tuple[str, float]]:
    if sketch.nodes is None or not weights:
        return []
    highlights = []
    for (source, target), line in zip(sketch.nodes[sketch.ends].tolist(), lines, strict=True):
        weight = weights.get((source, target), 1)
        if weight > 1:
            opacity = min(1, OPACITY_PER_WEIGHT * (weight - 1))
            highlights.append((_path(line[None]), round(opacity, 2)))
    return highlights


def _path(lines: np.ndarray) -> str:
    return "".join(f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" for x1, y1, x2, y2 in lines.tolist())
