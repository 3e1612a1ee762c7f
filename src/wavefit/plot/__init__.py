"""Pictures of results. Each function returns a matplotlib figure, and leaves pyplot's state alone."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
