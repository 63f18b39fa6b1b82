"""Backbones, necks, heads and losses. __init__.pyi lists those that a config can name."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
