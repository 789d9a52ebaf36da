"""`MIGRATIONS[version]` turns a model file's tree into that of the next version.

A migration works on plain trees and imports no learned state, so it stays right when that state changes again. The
numbers in it are the constants with which that version's models were scored.
"""

from collections.abc import Callable

from graphken.persistence.codec import Tree
from graphken.persistence.migrations import from_format_1

MIGRATIONS: dict[int, Callable[[Tree], Tree]] = {1: from_format_1.migrate}
