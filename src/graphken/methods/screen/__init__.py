"""Screening methods, one to a file. They are named here by path, so that only the one in use is imported."""

from typing import Any

SUPERVISED = ("gin", "ppgn")  # encoders that are trained on labels
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("graphken.methods.screen.auto:Auto", {}),
    "aagod": ("graphken.methods.screen.aagod:AAGOD", {}),
    **{name: ("graphken.methods.screen.plain:Plain", {"scorer": name}) for name in ("mahalanobis", "lof")},
}
