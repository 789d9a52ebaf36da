"""Node methods, one to a file. They are named here by path, so that only the one in use is imported."""

from typing import Any

METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("graphken.methods.nodes.auto:Auto", {}),
    "oodgat": ("graphken.methods.nodes.oodgat:OODGAT", {}),
    "supergat": ("graphken.methods.nodes.supergat:SuperGAT", {}),
    "scr": ("graphken.methods.nodes.scr.method:SCR", {}),
    "scr-m": ("graphken.methods.nodes.scr.method:SCR", {"decay": 0.99}),
    **{
        name: ("graphken.methods.nodes.plain:Plain", {"backbone": name})
        for name in ("mlp", "gcn", "sage", "gat", "gatv2")
    },
}
