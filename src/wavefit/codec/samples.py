"""A block's samples as both sides see them: holes for special values, and the range of the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from ..checks import Array, read_only
from ._kernels import from_steps, misfit, patch
from .planes import NOTHING, Plane, Predictor, Shape
from .prediction import fit_predictor
from .streams import Reader, Writer

_MOST_FILLS = 4


def as_bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def probe(values: Array, count: int) -> Array:
    """About ``count`` of the values, spread evenly, by a stride that does not keep to a few columns."""
    stride = values.size // count | 1
    while np.gcd(stride, values.size) > 1:
        stride += 2
    return values.reshape(-1)[::stride]


@dataclass(frozen=True, eq=False)
class Frame:
    """What a reader knows of a block before its ordinary samples.

    Where ``classes`` is k > 0 there is a hole, whose value is ``specials[k - 1]`` bit for bit.
    """

    shape: Shape
    extremes: Array  #: the least and the greatest ordinary sample, in the block's dtype
    specials: Array
    classes: Plane | None

    @property
    def dtype(self) -> np.dtype:
        return self.extremes.dtype

    @property
    def float_type(self) -> np.dtype:
        """What the kernels compute in."""
        return np.promote_types(self.dtype, np.float32)

    @property
    def holes(self) -> Array:
        return self.classes.cells.values if self.classes else NOTHING

    @cached_property
    def limits(self) -> tuple[float, float]:
        return float(self.extremes[0]), float(self.extremes[1])

    @property
    def middle(self) -> float:
        return self.limits[0] / 2 + self.limits[1] / 2

    @property
    def half_range(self) -> float:
        return self.limits[1] / 2 - self.limits[0] / 2

    @property
    def n_holes(self) -> int:
        return int(np.count_nonzero(self.classes.values)) if self.classes else 0

    @cached_property
    def _fitted(self) -> tuple[Predictor, float]:
        return fit_predictor(self.classes) if self.classes else (Predictor(NOTHING), 0.0)

    @property
    def hole_bits(self) -> float:
        """About the bits that it takes to say where the holes are. Their outline is always underrated."""
        return 1.5 * self._fitted[1]

    @property
    def fits_float(self) -> bool:
        """Whether float64 holds the samples with room to spare."""
        return self.dtype.kind == "f" or max(map(abs, self.limits)) < 2**48

    @property
    def slack(self) -> float:
        """The most that `scaled` adds to an error by rounding, apart from rounding to an integer."""
        size = max(map(abs, self.limits))
        kind = np.finfo(self.dtype if self.dtype.kind == "f" else self.float_type)
        return (0.501 * float(kind.eps) + 2**-50) * size + 4 * float(kind.smallest_subnormal)

    def scaled(self, rows: Array, origin: float, step: float, divisor: float = 1.0) -> Array:
        """``(origin + step * rows) / divisor`` as samples: within the extremes, and of their dtype."""
        values = np.empty(self.shape, self.float_type)
        from_steps(read_only(rows), *self.limits, origin, step, divisor, values)
        return (values if self.dtype.kind == "f" else np.rint(values, out=values)).astype(
            self.dtype, copy=False
        )

    def patched(self, values: Array) -> Array:
        """Put the special values in their holes."""
        if self.classes:
            patch(self.classes.rows, as_bits(self.specials), as_bits(values))
        return values

    def write(self, writer: Writer) -> None:
        writer.array(self.extremes)
        writer.fields("I", self.specials.size)
        if self.classes:
            writer.array(self.specials)
            writer.plane(self.classes, self._fitted[0])

    @classmethod
    def read(cls, reader: Reader, shape: Shape, dtype: np.dtype) -> "Frame":
        extremes = reader.array(dtype, 2)
        specials = reader.array(dtype, *reader.fields("I"))
        return cls(shape, extremes, specials, reader.plane(Plane(shape)) if specials.size else None)


@dataclass(frozen=True, eq=False)
class Samples:
    """A block on the writer's side."""

    frame: Frame
    values: Array
    floats: Array  #: the values in the frame's float type
    gaps: Array | None  #: true at NaN, infinities and fill values

    @classmethod
    def of(cls, values: Array, bound: float) -> "Samples":
        gaps, extremes = _find_gaps(values, bound)
        specials, classes = values[:0, 0, 0], None
        if gaps is not None:
            found = as_bits(values)[gaps]
            table, classes = np.unique(found), Plane(values.shape)
            classes.values[gaps] = table.searchsorted(found) + 1
            specials = table.view(values.dtype)
        frame = Frame(values.shape, extremes, specials, classes)
        return cls(frame, values, read_only(values.astype(frame.float_type, copy=False)), gaps)

    @cached_property
    def count(self) -> int:
        """The number of samples that are no gap."""
        return prod(self.frame.shape) - (0 if self.gaps is None else int(np.count_nonzero(self.gaps)))

    def is_constant(self, bound: float) -> bool:
        """Whether the ordinary samples are all equal. Under a bound of 0, a negative zero is not."""
        low, high = self.frame.extremes
        if low != high or bound or low:
            return bool(low == high)
        return not (np.signbit(low) or np.signbit(self.values[self.values == 0]).any())

    def without_background(self, bound: float) -> "Samples":
        """With holes at the zeros too, if there are many and the data end abruptly at them."""
        flat, frame = self.floats.reshape(-1), self.frame
        left, right = probe(flat[:-1], 4096), probe(flat[1:], 4096)
        if np.count_nonzero(left == 0) < 0.1 * left.size or not frame.limits[0] <= 0 <= frame.limits[1]:
            return self
        edges = (left + right)[(left == 0) != (right == 0)]
        if 2 * np.count_nonzero(abs(edges) > bound) <= edges.size:
            return self
        zeros = (self.values if bound else as_bits(self.values)) == 0
        classes = Plane.of(zeros)
        if frame.classes:
            classes.values[self.gaps] = frame.classes.values[self.gaps] + 1
        specials = np.concatenate([np.zeros(1, frame.dtype), frame.specials])
        return replace(self, frame=replace(frame, specials=specials, classes=classes))

    def errors(self, restored: Array, bound: float) -> tuple[int, float]:
        """How many samples are out of bound, and the sum of the squared errors in units of it."""
        restored = self.frame.patched(restored)
        if not bound:
            return int(np.count_nonzero(as_bits(restored) != as_bits(self.values))), 0.0
        ours, theirs = self.floats.reshape(-1), restored.astype(self.floats.dtype, copy=False).reshape(-1)
        if self.gaps is not None:
            ours, theirs = (array[~self.gaps.reshape(-1)] for array in (ours, theirs))
        return misfit(read_only(ours), theirs, bound)


