"""Classify what you know. Flag what you don't. At an error rate you choose."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `import graphken` and `--help` wait for no numerical library.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# A star import must not replace the caller's `torch.nn` or its own version.
__all__ = [name for name in _names if name not in ("nn", "__version__")]
