"""Screening methods, one to a file. They are named here by path, so that only the one in use is imported."""

from graphken.methods.settings import NamedMethods

METHODS: NamedMethods = {
    "auto": ("graphken.methods.screen.auto:Auto", {}),
    "aagod": ("graphken.methods.screen.aagod:AAGOD", {}),
    "mahalanobis": ("graphken.methods.screen.plain:Plain", {"scorer": "mahalanobis"}),
    "lof": ("graphken.methods.screen.plain:Plain", {"scorer": "lof"}),
}
