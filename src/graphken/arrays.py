"""Names for kinds of NumPy array. In learned state they are checked when a model file is opened."""

from typing import Annotated, NamedTuple

import numpy as np


class ArrayKind(NamedTuple):
    dimensions: int
    dtype_kinds: str  # as in `numpy.dtype.kind`


Vector = Annotated[np.ndarray, ArrayKind(1, "f")]
Matrix = Annotated[np.ndarray, ArrayKind(2, "f")]
Integers = Annotated[np.ndarray, ArrayKind(1, "iu")]
IntegerMatrix = Annotated[np.ndarray, ArrayKind(2, "iu")]
Mask = Annotated[np.ndarray, ArrayKind(1, "b")]
Hashes = Annotated[np.ndarray, ArrayKind(1, "u")]
