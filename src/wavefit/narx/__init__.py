"""Dynamic systems: NARX wavelet networks, chosen and refined on their error in free run."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
