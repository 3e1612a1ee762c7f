"""Coding from coarse to fine: a sample is interpolated from ones already restored, and its miss is rounded.

An error stays where it arises, so a shock or a front costs far less than it does in wavelets. The samples are
first rounded to fine *ticks*, and everything after that is integer arithmetic.
"""

from collections.abc import Iterator
from math import prod

import numpy as np
from numba import int64, uint64

from .._compile import kernel
from ..checks import Array
from ._tables import fresh_model
from .planes import Plane, Shape
from .pyramid import Scaled
from .samples import Frame
from .streams import Reader, Writer

#: The steps in ticks, from the finest level up. Coarser samples are kept closer, as more is built on them.
_STEPS = (127, 101, 81, 63)


@kernel
def _refine(
    writing: bool, ticks: Array, strides: Shape, axis: int, known: int, step: int, width: int, rows: Array
) -> int:
    """Restore the samples midway between ``known`` ones along an axis. Counts the misses that it writes."""
    gap, count = strides[axis], 0
    for z in range(rows.shape[0]):
        for y in range(rows.shape[1]):
            for x in range(width):
                k = z if axis == 0 else y if axis == 1 else x
                i = z * strides[0] + y * strides[1] + x * strides[2]
                b = int64(ticks[uint64(i)])
                a = int64(ticks[uint64(i - gap)]) if k else b
                c = int64(ticks[uint64(i + gap)]) if k + 1 < known else 2 * b - a
                before = a - 2 * b + c
                after = b - 2 * c + ticks[uint64(i + 2 * gap)] if k + 2 < known else before
                before = before if k else after
                # A cubic, but its bend is held near the lesser of the two, so that a jump does not ring.
                limit = 5 * min(abs(before), abs(after))
                guess = 8 * (b + c) - min(max(before + after, -limit), limit) + 8 >> 4
                if writing:
                    rows[z, y, x] = np.rint((ticks[uint64(i + gap // 2)] - guess) / step)
                    count += rows[z, y, x] != 0
                ticks[uint64(i + gap // 2)] = guess + step * rows[z, y, x]
    return count


def _passes(shape: Shape) -> Iterator[tuple[Plane, tuple[Shape, int, int, int, int]]]:
    """A blank plane for each level and axis, and how `_refine` is to go over it."""
    for level in reversed(range((max(shape) - 1).bit_length())):
        for axis in range(3):
            dz, dy, dx = spacing = [1 << level + (other >= axis) for other in range(3)]
            counts = [-(-n // d) for n, d in zip(shape, spacing, strict=True)]
            known, counts[axis] = counts[axis], len(range(1 << level, shape[axis], 2 << level))
            if counts[axis]:
                strides = dz * shape[1] * shape[2], dy * shape[2], dx
                plane = Plane((counts[0], counts[1], counts[2]), detail=True)
                yield plane, (strides, axis, known, _STEPS[min(level, 3)], counts[2])


class Interpolated:
    """A block with every sample within one unit. The first sample is kept to the tick."""

    def __init__(self, scaled: Scaled) -> None:
        per_unit = _STEPS[0] / 2 / scaled.tolerance
        self.samples, self._tick = scaled.samples, scaled.unit / per_unit
        ticks = np.rint(scaled.data * per_unit).astype(np.int32).reshape(-1)
        self._first = int(ticks[0])
        self._planes = [
            (plane, _refine(True, ticks, *how, plane.rows)) for plane, how in _passes(scaled.data.shape)
        ]

    @staticmethod
    def can_hold(scaled: Scaled) -> bool:
        return scaled.reach * _STEPS[0] < 2**30

    def write(self, writer: Writer) -> None:
        writer.fields("di", self._tick, self._first)
        model = fresh_model()
        for plane, count in self._planes:
            writer.fields("?", count > 0)
            if count:
                writer.sparse_plane(plane, count, model)

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        ticks, model = np.empty(prod(frame.shape), np.int32), fresh_model()
        tick, ticks[0] = reader.fields("di")
        for plane, how in _passes(frame.shape):
            if reader.fields("?")[0]:
                reader.plane(plane, model)
            _refine(False, ticks, *how, plane.rows)
        return frame.scaled(ticks.reshape(frame.shape), frame.middle, tick)
