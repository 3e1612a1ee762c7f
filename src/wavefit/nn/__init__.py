"""PyTorch modules that share their filters, edge rows, rules and mothers with the rest of wavefit."""

import lazy_loader

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("wavefit.nn needs PyTorch. Run: pip install 'wavefit[torch]'") from error

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
