"""Whole-graph methods, one to a file. They are named here by path, so that only the one in use is imported."""

from graphken.methods.settings import NamedMethods

_PLAIN = "graphken.methods.graphs.plain:Plain"

METHODS: NamedMethods = {
    "auto": ("graphken.methods.graphs.auto:Auto", {}),
    "secl": ("graphken.methods.graphs.secl.method:SECL", {}),
    "gin": (_PLAIN, {"backbone": "gin"}),
    "gcn": (_PLAIN, {"backbone": "gcn"}),
    "sage": (_PLAIN, {"backbone": "sage"}),
}
