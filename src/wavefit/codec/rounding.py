"""Coding without a transform: round each sample to a ladder of values, and predict its rung."""

from collections.abc import Iterator
from math import frexp, ldexp
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ._kernels import to_steps
from .integers import Narrow, Wide
from .planes import Plane
from .samples import Frame, Samples, as_bits, probe
from .streams import Reader, Writer

_NARROW = 2**19  # with no more rungs than this, no prediction overflows


class Ladder(NamedTuple):
    """Rung k has the value ``(origin + k * step) / divisor``. The divisor makes decimals come out exactly."""

    origin: float
    step: float
    divisor: float = 1.0

    def reach(self, frame: Frame) -> float:
        """The number of the farthest rung that a block needs."""
        return max(abs(limit * self.divisor - self.origin) for limit in frame.limits) / self.step

    def can_hold(self, frame: Frame) -> bool:
        return self.reach(frame) < 2**62


def lattice_spacing(samples: Samples) -> float:
    """The spacing of a lattice that the samples seem to lie on, as digitised ones do; or 0."""
    (low, high), noise = samples.frame.limits, 4 * samples.frame.slack
    some = probe(samples.floats, 1024)
    some = np.unique(some[(some >= low) & (some <= high)]).astype(float)
    whole = float(noise < 1 and (some % 1 == 0).all())  # wide integers are too sparse to show their spacing
    gaps = np.diff(some)
    gaps = gaps[gaps > noise]
    if not gaps.size or not some[-1] - some[0] < 2**24 * (spacing := gaps.min()):
        return whole
    for most in (4, 64, np.inf):  # the short gaps fix the spacing well enough to count the long ones
        short = gaps[gaps < most * spacing]
        spacing = short.sum() / np.rint(short / spacing).sum()
    return float(spacing) if abs(gaps / spacing - np.rint(gaps / spacing)).max() < 0.05 else whole


def even_ladder(frame: Frame, step: float, spacing: float = 0.0) -> Ladder:
    """A ladder with a rung at zero or at the least sample. On a lattice, no sample lies midway."""
    low, high = frame.limits
    origin = 0.0 if low <= 0 <= high else low
    if spacing:
        origin = low + spacing * (round((origin - low) / spacing) + (round(step / spacing) + 1) % 2 / 2)
    return Ladder(origin, step)


def ladders(samples: Samples, bound: float) -> Iterator[Ladder]:
    """Ladders that should keep the bound, the coarsest first. Each has still to be checked."""
    frame, spacing = samples.frame, lattice_spacing(samples)
    whole = frame.dtype.kind != "f"
    if whole:
        bound, spacing = bound // 1, round(spacing) * (spacing > 1.5)
    if spacing > 2 * bound and 2**-40 < spacing < 2**40:
        yield Ladder(0.0, float(max(round(spacing), 1)), float(max(round(1 / spacing), 1)))
    if spacing and bound < 32 * spacing:
        for reach in (1 + 1e-5, 1 - 1e-2):
            yield even_ladder(frame, (2 * bound * reach // spacing + 1) * spacing, spacing)
    if whole:
        yield even_ladder(frame, 2 * bound + 1)
    elif bound > 4 * frame.slack:
        yield even_ladder(frame, 2 * (bound - frame.slack) * (1 - 2**-40))
    if bound and not whole:  # scaling by a power of two is exact
        yield Ladder(0.0, ldexp(1, frexp(bound)[1]))


class Rounded:
    """The samples as rungs of a ladder."""

    def __init__(self, samples: Samples, ladder: Ladder) -> None:
        self.samples, self.ladder, frame = samples, ladder, samples.frame
        self._integers: Narrow | Wide
        if ladder.reach(frame) < _NARROW:
            self._integers = Narrow(plane := Plane(frame.shape, frame.holes))
            to_steps(samples.floats, *frame.limits, *ladder, rows := plane.rows)
        else:
            to_steps(samples.floats, *frame.limits, *ladder, rows := np.empty(frame.shape, np.int64))
            self._integers = Wide(frame, rows)
        self._rows = rows

    def estimate_bits(self) -> float:
        return self._integers.estimate_bits()

    def restored(self) -> Array:
        return self.samples.frame.scaled(self._rows, *self.ladder)

    def write(self, writer: Writer) -> None:
        writer.fields("3d?", *self.ladder, isinstance(self._integers, Wide))
        self._integers.write(writer)

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        *ladder, wide = reader.fields("3d?")
        rows = (Wide if wide else Narrow).read(reader, frame)
        return frame.scaled(rows, *ladder)


class Bits:
    """The samples' own bits as integers, less low ones that are all zero or that the bound can spare."""

    def __init__(self, samples: Samples, bound: float) -> None:
        self.samples, self._bound = samples, bound

    def write(self, writer: Writer) -> None:
        values, frame = self.samples.values, self.samples.frame
        if frame.dtype.kind == "f":
            bits = as_bits(values) & _sign(frame) - 1
            used = int(np.bitwise_or.reduce(bits, axis=None)) | _sign(frame)
            spare = (used & -used).bit_length() - 1
            integers = (bits >> spare).astype(np.int64) ^ -np.signbit(values).astype(np.int64)
        else:
            spare = min((int(self._bound) + 1).bit_length() - 1, 63)
            integers = ((as_bits(values) - as_bits(frame.extremes)[0]) >> spare).astype(np.int64)
        writer.fields("B", spare)
        Wide(frame, integers).write(writer)

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        spare, unsigned = reader.fields("B")[0], as_bits(frame.extremes).dtype
        integers = Wide.read(reader, frame)
        if frame.dtype.kind != "f":
            return ((integers.astype(unsigned) << spare) + as_bits(frame.extremes)[0]).view(frame.dtype)
        signs = integers >> 63
        return ((integers ^ signs).astype(unsigned) << spare | signs.astype(unsigned) & _sign(frame)).view(
            frame.dtype
        )


def _sign(frame: Frame) -> int:
    return 1 << 8 * frame.dtype.itemsize - 1
