"""The names of molecules as their ids."""

import pandas as pd


def with_names_as_ids(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Names serve as ids where most molecules have one of their own. A repeat or a blank gets its place added."""
    names = frame[column].fillna("").str.strip()
    if (names == "").all():
        return frame.drop(columns=column)
    is_new = ~names.duplicated() & (names != "")
    places = pd.Series(range(1, len(frame) + 1), frame.index).astype("str")
    ids = names.where(is_new, (names + " #" + places).str.strip())
    has_id_column = "id" in frame.columns.str.casefold()
    if is_new.mean() > 0.5 and ids.is_unique and not has_id_column:
        return frame.assign(id=ids)
    return frame
