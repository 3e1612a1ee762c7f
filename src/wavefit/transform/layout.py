"""Where each band of a transform lies in the array of coefficients."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import get_args

from ..checks import choose
from .filters import FilterBank, filter_bank
from .steps import Boundary, coarse_lengths, deepest_level


@dataclass(frozen=True)
class Band:
    """One block of detail coefficients.

    Attributes
    ----------
    level : int
        1 is the finest.
    orientation : str
        A letter for each transformed axis: ``"d"`` for detail, ``"a"`` for approximation, and ``"-"`` where
        the axis was too short for this level.
    index : tuple of slice
        The band is ``array[index]``.
    """

    level: int
    orientation: str
    index: tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Layout:
    """All that defines a transform, checked. Get one from `find_layout`."""

    shape: tuple[int, ...]
    bank: FilterBank
    boundary: Boundary
    axes: tuple[int, ...]
    levels: tuple[int, ...]

    @property
    def depth(self) -> int:
        return max(self.levels)

    @cached_property
    def corners(self) -> tuple[tuple[int, ...], ...]:
        """The shape of the coarse block after 0, 1, ..., ``depth`` levels."""
        levels = dict(zip(self.axes, self.levels, strict=True))
        return tuple(
            tuple(coarse_lengths(n, min(level, levels.get(axis, 0)))[-1] for axis, n in enumerate(self.shape))
            for level in range(self.depth + 1)
        )

    def axes_at(self, level: int) -> list[int]:
        """The axes that are long enough for this level."""
        return [axis for axis, levels in zip(self.axes, self.levels, strict=True) if levels >= level]

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        """The detail bands, coarsest first."""
        return tuple(
            self._band(level, "".join(letters))
            for level in range(self.depth, 0, -1)
            for letters in product(*("ad" if levels >= level else "-" for levels in self.levels))
            if "d" in letters
        )

    def _band(self, level: int, orientation: str) -> Band:
        letters = dict(zip(self.axes, orientation, strict=True))
        ends = enumerate(zip(self.corners[level], self.corners[level - 1], strict=True))
        index = (slice(cut, n) if letters.get(axis) == "d" else slice(0, cut) for axis, (cut, n) in ends)
        return Band(level, orientation, tuple(index))


@lru_cache(maxsize=256)
def find_layout(
    shape: tuple[int, ...], wavelet: str, boundary: Boundary, axes: tuple[int, ...], level: int | None
) -> Layout:
    """The layout of a transform. ``axes`` and ``level`` have been checked; each axis caps the level."""
    bank = filter_bank(wavelet)
    choose("boundary", boundary, dict.fromkeys(get_args(Boundary)))
    if not axes:
        raise ValueError("values is a single number. A transform needs an array with at least one axis.")
    deepest = [deepest_level(bank, boundary, shape[axis]) for axis in axes]
    return Layout(shape, bank, boundary, axes, tuple(n if level is None else min(n, level) for n in deepest))
