"""How far a new observation may lie from a function fitted on a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..checks import Array
from ..transform import dwt
from .restoration import Restored, deviation
from .tiles import InMemory, centre

_WINDOW = 2**16  # nodes from which the function's roughness is measured


def predictive_spread(
    values: Array, estimate: Array, ndim: int, parts: Sequence[tuple[Any, Restored]], weights: Array | None
) -> Array:
    """The standard deviation at each node, or with all grid axes of length 1 if it is even.

    It adds up the noise, the error of the estimate, and whatever detail could hide between the samples.
    """
    gaps = np.isnan(values)
    noises = [(index, _noise_and_error(values[index], part, weights)) for index, part in parts]
    outputs = values.shape[ndim:]
    even = not gaps.any() and len(parts) <= np.prod(outputs) and all(np.ndim(s) == 0 for _, s in noises)
    spread = np.zeros((1,) * ndim + outputs if even else values.shape)
    for index, noise in noises:
        spread[index] = noise
    for output in np.ndindex(outputs):
        at = (..., *output)
        if gaps[at].any() or not spread[at].any():
            depths = np.zeros(spread[at].shape, int) if even else _depths(gaps[at])
            # Where there is noise, the error at the samples has been counted already.
            hidden = _hidden_detail(estimate[at], depths) * ((depths > 0) | (spread[at] == 0))
            spread[at] = np.hypot(spread[at], hidden)
    return spread.astype(values.dtype)


def _noise_and_error(values: Array, part: Restored, weights: Array | None) -> Any:
    """An estimate that uses up a share of the samples' freedom leaves residuals that much too small, and errs
    by about as much itself."""
    if not part.noise.sigma:
        return 0.0
    noise = deviation(part.estimate, part.noise, InMemory())
    residuals = (values - part.estimate) / noise
    used = ~np.isnan(residuals) if part.spikes is None else ~np.isnan(residuals) & ~part.spikes
    if weights is not None and (trusted := used & (weights >= 0.5)).any():  # as the noise was measured
        used = trusted
    left = float(np.mean(residuals[used] ** 2, dtype=float))
    return noise * max(2 - left, left) ** 0.5


def _depths(gaps: Array) -> Array:
    """The distance from each node to the nearest sample along an axis."""
    depths = np.full(gaps.shape, max(gaps.shape), np.int32)
    for axis, n in enumerate(gaps.shape):
        places, lines = np.arange(n, dtype=np.int32), depths.swapaxes(axis, -1)
        for way in (1, -1):
            last = np.maximum.accumulate(
                np.where(gaps.swapaxes(axis, -1)[..., ::way], -(2**30), places), axis=-1
            )
            np.minimum(lines, (places - last)[..., ::way], out=lines)
    return depths


def _hidden_detail(estimate: Array, depths: Array) -> Array:
    """The size of the estimate's details whose waves are short enough to fit unseen at these depths."""
    window = centre(estimate, _WINDOW)
    unit = float(abs(window).max()) or 1.0
    c = dwt(window.astype(float) / unit, "db3", workers=1)
    variances = np.zeros(max(c.levels) + 1)
    for band in c.bands:
        details = c.array[band.index]
        # The ninth decile, so that a few jumps do not widen the interval everywhere.
        variances[band.level] += (np.quantile(abs(details), 0.9) / 1.645) ** 2 * details.size / window.size
    levels = np.log2(np.maximum(np.arange(depths.max() + 1), 0.5)) + 1.5
    return (unit * np.sqrt(np.interp(levels, np.arange(len(variances)), np.cumsum(variances))))[depths]
