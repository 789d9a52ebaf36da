"""Node methods, one to a file. They are named here by path, so that only the one in use is imported."""

from graphken.methods.settings import NamedMethods

_SCR = "graphken.methods.nodes.scr.method:SCR"
_PLAIN = "graphken.methods.nodes.plain:Plain"

METHODS: NamedMethods = {
    "auto": ("graphken.methods.nodes.auto.method:Auto", {}),
    "oodgat": ("graphken.methods.nodes.oodgat:OODGAT", {}),
    "supergat": ("graphken.methods.nodes.supergat:SuperGAT", {}),
    "scr": (_SCR, {}),
    "scr-m": (_SCR, {"decay": 0.99}),
    "mlp": (_PLAIN, {"backbone": "mlp"}),
    "gcn": (_PLAIN, {"backbone": "gcn"}),
    "sage": (_PLAIN, {"backbone": "sage"}),
    "gat": (_PLAIN, {"backbone": "gat"}),
    "gatv2": (_PLAIN, {"backbone": "gatv2"}),
}
