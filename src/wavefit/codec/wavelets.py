"""Coding through a transform: rounded coefficients, then corrections for the samples still out of bound."""

from collections.abc import Iterator
from math import prod

import numpy as np

from ..checks import Array
from ..transform import Coefficients, idwt
from ._kernels import restore_band, round_band
from ._tables import fresh_model
from .container import damaged
from .planes import NOTHING, Plane, Predictor, Shape
from .pyramid import ROUNDING, Pyramid, layout_for
from .samples import Frame
from .streams import Reader, Writer

#: A wavelet's place here is its number in the format.
WAVELETS = ("cdf97", "sym8", "sym4")
_FIELDS = "BB?ddI"  # wavelet, level, whether in float64, unit, step, number of corrections
_EMPTY = -128  # in place of a band's offset
_CORRECTION = 1.5  # units


def _bands(coefficients: Coefficients) -> Iterator[tuple[Shape, Shape]]:
    """The corner and the shape of each band, the coarse one first."""
    for z, y, x in (coefficients.coarse, *(band.index for band in coefficients.bands)):
        yield (z.start, y.start, x.start), (z.stop - z.start, y.stop - y.start, x.stop - x.start)


def _put(array: Array, corner: Shape, plane: Plane, step: float, offset: int) -> None:
    """A band's coefficients lie ``offset`` 256ths of a step beyond their whole steps, on average."""
    kind = array.dtype.type
    restore_band(plane.rows, corner, plane.shape[2], kind(step), kind(step * offset / 256), array)


class Wavelets:
    """A pyramid rounded at a step. Call either `correct` or `restored`."""

    def __init__(self, pyramid: Pyramid, step: float) -> None:
        self.samples, self._pyramid, self._step = pyramid.scaled.samples, pyramid, step
        c = pyramid.coefficients
        kind, rounded = c.array.dtype.type, np.zeros(c.array.shape, c.array.dtype)
        self._bands: list[tuple[Plane, int, int]] = []
        for corner, shape in _bands(c):
            plane = Plane(shape, detail=bool(self._bands))
            rounding = ROUNDING if plane.detail else 0.5
            count, loss = round_band(c.array, corner, shape[2], kind(1 / step), kind(rounding), plane.rows)
            offset = min(round(loss / count), 127) * plane.detail if count else _EMPTY
            if count:
                _put(rounded, corner, plane, step, offset)
            self._bands.append((plane, count, offset))
        self._data = idwt(c.with_array(rounded), workers=1)
        self._positions = self._corrections = NOTHING

    def correct(self) -> int:
        """Add a correction for each sample that is out of bound, and count them."""
        scaled = self._pyramid.scaled
        errors = np.subtract(scaled.data, self._data, out=self._data)
        if self.samples.gaps is not None:
            errors[self.samples.gaps] = 0
        self._positions = np.flatnonzero((errors > scaled.tolerance) | (errors < -scaled.tolerance))
        self._corrections = np.rint(errors.take(self._positions) / _CORRECTION).astype(np.int32)
        return self._positions.size

    def restored(self) -> Array:
        return self.samples.frame.scaled(self._data, self.samples.frame.middle, self._pyramid.scaled.unit)

    def write(self, writer: Writer) -> None:
        c, model = self._pyramid.coefficients, fresh_model()
        transform = WAVELETS.index(c.wavelet), max(c.levels), c.array.dtype == np.float64
        writer.fields(_FIELDS, *transform, self._pyramid.scaled.unit, self._step, self._positions.size)
        for plane, count, offset in self._bands:
            writer.fields("b", offset)
            if count and plane.detail:
                writer.sparse_plane(plane, count, model)
            elif count:
                writer.plane(plane)
        if self._positions.size:
            for numbers in (_unfold(np.diff(self._positions, prepend=-1) - 1), self._corrections):
                writer.plane(Plane.of(numbers, detail=True), Predictor(NOTHING))

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        number, level, double, unit, step, n_corrections = reader.fields(_FIELDS)
        if number >= len(WAVELETS) or n_corrections > prod(frame.shape):
            raise damaged("a block names an unknown wavelet, or has more corrections than samples")
        layout = layout_for(frame.shape, WAVELETS[number], level)
        array, model = np.zeros(frame.shape, np.float64 if double else np.float32), fresh_model()
        c = Coefficients(array, WAVELETS[number], layout.boundary, layout.axes, layout.levels)
        for index, (corner, shape) in enumerate(_bands(c)):
            (offset,) = reader.fields("b")
            if offset != _EMPTY:
                plane = reader.plane(Plane(shape, detail=index > 0), model if index else None)
                _put(array, corner, plane, step, offset)
        data = idwt(c, workers=1)
        if n_corrections:
            skips, sizes = (
                reader.plane(Plane((1, 1, n_corrections), detail=True)).values[0, 0] for _ in range(2)
            )
            positions = np.cumsum(_fold(skips.astype(np.int64)) + 1) - 1
            if positions[-1] >= data.size:
                raise damaged("a correction lies outside its block")
            data.reshape(-1)[positions] += _CORRECTION * sizes
        return frame.scaled(data, frame.middle, unit)


def _unfold(counts: Array) -> Array:
    """0, 1, 2, 3, ... as 0, 1, -1, 2, ..., which the coder folds back, so that no bit goes on a sign."""
    return (counts + 1 >> 1) * (2 * (counts & 1) - 1)


def _fold(numbers: Array) -> Array:
    return 2 * abs(numbers) - (numbers > 0)
