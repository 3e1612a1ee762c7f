"""The translation-invariant transform: every shift of a wavelet basis at once."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..checks import Array
from . import _stationary_kernels as kernels
from .filters import filter_bank


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    """The undecimated transform of a flattened array, which wraps round from its last value to its first.

    On the flat array a move in any direction is a fixed stride, so one filter serves every dimension, and
    diagonal directions as well as the axes. The price is that a row runs on into the next: give the array a
    margin, and discard the margin afterwards.

    Attributes
    ----------
    wavelet : str
    level : int
    strides : int64 array
        The stride of each direction to filter along.

    Examples
    --------
    >>> image = np.arange(48.0).reshape(6, 8) ** 2
    >>> frame = Frame("db2", 2, np.array([8, 1]))
    >>> bands = frame.analyze(image.ravel())
    >>> bands.shape
    (2, 4, 48)
    >>> np.allclose(frame.synthesize(bands), image.ravel())
    True
    """

    wavelet: str
    level: int
    strides: Array

    def analyze(self, flat: Array, details: bool = True) -> Array:
        """Coefficients of shape (level, band, place), finest level first, scaled as in `dwt`.

        The bits of a band's number tell along which directions it is high-pass, so band 0 is the coarse one.
        Without ``details`` it is the only one.
        """
        flat = np.ascontiguousarray(flat)
        bands = np.empty((self.level, 2 ** len(self.strides) if details else 1, len(flat)), flat.dtype)
        kernels.analyze(flat, _taps(self.wavelet, flat.dtype)[0], self.strides, bands, self._spare(flat))
        return bands

    def synthesize(self, bands: Array) -> Array:
        """The mean of the inverse transforms over all shifts. Overwrites the finer coarse bands."""
        if bands.shape[:-1] != (self.level, 2 ** len(self.strides)):
            raise ValueError(f"bands of shape {bands.shape} are not what `analyze` of this frame returns.")
        bands, flat = np.ascontiguousarray(bands), np.empty(bands.shape[2], bands.dtype)
        kernels.synthesize(bands, _taps(self.wavelet, flat.dtype)[1], self.strides, flat, self._spare(flat))
        return flat

    def _spare(self, flat: Array) -> Array:
        return np.empty((len(self.strides) - 1, 2, len(flat)), flat.dtype)


@lru_cache(maxsize=256)
def _taps(wavelet: str, dtype: np.dtype) -> tuple[Array, Array]:
    bank = filter_bank(wavelet)
    synthesis = np.array([bank.synthesis_low, bank.synthesis_high]) / 2
    return np.array([bank.low, bank.high], dtype), synthesis.astype(dtype)
