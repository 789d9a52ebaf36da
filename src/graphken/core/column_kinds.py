"""What kind of feature a column is, or why it is not used."""

import re

import numpy as np
import pandas as pd

from graphken.core.cells import words_of

FEW_LEVELS = 16


def kind_of(column: pd.Series, declared_text: bool = False) -> str:
    if column.dtype.kind == "f":
        named_id = re.search(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$", str(column.name))
        return "not used: another id" if named_id and column.is_unique else _number_kind(column.to_numpy())
    values = column.dropna()
    if values.empty:
        return "not used: empty"
    if values.nunique() == 1 and len(values) == len(column):
        return "not used: the same in every row"
    if declared_text or column.dtype.kind == "M":
        return "text" if declared_text else "date"
    sample = values.iloc[:: max(1, len(values) // 2000)]
    distinct, words = values.nunique(), len(words_of(sample)[1]) / len(sample)
    if distinct > 0.9 * len(values) and (sample.str.count(r"[\s,;|]").mean() < 0.5 and words < 6):
        return "not used: another id"
    return "text" if words > 1.5 and distinct > (FEW_LEVELS * 4 if words >= 3 else len(values) / 2) else "category"


def _number_kind(values: np.ndarray) -> str:
    missing = np.isnan(values)
    given = values[~missing] if missing.any() else values
    if not len(given):
        return "not used: empty"
    low, high = given.min(), given.max()
    if low == high and len(given) == len(values):
        return "not used: the same in every row"
    if high - low == len(given) - 1 > 20 and np.array_equal(np.sort(given), low + np.arange(len(given))):
        return "not used: another id"
    mostly_zero = np.count_nonzero(given) < len(given) / 2
    return "count" if low == 0 and (mostly_zero or ((given == 0) | (given == 1)).all()) else "number"
