"""Node methods, one to a file. They are named here by path, so that only the one in use is imported."""

from typing import Any

METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("graphken.nodes.auto:Auto", {}),
    "oodgat": ("graphken.nodes.oodgat:OODGAT", {}),
    "supergat": ("graphken.nodes.supergat:SuperGAT", {}),
    "scr": ("graphken.nodes.scr:SCR", {}),
    "scr-m": ("graphken.nodes.scr:SCR", {"decay": 0.99}),
    **{name: ("graphken.nodes.plain:Plain", {"backbone": name}) for name in ("mlp", "gcn", "sage", "gat", "gatv2")},
}
