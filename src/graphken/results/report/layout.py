"""Points on a plane, placed so that near neighbours stay near. It follows UMAP's forces (McInnes et al., 2018)."""

import numpy as np

from graphken.features.embedding import axes_of
from graphken.features.neighbours import nearest

NEIGHBOURS, PULLS, PUSHES, ROUNDS = 12, 4, 6, 200


def on_a_plane(points: np.ndarray) -> np.ndarray:
    """Between 0 and 1 on both axes."""
    rng, count = np.random.default_rng(0), len(points)
    centred = np.pad(points - points.mean(0), ((0, 0), (0, 1)))
    start = centred @ axes_of(centred.T @ centred, 2) @ [1, 1j]
    places = (4 * start / (start.std() or 1) + 0.05 * rng.standard_normal((count, 2)) @ [1, 1j]).astype(np.complex64)
    closest, everyone = nearest(points, points, NEIGHBOURS + 1).T, np.arange(count)
    for step in np.linspace(1, 0, ROUNDS, endpoint=False, dtype=np.float32):
        near = places[closest[rng.integers(len(closest), size=PULLS)]] - places
        far = places - np.array([places[everyone - shift] for shift in rng.integers(count, size=PUSHES)])
        pull, gap = near / (1 + np.abs(near) ** 2), np.abs(far) ** 2
        places += step * (pull.mean(0) * 1.5 + (far / ((0.05 + gap) * (1 + gap))).sum(0) * 0.7)
    plane = np.column_stack([places.real, places.imag])
    low, high = np.quantile(plane, [0.002, 0.998], axis=0)
    return ((plane - low) / (high - low).clip(1e-6)).clip(0, 1)
