"""Points on a plane, placed so that near neighbours stay near. It follows UMAP's forces (McInnes et al., 2018).

A place on the plane is a complex number, so that a distance is an absolute value.
"""

import numpy as np

from graphken.features.embedding import axes_of
from graphken.features.neighbours import nearest

ROUNDS = 200
START_SPREAD = 4  # the standard deviation of the first places
START_JITTER = 0.05  # Noise parts identical points.
NEIGHBOURS = 12
PULLS = 4  # In each round a point is drawn towards this many of its neighbours.
PUSHES = 6  # In each round it is driven from this many random points.
PULL_STRENGTH = 1.5
PUSH_STRENGTH = 0.7
PUSH_SOFTENING = 0.05  # It keeps the push finite between points that touch.
SHOWN_QUANTILES = (0.002, 0.998)  # Points beyond these sit on the border, so that they do not shrink the rest.
AS_COMPLEX = [1, 1j]


def on_a_plane(points: np.ndarray) -> np.ndarray:
    """An x and a y for each point, between 0 and 1."""
    rng = np.random.default_rng(0)
    places = _first_places(points, rng)
    neighbours = nearest(points, points, NEIGHBOURS + 1).T
    for step in np.linspace(1, 0, ROUNDS, endpoint=False, dtype=np.float32):
        pull = _pull(places, neighbours, rng)
        push = _push(places, rng)
        places += step * (pull * PULL_STRENGTH + push * PUSH_STRENGTH)
    plane = np.column_stack([places.real, places.imag])
    low, high = np.quantile(plane, SHOWN_QUANTILES, axis=0)
    return ((plane - low) / (high - low).clip(min=1e-6)).clip(0, 1)


def _first_places(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first two principal components."""
    centred = points - points.mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # Points of one column need a second axis too.
    components = centred @ axes_of(centred.T @ centred, 2) @ AS_COMPLEX
    jitter = START_JITTER * rng.standard_normal((len(points), 2)) @ AS_COMPLEX
    return (START_SPREAD * components / (components.std() or 1) + jitter).astype(np.complex64)


def _pull(places: np.ndarray, neighbours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Row k of `neighbours` holds each point's kth nearest."""
    ranks = rng.integers(len(neighbours), size=PULLS)
    towards = places[neighbours[ranks]] - places
    return (towards / (1 + np.abs(towards) ** 2)).mean(axis=0)


def _push(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random shift of the list gives every point a partner at once."""
    everyone = np.arange(len(places))
    shifts = rng.integers(len(places), size=PUSHES)
    away = places - np.array([places[everyone - shift] for shift in shifts])
    squared_distances = np.abs(away) ** 2
    return (away / ((PUSH_SOFTENING + squared_distances) * (1 + squared_distances))).sum(axis=0)
