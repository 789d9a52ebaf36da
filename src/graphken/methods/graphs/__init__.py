"""Whole-graph methods, one to a file. They are named here by path, so that only the one in use is imported."""

METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "auto": ("graphken.methods.graphs.auto:Auto", {}),
    "secl": ("graphken.methods.graphs.secl.method:SECL", {}),
    **{name: ("graphken.methods.graphs.plain:Plain", {"backbone": name}) for name in ("gin", "gcn", "sage")},
}
