"""Values for gaps that cost few wavelet coefficients. The reader never sees how they were found."""

import numpy as np

from ..checks import Array
from ..transform import dwt, idwt

_OVERSHOOT = 1.7  # going past each new guess gets there in fewer rounds


def fill_roughly(data: Array, gaps: Array) -> None:
    """Fill the gaps smoothly, from the means of ever larger cells."""
    data[gaps] = _means(np.where(gaps, 0, data), (~gaps).astype(data.dtype))[gaps]


def _means(sums: Array, counts: Array) -> Array:
    if counts.all():
        return sums / counts
    halves = [sums, counts]
    for axis, n in enumerate(sums.shape):
        halves = [np.add.reduceat(array, np.arange(0, n, 2), axis) for array in halves]
    guess = _means(*halves)
    for axis, n in enumerate(sums.shape):
        near = np.arange(n) // 2
        far = near + np.arange(n) % 2 * 2 - 1
        guess = 0.75 * guess.take(near, axis) + 0.25 * guess.take(far, axis, mode="clip")
    return np.where(counts > 0, sums / np.maximum(counts, 1), guess)


def refine_filling(data: Array, gaps: Array) -> None:
    """Refill the gaps, given as flat positions, from the large coefficients, then from ever smaller ones."""
    for threshold in np.geomspace(max(np.ptp(data) / 4, 4), 1.5, 24):
        c = dwt(data, "sym8", level=3, workers=1)
        small = abs(c.array) < float(threshold)
        small[c.coarse] = False
        c.array *= small
        data.reshape(-1)[gaps] -= _OVERSHOOT * idwt(c, workers=1).take(gaps)
