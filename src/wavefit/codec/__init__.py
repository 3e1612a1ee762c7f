"""Compression of arrays under a guaranteed error. The format is set out in docs/compressed-format.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
