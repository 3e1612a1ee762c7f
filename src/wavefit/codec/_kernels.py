"""Loops over a block's samples. Arrays have three axes, and a plane's rows may be wider than the block.

Those marked ``exact`` give the same bits on every processor, so what the writer checks is what is read.
"""

import numpy as np
from numba import uint64

from .._compile import kernel
from ..checks import Array

Corner = tuple[int, int, int]


@kernel(exact=True)
def to_steps(
    values: Array, low: float, high: float, origin: float, step: float, divisor: float, rows: Array
) -> None:
    """The nearest whole number of steps from ``origin``. Holes count as ``low`` or ``high``."""
    for z in range(values.shape[0]):
        for y in range(values.shape[1]):
            for x in range(values.shape[2]):
                value = values[z, y, x] if values[z, y, x] > low else low
                rows[z, y, x] = np.rint(((value if value < high else high) * divisor - origin) / step)


@kernel(exact=True)
def from_steps(
    rows: Array, low: float, high: float, origin: float, step: float, divisor: float, values: Array
) -> None:
    """``(origin + step * rows) / divisor`` in float64, kept between ``low`` and ``high``."""
    for z in range(values.shape[0]):
        for y in range(values.shape[1]):
            for x in range(values.shape[2]):
                value = (origin + step * rows[z, y, x]) / divisor
                value = value if value > low else low
                values[z, y, x] = value if value < high else high


@kernel(sums=True)
def misfit(values: Array, restored: Array, bound: float) -> tuple[int, float]:
    """How many samples are off by more than ``bound``, and the sum of squared errors in units of it."""
    count, energy = 0, 0.0
    for i in range(values.size):
        error = np.float64(values[i]) - restored[i]
        count += abs(error) > bound
        energy += _ratio(error, bound) ** 2
    return count, energy


@kernel(exact=True)
def _ratio(a: float, b: float) -> float:
    """A true division: the reciprocal of a subnormal number would overflow."""
    return a / b


@kernel
def patch(classes: Array, table: Array, values: Array) -> None:
    """Put entry k - 1 of the table wherever the class is k."""
    for z in range(values.shape[0]):
        for y in range(values.shape[1]):
            for x in range(values.shape[2]):
                if 0 < classes[z, y, x] <= table.size:
                    values[z, y, x] = table[uint64(classes[z, y, x] - 1)]


@kernel
def round_band(
    array: Array, corner: Corner, width: int, scale: float, rounding: float, rows: Array
) -> tuple[int, int]:
    """Round a band times ``scale``. Returns how many are not zero, and what they lost in all, in 256ths."""
    count = loss = 0
    for z in range(rows.shape[0]):
        for y in range(rows.shape[1]):
            at = uint64(corner[0] + z), uint64(corner[1] + y)
            for x in range(width):
                value = array[at[0], at[1], uint64(corner[2] + x)]
                size = abs(value) * scale
                whole = np.floor(size + rounding)
                rows[z, y, x] = np.int32(-whole if value < 0 else whole)
                count += whole != 0
                loss += np.int32(np.float32(256) * (size - whole)) * (whole != 0)
    return count, loss


@kernel
def restore_band(rows: Array, corner: Corner, width: int, step: float, offset: float, array: Array) -> None:
    """Put a band back: whole steps, and then ``offset`` further from zero."""
    for z in range(rows.shape[0]):
        for y in range(rows.shape[1]):
            at = uint64(corner[0] + z), uint64(corner[1] + y)
            for x in range(width):
                whole = rows[z, y, x]
                value = array.dtype.type(whole) * step
                array[at[0], at[1], uint64(corner[2] + x)] = (
                    value + offset if whole > 0 else value - offset if whole else value
                )
