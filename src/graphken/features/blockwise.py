"""Fit a transform on a sample of a matrix's rows, and apply it to all of them a block at a time."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from graphken.runtime import sweeps


class Transform(Protocol):
    def transform(self, values: Any, /) -> np.ndarray: ...


Learned = TypeVar("Learned", bound=Transform)


def transformed(
    rows_of: Callable[[sweeps.Rows], Any],
    shape: tuple[int, int],
    fit_transform: Callable[[Any], tuple[Learned, np.ndarray]],
    learned: Learned | None,
    as_kept: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> tuple[Learned, np.ndarray]:
    """The transform, which is fitted unless it is given as `learned`, and all the transformed rows.

    `shape` is the number of rows and about how many cells each one takes. A modest matrix is its own sample.
    """
    if learned is None:
        sample = sweeps.sample_of(*shape)
        learned, values = fit_transform(rows_of(sample))
        if len(values) == shape[0]:
            return learned, as_kept(values)
    transform = learned.transform
    return learned, sweeps.mapped(lambda rows: as_kept(transform(rows_of(rows))), *shape)
