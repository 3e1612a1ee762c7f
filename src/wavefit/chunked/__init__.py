"""Denoising arrays that are larger than memory, on Dask."""

import lazy_loader

try:
    import dask  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("wavefit.chunked needs Dask. Run: pip install 'wavefit[dask]'") from error

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
