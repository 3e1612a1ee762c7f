"""Besov quasi-norms from wavelet coefficients, and the smoothness of sampled data.

Samples are read as a function on a box whose longest side is 1. Norms and thresholds therefore mean the
same at every sample size.
"""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_axes, as_floats
from ..transform import Coefficients, dwt

_MOMENTS = 4  # of sym4, which cannot tell one smoothness from another beyond this
_FEWEST = 12  # coefficients along an axis at the coarsest level that is measured
_BUDGET = 1 << 21  # samples to transform for each level, summed over its shifts


def as_index(value: object, name: str) -> float:
    """One of the Besov indices p and q."""
    if not isinstance(value, Real) or not float(value) > 0:
        raise ValueError(f"{name} must be in the range 0 < {name} <= inf; got {value!r}.")
    return float(value)


def as_order(value: object, name: str) -> float:
    """An order of smoothness, which may have either sign."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number; got {value!r}.")
    return float(value)


def as_coefficients(c: Coefficients) -> Array:
    """The finite array of ``c``."""
    if not isinstance(c, Coefficients):
        raise TypeError(f"c must be the Coefficients that dwt returns; got {type(c).__name__}.")
    return as_floats(c.array, "c.array", gaps=False)


def log_weights(c: Coefficients, s: float, p: float) -> Array:
    """For each level, finest first, log2 of what turns a coefficient into its term of the norm (6).

    That is the weight 2**(j (s + d/2 - d/p)), j counted from the whole box, times the factor that makes the
    coefficient an integral. Where a short axis has run out of levels, the wavelet's true volume stands for
    2**(-j d).
    """
    levels = np.arange(1, max(c.levels) + 1)
    finest = math.log2(max(1, *(c.array.shape[axis] for axis in c.axes)))
    log_volume = np.minimum.outer(levels, c.levels).sum(axis=1) + 2 * _log_scale(c)
    return (finest - levels) * s + log_volume * (1 / p - 0.5) + _log_scale(c)


def _log_scale(c: Coefficients) -> float:
    """log2 of the square root of one sample's volume."""
    return -len(c.axes) * math.log2(max(1, *(c.array.shape[axis] for axis in c.axes))) / 2


def _log_norm(values: Array, p: float) -> float:
    """log2 of the p-norm, which itself may overflow."""
    sizes = abs(values).astype(float, copy=False)
    if not (peak := sizes.max(initial=0)):
        return -math.inf
    return math.log2(peak) + (math.log2(((sizes / peak) ** p).sum()) / p if p < math.inf else 0)


def _combine(log_norms: ArrayLike, p: float) -> float:
    """log2 of the p-norm of parts, from log2 of their sizes."""
    logs = np.asarray(log_norms)
    return float(logs.max() if p == math.inf else np.logaddexp2.reduce(p * logs) / p)


def level_details(c: Coefficients, level: int) -> Array:
    """All details of one level, flat."""
    return np.concatenate([c.array[band.index].ravel() for band in c.bands if band.level == level])


def besov_norm(c: Coefficients, s: float, p: float, q: float) -> float:
    """The quasi-norm of the Besov space B(s, p, q), equation (6) of the WBNN paper, in any dimension.

    Parameters
    ----------
    c : Coefficients
        From `dwt`. The result is equivalent to the classical norm while s lies above
        ``d * max(1/p - 1, 0)`` and below the regularity of the wavelet.
    s : float
        The order of smoothness.
    p, q : float
        The norms within a level and across levels: ``0 < p, q <= inf``.

    Examples
    --------
    B(0, 2, 2) is L2.

    >>> round(besov_norm(dwt(np.full(1000, 3.0)), 0, 2, 2), 9)
    3.0
    """
    s, p, q = as_order(s, "s"), as_index(p, "p"), as_index(q, "q")
    coarse = _log_norm(as_coefficients(c)[c.coarse], p) + _log_scale(c)
    details = [w + _log_norm(level_details(c, level), p) for level, w in enumerate(log_weights(c, s, p), 1)]
    return float(np.exp2(_combine([coarse, *details], q)))


