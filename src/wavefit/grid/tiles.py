"""Tiles: the cache-sized pieces, each with a margin, on which a network runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..checks import Array, read_only
from ._kernels import extremes

Box = tuple[slice, ...]
#: Takes blocks of some arrays, the box within them that is wanted, and where the blocks start in the whole.
Work = Callable[[Sequence[Array], Box, Sequence[int]], Array]


@dataclass(slots=True)
class Tile:
    """What a network sees. Arrays are flat and in units of the noise; several tiles may lie end to end.

    Attributes
    ----------
    values : array
        The noisy samples.
    estimate : array
        The best guess at the signal so far: ``values`` itself, or the answer of an earlier layer.
    shape : tuple of int
        The shape of one tile.
    level : int
        The number of levels to shrink.
    depth : int
        How many times the data were halved before the tile was cut.
    precision : array
        The reciprocal of the noise variance at each place. Empty where the noise is even.
    spectrum : array or None
        The noise variance in each (level, band) of an ideal wavelet transform. None for white noise.
    known : array or None
        Between 0, for a gap that holds a guess, and 1. None where there are no gaps.
    """

    values: Array
    estimate: Array
    shape: tuple[int, ...]
    level: int
    depth: int
    precision: Array
    spectrum: Array | None = None
    known: Array | None = None

    def strides(self, directions: Sequence[Sequence[int]] | None = None) -> Array:
        """How far along the flat arrays one step in each direction is. The default is the axes."""
        strides = np.array([math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))])
        return strides if directions is None else np.array(directions) @ strides


@dataclass(slots=True)
class Probe:
    """A nudge that shows how far an estimate follows the noise, for Stein's unbiased estimate of risk.

    While a network learns, the second half of its tile is the first half plus `STEP` times ``noise``.

    Attributes
    ----------
    noise : array
        Drawn like the real noise, and zero in the margins.
    core : array
        One where a place counts, and zero in the margins.
    """

    noise: Array
    core: Array
    STEP = 0.3


class Backend(Protocol):
    """Runs local work over whole arrays. `InMemory` is one, and `wavefit.chunked` has one for Dask."""

    def map(
        self,
        work: Work,
        arrays: Sequence[Any],
        halo: int,
        grain: Sequence[int],
        zoom: float = 1,
        shape: Sequence[int] | None = None,
    ) -> Any:
        """Join the results of ``work`` on boxes that cover the arrays, which have one shape.

        Boxes start at multiples of ``grain``. Blocks reach ``halo`` beyond their box, or to the array's
        end. The result has the first array's dtype and, if given, this ``shape``: ``zoom`` times the arrays',
        but for the last box along each axis, which gives what is left.
        """

    def scan(self, work: Callable[[Array], Any], array: Any) -> list[Any]:
        """The results of ``work`` on blocks that cover the array once."""

    def keep(self, array: Any) -> Any:
        """The same array, which will be read several times."""


class InMemory:
    """The backend for which one box is the whole array."""

    def map(
        self,
        work: Work,
        arrays: Sequence[Any],
        halo: int,
        grain: Sequence[int],
        zoom: float = 1,
        shape: Sequence[int] | None = None,
    ) -> Any:
        return work(arrays, tuple(slice(0, n) for n in arrays[0].shape), (0,) * arrays[0].ndim)

    def keep(self, array: Any) -> Any:
        return array

    def scan(self, work: Callable[[Array], Any], array: Any) -> list[Any]:
        return [work(array)]


def centre(values: Any, size: int) -> Array:
    """A cube of at most ``size`` values from the middle of the array."""
    side = int(size ** (1 / values.ndim))
    return np.asarray(values[tuple(slice(max(n - side, 0) // 2, (n + side) // 2) for n in values.shape)])


def survey(values: Any, backend: Backend) -> tuple[float, float, int]:
    """The lowest and the highest value, and the number of gaps."""
    lows, highs, gaps = zip(*backend.scan(_survey_block, values), strict=True)
    return min(lows), max(highs), sum(gaps)


def _survey_block(block: Array) -> tuple[float, float, int]:
    return extremes(read_only(block.ravel()))
