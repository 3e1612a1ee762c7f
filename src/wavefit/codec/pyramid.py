"""Coding through a wavelet transform: rounded coefficients, then corrections for samples out of bound.

All of it is in *units*: about the bound, less what the last rounding may add. The inverse transform can differ
in its last bits between processors, so samples are brought within a little less than one unit.
"""

from collections.abc import Iterator
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from ..checks import Array, read_only
from ..transform import Coefficients, dwt, idwt
from ._kernels import from_steps, restore_band, round_band
from ._tables import fresh_model
from .container import damaged
from .filling import fill_roughly, refine_filling
from .planes import NOTHING, Plane, Predictor
from .samples import Frame, Samples, probe
from .streams import Reader, Writer

#: A wavelet's place here is its number in the format.
WAVELETS = ("cdf97", "sym8", "sym4")
#: The steps that `Pyramid.forecast` tries, in units.
STEPS = 2 ** (np.arange(-4, 61) / 4)

_ROUNDING = 0.36  # a detail goes up only from 1 - this of a step, as zeros are far cheaper than ones
_CORRECTION = 1.5
_WORTH_PREDICTING = 1000  # details in a band that are not zero
_COARSE_SIZE = 4096  # prediction does as well as further levels on a band this small
_MAX_REACH, _SINGLE_REACH = 2**20, 2**11  # half the range in units, for any transform and for one in float32
_MARGIN = 64  # times the precision and the reach; processors differ by less than a tenth of that
_EMPTY = -128
_BINS = 2 ** ((np.arange(256) + 0.5) / 4 - 16)


@cache
def _costs() -> tuple[Array, Array]:
    """For each step and each size of coefficient: about the bits it takes, and its squared error."""
    ratio = (_BINS * 2 ** (np.arange(-3.5, 4) / 32)[:, None])[:, None] / STEPS[:, None]
    kept = ratio >= 1 - _ROUNDING
    bits = 0.52 * np.log2(1 + ratio**2) + 2.8 * np.minimum(ratio**2, 1) + 0.4 * (ratio > 0.4)
    errors = np.where(kept, 0.085, ratio**2) * STEPS[:, None] ** 2
    return bits.mean(0), errors.mean(0)


class Band(NamedTuple):
    plane: Plane
    count: int  #: of coefficients that are not zero
    offset: int  #: how far those lie beyond their steps on average, in 256ths of a step


