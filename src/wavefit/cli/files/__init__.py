"""Users' files. Each format's library is imported only when such a file is met."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
