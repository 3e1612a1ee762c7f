"""A block's wavelet coefficients, and a forecast of what rounding them would cost.

All is in *units*: about the bound, less what the last rounding may add.
"""

from functools import cache, cached_property
from math import ceil, log2, prod

import numpy as np

from ..checks import Array
from ..transform import Coefficients, dwt
from ..transform.layout import Layout, find_layout
from ._kernels import from_steps
from .filling import fill_roughly, refine_filling
from .planes import Shape
from .samples import Frame, Samples, probe

#: The steps that a forecast covers.
STEPS = 2 ** (np.arange(-4, 61) / 4)
#: A detail is rounded up only from 1 - this of a step, as zeros are far cheaper than ones.
ROUNDING = 0.36

_COARSE_SIZE = 4096  # on a band this small, prediction does as well as further levels
#: The most that half the range may be, in units: for coefficients to fit int32, and for float32 to do.
_MAX_REACH, _SINGLE_REACH = 2**25, 2**11
#: The inverse transform differs in its last bits between processors. This many times the precision of the
#: largest sample is kept clear of the bound.
_MARGIN = 64
_BINS = 256  # of sizes of coefficients, four an octave from 2^-16


def layout_for(shape: Shape, wavelet: str, level: int) -> Layout:
    return find_layout(
        shape, wavelet, "interval", tuple(axis for axis in range(3) if shape[axis] > 1 or axis == 2), level
    )


class Scaled:
    """A block in units, centred on zero, with its gaps filled."""

    def __init__(self, samples: Samples, unit: float) -> None:
        self.samples, self.unit, frame = samples, unit, samples.frame
        self.reach = reach = frame.half_range / unit + 1
        self.data = np.empty(frame.shape, np.float32 if reach < _SINGLE_REACH else np.float64)
        #: How far off a sample may be here, if it is to be within one unit everywhere.
        self.tolerance = 1 - _MARGIN * float(np.finfo(self.data.dtype).eps) * reach
        from_steps(samples.floats, -reach, reach, -frame.middle, 1.0, unit, self.data)
        if samples.gaps is not None:
            fill_roughly(self.data, samples.gaps)

    @staticmethod
    def can_hold(frame: Frame, unit: float) -> bool:
        return frame.fits_float and prod(frame.shape) >= 64 and frame.half_range / unit < _MAX_REACH

    @cached_property
    def is_patchy(self) -> bool:
        """Whether a few places hold most of the change. For Gaussian slopes this ratio is pi / 2."""
        places = np.linspace(0, self.data.size - 2, min(8191, self.data.size // 2 | 1)).astype(np.intp)
        places = places[(places + 1) % self.data.shape[2] > 0]
        slopes = self.data.take(places + 1) - self.data.take(places)
        return bool(np.mean(slopes**2) > 2.5 * np.mean(abs(slopes)) ** 2)

    def refine_gaps(self, gaps: Array) -> None:
        refine_filling(self.data, np.flatnonzero(gaps))
        self.data.clip(-2 * self.reach, 2 * self.reach, out=self.data)  # the margin counts on it


@cache
def _costs() -> tuple[Array, Array]:
    """For each step and each bin: about the bits a coefficient takes (a fit to the coder), and its error."""
    sizes = 2 ** ((np.arange(_BINS) + np.arange(0.5, 4)[:, None, None] / 4) / 4 - 16)
    squares = (sizes / STEPS[:, None]) ** 2
    bits = 0.52 * np.log2(1 + squares) + 2.8 * np.minimum(squares, 1) + 0.4 * (squares > 0.16)
    errors = np.where(squares < (1 - ROUNDING) ** 2, squares, 0.085) * STEPS[:, None] ** 2
    return bits.mean(0), errors.mean(0)


class Pyramid:
    """The transform of a block, to a depth that suits it.

    For each of `STEPS`, ``bits`` estimates the size of the rounded coefficients, and ``energy`` their summed
    squared error.
    """

    def __init__(self, scaled: Scaled, wavelet: str) -> None:
        self.scaled, data = scaled, scaled.data
        n_axes = len(layout_for(data.shape, wavelet, 1).axes)
        # Each level multiplies the largest coefficient by about the root of 2 an axis.
        deep = layout_for(data.shape, wavelet, min(15, int(2 * log2(2**29 / scaled.reach))) // n_axes)
        level = min(max(2, ceil(log2(data.size / _COARSE_SIZE) / n_axes)), deep.depth)
        level = deep.depth if scaled.is_patchy else level
        c = dwt(data, wavelet, level=level, axes=deep.axes, workers=1)
        if deep.depth > level and np.mean(abs(c.array[c.bands[0].index]) > 2) < 0.15:
            c = dwt(data, wavelet, level=deep.depth, axes=deep.axes, workers=1)
        self.coefficients = c
        counts, coarse_size = _count_details(c), c.array[c.coarse].size
        bits, errors = _costs()
        self.bits = bits @ counts + 5 * coarse_size
        self.energy = errors @ counts + coarse_size * STEPS**2 / 12

    @cached_property
    def has_fronts(self) -> bool:
        """Whether the data are patchy, with coefficients far from zero even at the finest level."""
        c = self.coefficients
        finest = (c.array[band.index] for band in c.bands if band.level == 1)
        return self.scaled.is_patchy and any(band.max() > 3 for band in finest)


def _count_details(c: Coefficients) -> Array:
    """About how many details fall in each bin. The corner that has the few large ones is sampled apart."""
    corner = tuple(
        slice(max(n >> 5 // len(c.axes), cut.stop)) for n, cut in zip(c.array.shape, c.coarse, strict=True)
    )
    inner = c.array[corner].copy()
    c.array[corner] = 0
    counts = _histogram(c.array)
    c.array[corner] = inner
    inner[c.coarse] = 0
    return counts + _histogram(inner)


def _histogram(array: Array) -> Array:
    some = abs(probe(array, 8192)).astype(np.float32)
    return np.bincount((4 * np.log2(some * 2**16 + 1)).astype(np.intp), minlength=_BINS) * (
        array.size / some.size
    )
