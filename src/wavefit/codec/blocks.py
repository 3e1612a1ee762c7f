"""The bytes of one block: its frame, the number of its coding, and what that coding writes."""

from math import prod

import numpy as np

from ..checks import Array
from .container import damaged
from .interpolation import Interpolated
from .planes import Shape
from .rounding import Bits, Rounded
from .samples import Frame, Samples
from .streams import Reader, Writer
from .wavelets import Wavelets

_SHORT_ROW = 16


class Constant:
    """Every ordinary sample is the least one."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples

    def write(self, writer: Writer) -> None:
        """The frame has said it all."""

    @staticmethod
    def read(reader: Reader, frame: Frame) -> Array:
        return np.full(frame.shape, frame.extremes[0])


Coding = Constant | Rounded | Bits | Wavelets | Interpolated
#: A coding's place here is its number in the format.
_CODINGS = (Constant, Rounded, Bits, Wavelets, Interpolated)


def _arrangement(shape: tuple[int, ...]) -> tuple[list[int], Shape]:
    """The order of a block's axes, which avoids short rows, and the three that they are then merged into."""
    order = sorted(range(len(shape)), key=lambda axis: shape[axis] > 1)
    if order and shape[order[-1]] < _SHORT_ROW:
        order.sort(key=shape.__getitem__)
    *leading, height, width = (1, 1, *(shape[axis] for axis in order))
    return order, (prod(leading), height, width)


def _stored_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def as_samples(block: Array, bound: float) -> Samples:
    order, box = _arrangement(block.shape)
    return Samples.of(
        np.require(block.transpose(order), _stored_type(block.dtype), ["C", "A"]).reshape(box), bound
    )


def to_bytes(coding: Coding) -> bytes:
    writer = Writer()
    coding.samples.frame.write(writer)
    writer.fields("B", _CODINGS.index(type(coding)))
    coding.write(writer)
    return writer.finish()


@np.errstate(all="ignore")
def decode(data: memoryview, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """A block's samples, in native byte order."""
    order, box = _arrangement(shape)
    reader = Reader(data)
    frame = Frame.read(reader, box, _stored_type(dtype))
    (number,) = reader.fields("B")
    if number >= len(_CODINGS):
        raise damaged("a block has an unknown coding")
    values = frame.patched(_CODINGS[number].read(reader, frame))
    reader.finish()
    return values.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
