"""The discrete wavelet transform and its inverse, for any shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_axes, as_count, as_floats, as_numbers
from ._plan import Plan, plan
from .layout import Band, Layout, find_layout
from .steps import Boundary


@dataclass(eq=False, slots=True)
class Coefficients:
    """Wavelet coefficients in one array, shaped like the data, with the coarse block in the first corner.

    Attributes
    ----------
    array : ndarray
        The coefficients. Change them in place, or use `with_array`.
    wavelet, boundary : str
        As given to `dwt`.
    axes : tuple of int
        The transformed axes, in rising order.
    levels : tuple of int
        The number of levels along each of ``axes``.

    Examples
    --------
    >>> c = dwt(np.ones((5, 8)), "haar", level=1)
    >>> c.array[c.coarse].shape
    (3, 4)
    >>> [(band.orientation, c.array[band.index].shape) for band in c.bands]
    [('ad', (3, 4)), ('da', (2, 4)), ('dd', (2, 4))]
    """

    array: Array
    wavelet: str
    boundary: Boundary
    axes: tuple[int, ...]
    levels: tuple[int, ...]

    @property
    def bands(self) -> tuple[Band, ...]:
        """The detail bands, coarsest first. With `coarse` they cover the array exactly once."""
        return self._layout().bands

    @property
    def coarse(self) -> tuple[slice, ...]:
        """The coarse block is ``array[coarse]``."""
        return tuple(slice(0, n) for n in self._layout().corners[-1])

    def with_array(self, array: ArrayLike) -> "Coefficients":
        """The same transform with other coefficients."""
        array = as_numbers(array, "array")
        if array.shape != self.array.shape:
            raise ValueError(f"array must have the shape {self.array.shape}; its shape is {array.shape}.")
        return replace(self, array=array)

    def _layout(self) -> Layout:
        return _stated_layout(self.array.shape, self.wavelet, self.boundary, (*self.axes,), (*self.levels,))

    def __repr__(self) -> str:
        return (
            f"Coefficients({self.array.dtype} array of shape {self.array.shape}, wavelet={self.wavelet!r}, "
            f"boundary={self.boundary!r}, axes={self.axes}, levels={self.levels})"
        )


def dwt(
    values: ArrayLike,
    wavelet: str = "sym4",
    *,
    level: int | None = None,
    axes: int | Sequence[int] | None = None,
    boundary: Boundary = "interval",
    workers: int | None = None,
) -> Coefficients:
    """The discrete wavelet transform: as many coefficients as samples, in any dimension and at any length.

    Parameters
    ----------
    values : array_like
        Finite real numbers. float32 stays float32, and integers become float64.
    wavelet : str
        A name that `filter_bank` knows, such as ``"haar"``, ``"db4"``, ``"sym8"`` or ``"cdf97"``.
    level : int, optional
        The number of levels, capped on each axis by its length. The default is the deepest.
    axes : int or sequence of int, optional
        The axes to transform. The default is all of them.
    boundary : {"interval", "periodic"}
        ``"interval"`` gives an orthonormal wavelet special rows at each end, which keep it orthonormal and
        keep its vanishing moments; a biorthogonal one mirrors the data. ``"periodic"`` wraps around, and at
        an odd length carries the last sample to the coarse band.
    workers : int, optional
        Threads for a large array. The default is all cores. The result does not depend on it.

    Returns
    -------
    Coefficients

    Examples
    --------
    A cubic has four db4 coefficients, however it is sampled.

    >>> x = np.linspace(0, 1, 1001) ** 3 + 1
    >>> c = dwt(x, "db4")
    >>> np.flatnonzero(abs(c.array) > 1e-12)
    array([0, 1, 2, 3])
    >>> np.allclose(idwt(c), x)
    True
    """
    array = as_numbers(values, "values")
    if level is not None and not (type(level) is int and level >= 0):
        level = as_count(level, "level", 0)
    axes = None if axes is None else as_axes(axes, array.ndim)
    layout, analyse = _analysis(array.shape, array.dtype, wavelet, boundary, axes, level)
    result, finite = analyse(array, workers)
    if not finite:
        as_floats(array, "values", gaps=False)
        raise ValueError(
            f"values are so large that their coefficients overflow {array.dtype}. Scale them down."
        )
    return Coefficients(result, wavelet, boundary, layout.axes, layout.levels)


def idwt(coefficients: Coefficients, *, workers: int | None = None) -> Array:
    """The array whose transform is ``coefficients``.

    Parameters
    ----------
    coefficients : Coefficients
        From `dwt`, changed or not.
    workers : int, optional
        As in `dwt`.
    """
    if not isinstance(c := coefficients, Coefficients):
        raise TypeError(
            f"coefficients must be the Coefficients that dwt returns; got {type(c).__name__}. "
            "To invert a changed array, pass c.with_array(array)."
        )
    array = as_numbers(c.array, "coefficients.array")
    synthesise = _synthesis(array.shape, array.dtype, c.wavelet, c.boundary, (*c.axes,), (*c.levels,))
    return synthesise(array, workers)[0]


@lru_cache(maxsize=256)
def _analysis(
    shape: tuple[int, ...],
    dtype: np.dtype,
    wavelet: str,
    boundary: Boundary,
    axes: tuple[int, ...] | None,
    level: int | None,
) -> tuple[Layout, Plan]:
    layout = find_layout(shape, wavelet, boundary, as_axes(axes, len(shape)), level)
    return layout, plan(layout, dtype, inverse=False)


@lru_cache(maxsize=256)
def _synthesis(shape: tuple[int, ...], dtype: np.dtype, *settings: Any) -> Plan:
    return plan(_stated_layout(shape, *settings), dtype, inverse=True)


@lru_cache(maxsize=256)
def _stated_layout(
    shape: tuple[int, ...], wavelet: str, boundary: Boundary, axes: tuple[int, ...], levels: tuple[int, ...]
) -> Layout:
    """The layout that the fields of a `Coefficients` describe, which may have come from a file."""
    level = as_count(max(levels, default=0), "levels", 0)
    layout = find_layout(shape, wavelet, boundary, as_axes(axes, len(shape)), level)
    if (layout.axes, layout.levels) != (axes, levels):
        raise ValueError(
            f"axes={axes} and levels={levels} do not fit {wavelet} coefficients of shape {shape}, "
            f"for which dwt gives axes={layout.axes} and levels={layout.levels}."
        )
    return layout
