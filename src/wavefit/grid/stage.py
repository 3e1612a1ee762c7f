"""One network on one grid of tiles: learned on a sample, then applied tile by tile."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .._threads import map_jobs
from ..checks import Array, read_only
from . import _kernels
from .networks import Network
from .noise import Noise
from .spectra import colour
from .tiles import Box, Probe, Tile

_WINDOWS = 4


@dataclass(slots=True)
class Stage:
    """The grid of tiles depends on the array's shape alone, so threads and chunks cannot change the result.

    Its methods take the values and, after them, perhaps a guess at the signal and the share that is known.

    Attributes
    ----------
    core, margin : the shape of a tile's own values, and how far it reaches beyond them
    ends : from `measure_ends`
    dtype : of the tiles
    """

    network: Network
    noise: Noise
    level: int
    core: tuple[int, ...]
    margin: int
    ends: Array
    dtype: str
    workers: int | None

    def learn(self, arrays: Sequence[Any], sample: int) -> tuple["Stage", Array | None]:
        """The stage with its network learned, and the estimate too if the sample was the whole array."""
        shape = arrays[0].shape
        whole = math.prod(shape) <= sample
        core = shape if whole else divide(shape, sample // _WINDOWS)
        corners = [_scatter(shape, core, k) for k in range(1 if whole else _WINDOWS)]
        tiles, zeros = zip(*(self._cut_window(arrays, corner, core) for corner in corners), strict=True)
        tile, probe = _probed(tiles, _probe(core, self.margin, len(tiles), self.dtype))
        network, estimate = self.network.learn(tile, probe)
        result = np.empty(shape, arrays[0].dtype) if whole else None
        if result is not None:
            self._paste(estimate[: len(probe.core)], zeros[0], result, corners[0], core)
        return replace(self, network=network), result

    def apply(self, blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        """The estimate for a box of the blocks."""
        blocks = [np.ascontiguousarray(block) for block in blocks]
        result = np.empty([part.stop - part.start for part in box], blocks[0].dtype)

        def work(corner: tuple[int, ...]) -> None:
            inside = [part.start + i for part, i in zip(box, corner, strict=True)]
            tile, zero = self._cut(blocks, inside, self.core, origin)
            self._paste(self.network(tile), zero, result, corner, self.core)

        corners = list(itertools.product(*map(range, itertools.repeat(0), result.shape, self.core)))
        map_jobs(work, corners, self.workers if len(corners) > 2 else 1, "Denoising")
        return result

    def _cut_window(
        self, arrays: Sequence[Any], corner: Sequence[int], core: Sequence[int]
    ) -> tuple[Tile, float]:
        """Cut a tile from arrays that need not be in memory."""
        origin = [max(i - self.margin, 0) for i in corner]
        index = tuple(slice(o, i + n + self.margin) for o, i, n in zip(origin, corner, core, strict=True))
        blocks = [np.ascontiguousarray(array[index]) for array in arrays]
        return self._cut(blocks, [min(i, self.margin) for i in corner], core, origin)

    def _cut(
        self, blocks: Sequence[Array], corner: Sequence[int], core: Sequence[int], origin: Sequence[int]
    ) -> tuple[Tile, float]:
        """The tile at a corner of the blocks, and the value that is its zero."""
        box, zero = self._box(blocks[0], corner, core), float(blocks[0][tuple(corner)])
        shape = tuple(box[2].tolist())

        def cut(block: Array, ends: Array, offset: float, unit: float) -> Array:
            flat = np.empty(math.prod(shape), self.dtype)
            _kernels.cut(read_only(block.ravel()), box, ends, offset, unit, flat)
            return flat

        flats = [cut(block, self.ends, zero, self.noise.sigma) for block in blocks[:2]]
        known = cut(blocks[2], self.ends * [0, 1], 0.0, 1.0) if len(blocks) > 2 else None
        precision = self.noise.precision(box[1] + origin, shape).astype(self.dtype)
        if known is not None and self.noise.depth:  # a coarse value is as precise as its samples are many
            precision, known = np.maximum(known, 0.02) * (precision if len(precision) else 1), None
        depth, spectrum = self.noise.depth, self.noise.spectrum
        return Tile(flats[0], flats[-1], shape, self.level, depth, precision, spectrum, known), zero

    def _paste(
        self, flat: Array, zero: float, result: Array, corner: Sequence[int], core: Sequence[int]
    ) -> None:
        box = self._box(result, corner, core)
        _kernels.paste(flat, box, self.ends, self.margin, zero, self.noise.sigma, result.ravel())

    def _box(self, array: Array, corner: Sequence[int], core: Sequence[int]) -> Array:
        return np.array([array.shape, [i - self.margin for i in corner], [n + 2 * self.margin for n in core]])


@lru_cache(maxsize=256)
def divide(shape: tuple[int, ...], size: int | None) -> tuple[int, ...]:
    """The shape of equal tiles, as near to cubes as may be, that have at most ``size`` values."""
    counts, core = [1] * len(shape), list(shape)
    while size and math.prod(core) > size:
        axis = core.index(max(core))
        counts[axis] = max(counts[axis] + 1, counts[axis] * 9 // 8)
        core[axis] = -(-shape[axis] // counts[axis])
    return tuple(core)


def measure_ends(values: Any, sigma: float, length: int) -> Array:
    """For each end of each axis, the slope there in units of the noise, and how far to extend it."""
    ends = np.empty((values.ndim, 2, 2))
    for axis in range(values.ndim):
        lines = [slice(None, None, -(-n // 8)) for n in values.shape]
        for end, part in enumerate((slice(length), slice(None, -length - 1, -1))):
            lines[axis] = part
            strip = np.array(values[tuple(lines)].swapaxes(0, axis), float, order="C")
            slope, reach = _kernels.end_slope(strip.reshape(len(strip), -1), sigma)
            ends[axis, end, 0], ends[axis, end, 1] = -slope if end else slope, 4 * reach
    return ends


def _scatter(shape: Sequence[int], core: Sequence[int], k: int) -> tuple[int, ...]:
    """The corner of the k-th window. No two lie at the same height along any axis."""
    heights = (k, (1, 3, 0, 2)[k], (2, 0, 3, 1)[k], 3 - k)
    return tuple(
        (2 * h + 1) * (n - m) // (2 * _WINDOWS) for h, n, m in zip(heights, shape, core, strict=False)
    )


@lru_cache(maxsize=16)
def _probe(core: tuple[int, ...], margin: int, count: int, dtype: str) -> Probe:
    padding = [(0, 0)] + [(margin, margin)] * len(core)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, *core))
    return Probe(*(np.pad(array, padding).astype(dtype).ravel() for array in (signs, abs(signs))))


def _probed(tiles: Sequence[Tile], probe: Probe) -> tuple[Tile, Probe]:
    """The tiles end to end, twice over, the second time nudged; and the probe, made like their noise."""

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tile, name) for tile in tiles] * 2)

    first, n = tiles[0], len(probe.noise)
    tile = replace(first, values=joined("values"), precision=joined("precision"))
    tile.estimate = tile.values if first.estimate is first.values else joined("estimate")
    nudge, core = probe.noise, probe.core
    if tile.spectrum is not None:
        nudge = core * np.ravel([colour(white, tile.spectrum) for white in nudge.reshape(-1, *tile.shape)])
    if len(tile.precision):
        nudge = nudge / np.sqrt(tile.precision[:n])
    if first.known is not None:
        tile.known = joined("known")
        nudge, core = nudge * tile.known[:n], core * tile.known[:n]
    if tile.values.sum() < 0:  # so that negated data give exactly the negated answer
        nudge = -nudge
    tile.values[n:] += probe.STEP * nudge
    return tile, Probe(nudge, core)
