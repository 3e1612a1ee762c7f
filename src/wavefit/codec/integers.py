"""A block's worth of integers as planes."""

from functools import cached_property

import numpy as np

from ..checks import Array
from .container import damaged
from .planes import NOTHING, Plane, Predictor
from .prediction import fit_predictor
from .samples import Frame, probe
from .streams import Reader, Writer

_LIMB = 16


class Narrow:
    """Integers that fit one plane."""

    def __init__(self, plane: Plane) -> None:
        self._plane = plane

    @cached_property
    def _fitted(self) -> tuple[Predictor, float]:
        return fit_predictor(self._plane)

    def estimate_bits(self) -> float:
        return self._fitted[1]

    def write(self, writer: Writer) -> None:
        writer.plane(self._plane, self._fitted[0])

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        return reader.plane(Plane(frame.shape, frame.holes)).rows


class Wide:
    """Integers of up to 64 bits: a plane of the high bits, which can be predicted, then the rest."""

    def __init__(self, frame: Frame, integers: Array) -> None:
        ordinary = integers[frame.classes.values == 0] if frame.classes else integers.reshape(-1)
        self._base, top = (int(ordinary.min()), int(ordinary.max())) if ordinary.size else (0, 0)
        changes = abs(probe(ordinary[1:], 1024).astype(float) - probe(ordinary[:-1], 1024))
        usual = int(np.quantile(changes, 0.75)) if changes.size else 0
        self._low_bits = max((top - self._base).bit_length() - 32, usual.bit_length() - 16, 0)
        self._rest, self._holes = (integers - self._base).view(np.uint64), frame.holes
        self._high = Narrow(Plane.of((self._rest >> self._low_bits).astype(np.int32), frame.holes))
        self._count = ordinary.size

    def estimate_bits(self) -> float:
        return self._high.estimate_bits() + self._low_bits * self._count

    def write(self, writer: Writer) -> None:
        writer.fields("qB", self._base, self._low_bits)
        self._high.write(writer)
        for shift in range(0, self._low_bits, _LIMB):
            count = min(_LIMB, self._low_bits - shift)
            limb = (self._rest << 64 - shift - count).view(np.int64) >> 64 - count
            writer.plane(Plane.of(limb, self._holes, detail=True), Predictor(NOTHING))

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        base, low_bits = reader.fields("qB")
        if low_bits > 49:
            raise damaged("a block's integers are too wide")
        high = reader.plane(Plane(frame.shape, frame.holes)).values
        integers = high.view(np.uint32).astype(np.int64) << low_bits
        for shift in range(0, low_bits, _LIMB):
            limb = reader.plane(Plane(frame.shape, frame.holes, detail=True)).values
            integers |= (limb & (1 << min(_LIMB, low_bits - shift)) - 1).astype(np.int64) << shift
        return integers + base