def _places(coefficients: Coefficients) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The corner and shape of each band, the coarse one first."""
    for z, y, x in (coefficients.coarse, *(band.index for band in coefficients.bands)):
        yield (z.start, y.start, x.start), (z.stop - z.start, y.stop - y.start, x.stop - x.start)


def _axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(axis for axis in range(3) if shape[axis] > 1 or axis == 2)


class Pyramid:
    """A block's wavelet coefficients, in units."""

    def __init__(self, samples: Samples, unit: float) -> None:
        self.samples, self.unit, frame = samples, unit, samples.frame
        reach = _reach(frame, unit)
        self.data = np.empty(frame.shape, np.float32 if reach < _SINGLE_REACH else np.float64)
        self.tolerance = 1 - _MARGIN * float(np.finfo(self.data.dtype).eps) * (reach + 1)
        from_steps(samples.floats, -reach - 1, reach + 1, -_middle(frame), 1.0, unit, self.data)
        if samples.gaps is not None:
            fill_roughly(self.data, samples.gaps)
        self.wavelet = "sym8"
        self._transform()

    @staticmethod
    def can_hold(frame: Frame, unit: float) -> bool:
        return (
            frame.fits_float
            and prod(frame.shape) >= 64
            and 0 < unit < 1e300
            and _reach(frame, unit) < _MAX_REACH
        )

    def _transform(self) -> None:
        axes = _axes(self.data.shape)
        level = max(2, int(np.ceil(np.log2(self.data.size / _COARSE_SIZE) / len(axes))))
        c = dwt(self.data, self.wavelet, level=level, axes=axes, workers=1)
        if c.bands and np.mean(abs(c.array[c.bands[0].index]) > 2) < 0.15:
            c = dwt(self.data, self.wavelet, level=16 // len(axes), axes=axes, workers=1)
        self.coefficients = c

    def refine_gaps(self) -> None:
        """Fill the gaps so that they add few coefficients. It is slow, so wait until wavelets may win."""
        if self.samples.gaps is not None:
            refine_filling(self.data, self.samples.gaps, self.wavelet, _axes(self.data.shape))
            self._transform()

    def forecast(self) -> tuple[Array, Array]:
        """For each of `STEPS`: about the bits of the coefficients, and their sum of squared errors."""
        c = self.coefficients
        coarse = c.array[c.coarse].copy()
        c.array[c.coarse] = 0
        some = probe(c.array, 16384).astype(np.float32)
        c.array[c.coarse] = coarse
        bins = (np.log2(abs(some) + np.float32(2**-16)) * 4 + 64).astype(np.intp)
        counts = np.bincount(bins, minlength=256) * (c.array.size / some.size)
        bits, errors = _costs()
        return bits @ counts + 5 * coarse.size, errors @ counts + coarse.size * STEPS**2 / 12

    def round(self, step: float) -> "Wavelets":
        c, kind, bands = self.coefficients, self.data.dtype.type, []
        for corner, shape in _places(c):
            plane = Plane(shape, detail=bool(bands))
            rounding = _ROUNDING if bands else 0.5
            count, loss = round_band(c.array, corner, shape[2], kind(1 / step), kind(rounding), plane.rows)
            bands.append(Band(plane, count, min(round(loss / count), 127) if count and bands else 0))
        return Wavelets(self, step, bands)


def _middle(frame: Frame) -> float:
    return frame.limits[0] / 2 + frame.limits[1] / 2


def _reach(frame: Frame, unit: float) -> float:
    return (frame.limits[1] / 2 - frame.limits[0] / 2) / unit


def _put(array: Array, corner: tuple[int, ...], band: Band, step: float) -> None:
    kind = array.dtype.type
    restore_band(
        band.plane.rows, corner, band.plane.shape[2], kind(step), kind(step * band.offset / 256), array
    )


class Wavelets:
    """Rounded coefficients, and what they come to."""

    def __init__(self, pyramid: Pyramid, step: float, bands: list[Band]) -> None:
        self.samples, self._pyramid, self._step, self._bands = pyramid.samples, pyramid, step, bands
        c = pyramid.coefficients.with_array(np.zeros_like(pyramid.data))
        for (corner, _), band in zip(_places(c), bands, strict=True):
            if band.count:
                _put(c.array, corner, band, step)
        self._data = idwt(c, workers=1)
        self._positions = self._corrections = NOTHING

    def correct(self) -> int:
        """Add a correction for each sample that is out of bound, and count them."""
        errors = np.subtract(self._pyramid.data, self._data, out=self._data).reshape(-1)
        if self.samples.gaps is not None:
            errors[self.samples.gaps.reshape(-1)] = 0
        tolerance = self._pyramid.tolerance
        self._positions = np.flatnonzero((errors > tolerance) | (errors < -tolerance))
        self._corrections = np.rint(errors[self._positions] / _CORRECTION).astype(np.int32)
        return self._positions.size

    def restored(self) -> Array:
        frame = self.samples.frame
        return frame.scaled(self._data, _middle(frame), self._pyramid.unit)

    def write(self, writer: Writer) -> None:
        c, model = self._pyramid.coefficients, fresh_model()
        writer.fields(
            "BB?ddI",
            WAVELETS.index(c.wavelet),
            max(c.levels),
            c.array.itemsize == 8,
            self._pyramid.unit,
            self._step,
            self._positions.size,
        )
        for plane, count, offset in self._bands:
            writer.fields("b", offset if count else _EMPTY)
            if count and plane.detail:
                writer.plane(plane, None if count > _WORTH_PREDICTING else Predictor(NOTHING), model)
            elif count:
                writer.plane(plane)
        if self._positions.size:
            for numbers in (_fold(np.diff(self._positions, prepend=-1) - 1), self._corrections):
                writer.plane(Plane.of(numbers, detail=True), Predictor(NOTHING))

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        from ..transform.layout import find_layout

        number, level, double, unit, step, n_corrections = reader.fields("BB?ddI")
        if number >= len(WAVELETS) or n_corrections > prod(frame.shape):
            raise damaged("a block names an unknown wavelet, or has more corrections than samples")
        layout = find_layout(frame.shape, WAVELETS[number], "interval", _axes(frame.shape), level)
        array = np.zeros(frame.shape, np.float64 if double else np.float32)
        c, model = (
            Coefficients(array, WAVELETS[number], "interval", layout.axes, layout.levels),
            fresh_model(),
        )
        for index, (corner, shape) in enumerate(_places(c)):
            (offset,) = reader.fields("b")
            if offset != _EMPTY:
                plane = reader.plane(Plane(shape, detail=index > 0), model if index else None)
                _put(array, corner, Band(plane, 1, offset), step)
        data = idwt(c, workers=1)
        if n_corrections:
            gaps, sizes = (
                reader.plane(Plane((1, 1, n_corrections), detail=True)).values.ravel() for _ in range(2)
            )
            positions = np.cumsum(_unfold(gaps.astype(np.int64)) + 1) - 1
            if positions[-1] >= data.size:
                raise damaged("a correction lies outside its block")
            data.reshape(-1)[positions] += _CORRECTION * sizes
        return frame.scaled(data, _middle(frame), unit)


def _fold(counts: Array) -> Array:
    """0, 1, 2, 3, ... as 0, 1, -1, 2, ...: the order in which the coder expects integers."""
    return (counts + 1 >> 1) * (2 * (counts & 1) - 1)


def _unfold(numbers: Array) -> Array:
    return 2 * abs(numbers) - (numbers > 0)