def _find_gaps(values: Array, bound: float) -> tuple[Array | None, Array]:
    """Where the values are not finite or are fill values, and the extremes of the others."""
    rest, extremes = values, np.array([values.min(), values.max()])
    if not np.isfinite(extremes).all():
        rest = values[np.isfinite(values)]
        if not rest.size:
            return np.ones(values.shape, bool), np.zeros(2, values.dtype)
        extremes = np.array([rest.min(), rest.max()])
    for _ in range(_MOST_FILLS):
        fill = next((extremes[side] for side in (1, 0) if _is_fill(rest, extremes, side, bound)), None)
        if fill is None:
            break
        rest = rest[rest != fill]
        extremes = np.array([rest.min(), rest.max()])
    if rest.size == values.size:
        return None, extremes
    return ~((values >= extremes[0]) & (values <= extremes[1])), extremes


def _is_fill(values: Array, extremes: Array, side: int, bound: float) -> bool:
    """Whether an extreme stands apart: by a quarter of the range if it repeats, or else by half of it."""
    fill, here, there = extremes[side], float(extremes[side]), float(extremes[1 - side])
    if abs(here / 2 - there / 2) <= 4 * bound:
        return False

    def near(some: Array, share: float) -> bool:
        edge = np.float64((1 - share) * here + share * there)
        return bool((((some >= edge) if side else (some <= edge)) & (some != fill)).any())

    if near(probe(values, 1024), 0.25) or near(values, 0.25):
        return False
    return int(np.count_nonzero(values == fill)) > 1 or not near(values, 0.49)
