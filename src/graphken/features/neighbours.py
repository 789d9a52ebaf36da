"""Each point's nearest others, and the graph that they make."""

import numpy as np
from scipy import sparse

CELLS_AT_ONCE = 2**20
ONE_SIDED = 0.05  # the weight of a link that only one end chose


def nearest(points: np.ndarray, among: np.ndarray, count: int, euclidean: bool = False) -> np.ndarray:
    """The places of each point's `count` nearest in `among`, in order. Rows are unit unless `euclidean`."""
    count, step, found = min(count, len(among)), max(16, CELLS_AT_ONCE // len(among)), []
    against, lengths = -among.T, np.einsum("ij,ij->i", among, among) / 2
    for start in range(0, max(len(points), 1), step):
        distances = points[start : start + step] @ against
        if euclidean:
            distances += lengths
        places = np.argpartition(distances, count - 1, axis=1)[:, :count]
        found.append(np.take_along_axis(places, np.take_along_axis(distances, places, 1).argsort(1), 1))
    return np.vstack(found)


def by_rank(places: np.ndarray, width: int) -> sparse.csr_array:
    """Links to the nearest, weighing 1, 1/2, 1/3 and so on. Ranks do not depend on how dense a region is."""
    rows, count = places.shape
    weights = np.tile(1 / np.arange(1, count + 1, dtype=np.float32), rows)
    return sparse.csr_array((weights, places.ravel(), np.arange(rows + 1) * count), (rows, width))


def mutual_graph(points: np.ndarray, count: int) -> sparse.csr_array:
    """Links that both ends chose weigh most, which keeps hubs from tying classes together."""
    chosen = by_rank(nearest(points, points, count + 1)[:, 1:], len(points))
    return (chosen.multiply(chosen.T).sqrt() + np.float32(ONE_SIDED) * (chosen + chosen.T)).tocsr()
