"""You Only Look Once: Unified, Real-Time Object Detection (Redmon et al., 2016)."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that commands which need no torch start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
