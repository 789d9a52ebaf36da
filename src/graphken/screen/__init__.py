"""Screening methods, one to a file. They are named here by path, so that only the one in use is imported."""

from typing import Any

SUPERVISED = ("gin", "ppgn")  # encoders that are trained on labels
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("graphken.screen.auto:Auto", {}),
    "aagod": ("graphken.screen.aagod:AAGOD", {}),
    **{name: ("graphken.screen.plain:Plain", {"scorer": name}) for name in ("mahalanobis", "lof")},
}