def smoothness(values: ArrayLike, p: float = 2, *, axes: int | Sequence[int] | None = None) -> float:
    """Estimate the largest s for which evenly spaced samples come from a function in B(s, p, inf).

    s is the rate at which wavelet details shrink from level to level, once the share of white noise is
    taken out. A jump has s = 1/p, a kink 1 + 1/p, and a fractal its Hölder exponent for every p.

    Parameters
    ----------
    values : array_like
        Samples in any dimension. NaN marks a gap.
    p : float
        ``0 < p <= inf``. Noise is best told from signal at 2.
    axes : int or sequence of int, optional
        The axes along which to measure; the others are pooled. Axes of under 192 samples are pooled too.

    Returns
    -------
    float
        NaN where the data cannot tell: fewer than three levels stand clear of the noise, they follow no
        one rate, or s is above 3.5.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 5000)
    >>> round(smoothness(abs(x - 0.3)), 1)
    1.5
    >>> smoothness(np.random.default_rng(0).normal(size=5000))
    nan
    """
    p, values = as_index(p, "p"), as_floats(values, "values")
    axes = tuple(axis for axis in as_axes(axes, values.ndim) if values.shape[axis] >= _FEWEST << 4)
    if not axes or np.isnan(values).all():
        return math.nan
    peak = float(np.nanmax(abs(values))) or 1.0
    rounding = 4 * float(np.finfo(values.dtype).eps)
    values = values / np.float64(peak)
    depth = (min(values.shape[axis] for axis in axes) // _FEWEST).bit_length() - 1
    sizes = np.array([_detail_size(values, axes, level, p) for level in range(1, depth + 1)])
    s = _decay_rate(sizes**2, rounding**2, len(axes), margin=1.5 if p == 2 else 16) - len(axes) / 2
    return s if s < _MOMENTS - 0.5 else math.nan


def _detail_size(values: Array, axes: tuple[int, ...], level: int, p: float) -> float:
    """The p-mean of one level's details, over shifts of the data.

    One transform is not enough: the size of its details depends on where a singularity falls between them.
    """
    period = 1 << level
    stride = round(0.618 * period) | 1  # any run of its multiples is spread evenly over the period
    norms, count = [], 0
    for k in range(min(period, max(2, _BUDGET // values.size))):
        shift = k * stride % period
        crop = slice(shift, shift - period + 1 or None)
        window = values[tuple(crop if axis in axes else slice(None) for axis in range(values.ndim))]
        details = _details(window, axes, level)
        norms.append(_log_norm(details, p))
        count += details.size
    enough = count >= len(norms) * _FEWEST / 2  # gaps may leave too few
    return 2 ** (_combine(norms, p) - math.log2(count) / p) if enough else math.nan


def _details(values: Array, axes: tuple[int, ...], level: int) -> Array:
    """The details of one level, without those that lean on a gap."""

    def transform(array: Array) -> Array:
        return level_details(dwt(array, "sym4", level=level, axes=axes), level)

    gaps = np.isnan(values)
    if not gaps.any():
        return transform(values)
    probe = gaps * np.random.default_rng(0).uniform(1, 2, values.shape)
    return transform(np.where(gaps, 0, values))[transform(probe) == 0]


def _decay_rate(energies: Array, rounding: float, ndim: int, margin: float) -> float:
    """The bits a level by which the root of the signal's part of ``energies`` grows towards coarse levels.

    White noise adds the same to every level. A level counts if it is ``margin`` times that floor.
    """
    first, second, third = energies[:3]
    growth = max((third - second) / (second - first), 2**ndim) if second > first else math.inf
    floor = max(first - (second - first) / (growth - 1), rounding)
    # The finest levels are aliased, and the coarsest see the shape of the whole rather than its detail.
    start = max(min(2, len(energies) - 3), np.flatnonzero(energies <= margin * floor).max(initial=-1) + 1)
    stop = max(start + (4 if start > 2 else 3), len(energies) - 2)
    levels = np.arange(start, min(stop, np.isfinite(energies).sum()))
    while len(levels) >= 3:
        bits = np.log2(energies[levels] - floor) / 2
        line = np.polyfit(levels, bits, 1)
        if abs(np.polyval(line, levels) - bits).max() < 0.15:
            return float(line[0])
        levels = levels[:-1]
    return math.nan
