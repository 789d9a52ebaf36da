"""Node methods, one to a file. They are named here by path, so that only the one in use is imported."""

METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "auto": ("graphken.nodes.auto:Auto", {}),
    "oodgat": ("graphken.nodes.oodgat:OODGAT", {}),
    "supergat": ("graphken.nodes.supergat:SuperGAT", {}),
    **{name: ("graphken.nodes.plain:Plain", {"backbone": name}) for name in ("mlp", "gcn", "sage", "gat", "gatv2")},
}
