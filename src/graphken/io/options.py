"""What the user said about how to read the input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class FileFormat:
    """How the text of one file is laid out. Whatever is None is found from the file."""

    encoding: str | None = None
    no_header: bool = False  # The columns are then called 1, 2 and so on.
    separator: str | None = None


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """The keywords of `read_graph` and `read_graphs`, whose docstrings describe them."""

    id: str | None = None
    label: str | None = None
    labels: Any = None
    unlabelled: Sequence[Any] = ()
    ignore: Sequence[str] = ()
    source: str | None = None
    target: str | None = None
    encoding: str | None = None
    no_header: bool = False

    # For one graph
    features: Any = None
    text: Sequence[str] = ()
    weight: str | None = None
    directed: bool | None = None
    missing_nodes: str | None = None
    classify: str | None = None

    # For many graphs
    smiles: str | None = None
    keep_salts: bool = False
    graph: str | None = None
    structure_only: bool = False
    label_may_be_absent: bool = False  # New graphs need not have the column that a model was fitted on.

    @property
    def data_format(self) -> FileFormat:
        """The format of the node, edge or molecule tables."""
        return FileFormat(self.encoding, self.no_header)

    @property
    def headed_format(self) -> FileFormat:
        """The format of the tables that always have a header, such as the labels."""
        return FileFormat(self.encoding)


def listed(values: Any) -> list[Any]:
    """A keyword that takes none, one or several values, as a list."""
    if values is None:
        return []
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]
