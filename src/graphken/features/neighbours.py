"""Each point's nearest others, and the graph that they make."""

import numpy as np
from scipy import sparse

CELLS_AT_ONCE = 2**20  # of the table of distances, so that it stays in the cache
FEWEST_ROWS_AT_ONCE = 16
ONE_SIDED = 0.05  # the weight of a link that only one end chose


def nearest(points: np.ndarray, among: np.ndarray, count: int, euclidean: bool = False) -> np.ndarray:
    """The places of each point's `count` nearest in `among`, in order. Rows are unit unless `euclidean`."""
    count = min(count, len(among))
    step = max(FEWEST_ROWS_AT_ONCE, CELLS_AT_ONCE // len(among))
    negated = -among.T
    half_squares = np.einsum("ij,ij->i", among, among) / 2
    blocks = []
    for start in range(0, max(len(points), 1), step):
        distances = points[start : start + step] @ negated
        if euclidean:
            distances += half_squares
        places = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(distances, places, axis=1).argsort(axis=1)
        blocks.append(np.take_along_axis(places, order, axis=1))
    return np.vstack(blocks)


def by_rank(places: np.ndarray, width: int) -> sparse.csr_array:
    """Links to the nearest, weighing 1, 1/2, 1/3 and so on. Ranks do not depend on how dense a region is."""
    rows, count = places.shape
    weights = np.tile(1 / np.arange(1, count + 1, dtype=np.float32), rows)
    return sparse.csr_array((weights, places.ravel(), np.arange(rows + 1) * count), (rows, width))


def mutual_graph(points: np.ndarray, count: int) -> sparse.csr_array:
    """Links that both ends chose weigh most, which keeps hubs from tying classes together."""
    others = nearest(points, points, count + 1)[:, 1:]  # The nearest is the point itself.
    chosen = by_rank(others, len(points))
    by_both = chosen.multiply(chosen.T).sqrt()
    return (by_both + np.float32(ONE_SIDED) * (chosen + chosen.T)).tocsr()
