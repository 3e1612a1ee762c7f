"""First guesses for gaps, and spikes that should be treated as gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..checks import Array
from ._noise_kernels import quartiles
from .resampling import enlarge, reduce
from .tiles import Backend, Box, survey


def bridge(values: Any, backend: Backend, workers: int | None) -> Any:
    """Put into each NaN a plane through all the data, plus the nearest values' mean offset from it."""
    plane = fit_plane(values, backend)
    return np.where(np.isnan(values), _spread(values - plane, backend, workers) + plane, values)


def _spread(values: Any, backend: Backend, workers: int | None) -> Any:
    """Average what is known into ever coarser grids until no gap is left, and interpolate back."""
    if not survey(values, backend)[2]:
        return values
    missing = np.isnan(values)
    sums, weights = (
        backend.keep(reduce(array, "rbio2.2", 1, backend, workers))
        for array in (np.where(missing, 0, values), (~missing).astype(values.dtype))
    )
    coarse = _spread(sums / np.where(weights > 1e-3, weights, np.nan), backend, workers)
    gain = 2 ** (sum(n > 1 for n in values.shape) / 2)
    return np.where(missing, enlarge(coarse * gain, values.shape, "bior2.2", 1, backend, workers), values)


def fit_plane(values: Any, backend: Backend) -> Any:
    """The least-squares plane through a sample of the data, at every place."""
    steps = [-(-n // round(4096 ** (1 / values.ndim))) for n in values.shape]
    sample = np.asarray(values[tuple(slice(None, None, step) for step in steps)], float)
    places = np.argwhere(~np.isnan(sample)) * steps
    heights = sample[~np.isnan(sample)]
    if not len(heights):
        return values.dtype.type(0)
    centre, height = places.mean(axis=0), (heights / len(heights)).sum()
    unit = abs(heights - height).max() or 1.0
    slopes = np.linalg.lstsq(places - centre, (heights - height) / unit)[0] * unit

    def work(blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        ramps = [
            slope * (np.arange(part.start, part.stop) + start - middle)
            for slope, part, start, middle in zip(slopes, box, origin, centre, strict=True)
        ]
        return np.asarray(sum(np.ix_(*ramps), height), blocks[0].dtype)

    return backend.map(work, [values], 0, (1,) * values.ndim)


def stand_out(values: Any, backend: Backend) -> Any:
    """How far each value lies from its neighbours' trend.

    It is zero within their scatter, and negative within 2.5 times that, where many sound samples lie too.
    """
    reach = max(4 // values.ndim, 1)
    halo = 3 * reach

    def work(blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        padded = np.ascontiguousarray(np.pad(blocks[0], halo, "reflect"))
        flat, steps = padded.ravel(), np.outer(padded.strides, np.arange(1, reach + 1)) // padded.itemsize
        offsets = np.sort(np.append(steps, -steps))
        medians, ranges = np.zeros((2, len(flat)), flat.dtype)
        quartiles(flat, offsets, medians, ranges)
        # Beside a slanting edge the trend is no guide, and the plain neighbours show that.
        alone = padded.ndim == 1 or abs(flat - medians) > 1.2 * ranges
        medians /= len(offsets)
        for offset in offsets:
            flat -= np.roll(medians, offset)
        quartiles(flat, offsets, medians, ranges)
        distance = abs(flat - medians)
        distance *= (distance > ranges) & alone
        np.copysign(distance, distance - 2.5 * ranges, out=distance)
        return distance.reshape(padded.shape)[
            tuple(slice(part.start + halo, part.stop + halo) for part in box)
        ]

    return backend.map(work, [values], halo, (1,) * values.ndim)
