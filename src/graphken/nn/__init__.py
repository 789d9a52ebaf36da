"""Torch layers on fused kernels."""

import lazy_loader

# The names in __init__.pyi load on first use, because importing PyG takes seconds and not every layer needs it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
