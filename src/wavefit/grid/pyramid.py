"""Running a network over an array of any size: learned on a sample, then applied tile by tile."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .._threads import map_jobs
from ..checks import Array, as_count, read_only
from . import _kernels
from .networks import Network
from .noise import Noise
from .resampling import enlarge, reduce
from .spectra import colour
from .tiles import Backend, Box, Probe, Tile

SHORTEST = 5  # an axis with fewer values is not filtered
_SINGLE = 2e4  # tiles are float32 while the data span fewer noise levels than this


@dataclass(frozen=True)
class Denoiser:
    """A network, and how to lay it over the data.

    Attributes
    ----------
    network : Network
    level : int
        The levels that the network shrinks, if the longest axis has room for them.
    tile : int, optional
        About how many values a tile has. The default is one tile for the whole array.
    margin : float
        How far a tile reaches beyond its own values, in units of 2^level. Beyond the array the data are
        mirrored, keeping their slope.
    sample : int
        Up to how many values the network learns from.
    pyramid : bool
        Whether to treat the levels beyond ``level`` too, by denoising the much smaller coarse band first.
    """

    network: Network
    level: int = 8
    tile: int | None = None
    margin: float = 2.0
    sample: int = 2**14
    pyramid: bool = False

    def __post_init__(self) -> None:
        as_count(self.level, "level", 2 if self.pyramid else 1)

    def run(
        self, values: Any, known: Any, noise: Noise, span: float, backend: Backend, workers: int | None
    ) -> Any:
        """Denoise ``values``, which lie within ``span`` of each other and have guesses where not ``known``."""
        stage = _Stage.lay_out(self, values, noise, span, workers)
        guess = self._clean_coarse_band(values, known, noise, span, backend, workers)
        arrays = (
            [values, guess, known] if known is not None else [values] if guess is values else [values, guess]
        )
        if self.network.learns:
            stage, estimate = stage.learn(arrays, self.sample)
            if estimate is not None:
                return estimate
        return backend.map(stage.apply, arrays, stage.margin, stage.core)

    def _clean_coarse_band(
        self, values: Any, known: Any, noise: Noise, span: float, backend: Backend, workers: int | None
    ) -> Any:
        # One level overlaps, so that the transition from fine to coarse is covered on both sides.
        level = self.level - 1
        shape = [-(-n // 2**level) for n in values.shape]
        if not self.pyramid or min(shape) < SHORTEST or math.prod(shape) < 32 * values.ndim**2:
            return values
        gain = 2 ** (level * values.ndim / 2)
        coarse = backend.keep(reduce(values, "cdf97", level, backend, workers))
        share = (
            None if known is None else backend.keep(reduce(known, "rbio2.2", level, backend, workers) / gain)
        )
        clean = self.run(coarse, share, noise.coarser(level), span * gain, backend, workers)
        guess = enlarge(backend.keep(clean - coarse), values.shape, "cdf97", level, backend, workers)
        guess += values
        return guess


@dataclass(frozen=True)
class _Stage:
    """A network on one grid of tiles. The grid depends on the array's shape alone, and so does the result."""

    network: Network
    noise: Noise
    level: int
    core: tuple[int, ...]
    margin: int
    ends: Array
    dtype: type
    workers: int | None

    @classmethod
    def lay_out(
        cls, recipe: Denoiser, values: Any, noise: Noise, span: float, workers: int | None
    ) -> "_Stage":
        level = max(1, min(recipe.level, max(values.shape).bit_length() - 3))
        margin = int(recipe.margin * 2**level)
        ends = _measure_ends(values, noise.sigma, max(64, 2 * margin))
        dtype = np.float32 if span < _SINGLE * noise.sigma else np.float64
        return cls(
            recipe.network, noise, level, _divide(values.shape, recipe.tile), margin, ends, dtype, workers
        )

    def learn(self, arrays: Sequence[Any], sample: int) -> tuple["_Stage", Array | None]:
        """The stage with its network learned, and the estimate too if the sample was the whole array."""
        shape = arrays[0].shape
        whole = math.prod(shape) <= sample or self.core == shape and math.prod(shape) <= 2 * sample
        core = shape if whole else _divide(shape, sample // 4)
        corners = [(0,) * len(shape)] if whole else [_scatter(shape, core, k) for k in range(4)]
        cuts = [self._cut_window(arrays, corner, core) for corner in corners]
        tile, probe = _probed([tile for tile, _ in cuts], _probe(core, self.margin, len(cuts), self.dtype))
        network, estimate = self.network.learn(tile, probe)
        result = None
        if whole:
            result = np.empty(shape, arrays[0].dtype)
            self._paste(estimate[: len(probe.core)], result, corners[0], core, cuts[0][1])
        return replace(self, network=network), result

    def apply(self, blocks: Sequence[Array], box: Box, origin: Sequence[int]) -> Array:
        """The estimate for a box of the blocks."""
        blocks = [np.ascontiguousarray(block) for block in blocks]
        result = np.empty([part.stop - part.start for part in box], blocks[0].dtype)

        def work(corner: tuple[int, ...]) -> None:
            inside = [part.start + i for part, i in zip(box, corner, strict=True)]
            tile, offset = self._cut(blocks, inside, self.core, origin)
            self._paste(self.network(tile), result, corner, self.core, offset)

        corners = itertools.product(*(range(0, n, k) for n, k in zip(result.shape, self.core, strict=True)))
        map_jobs(work, corners, self.workers, "Denoising")
        return result

    def _cut_window(
        self, arrays: Sequence[Any], corner: Sequence[int], core: Sequence[int]
    ) -> tuple[Tile, float]:
        """Cut a tile from arrays that need not be in memory."""
        origin = [max(i - self.margin, 0) for i in corner]
        index = tuple(slice(o, i + n + self.margin) for o, i, n in zip(origin, corner, core, strict=True))
        blocks = [np.ascontiguousarray(array[index]) for array in arrays]
        return self._cut(blocks, [i - o for i, o in zip(corner, origin, strict=True)], core, origin)

    def _cut(
        self, blocks: Sequence[Array], corner: Sequence[int], core: Sequence[int], origin: Sequence[int]
    ) -> tuple[Tile, float]:
        """The tile at a corner of the blocks (values, then perhaps a guess and what is known), and its zero."""
        box = self._box(blocks[0], corner, core)
        shape, offset = tuple(box[2].tolist()), float(blocks[0][tuple(corner)])
        units = [(self.ends, offset, self.noise.sigma)] * 2 + [(self.ends * [0, 1], 0.0, 1.0)] * (
            len(blocks) > 2
        )
        flats = np.empty((len(blocks), math.prod(shape)), self.dtype)
        for block, unit, flat in zip(blocks, units, flats, strict=False):
            _kernels.cut(read_only(block.ravel()), box, *unit, flat)
        values, *rest = flats
        precision = self.noise.precision(box[1] + origin, shape).astype(self.dtype)
        known = rest[1] if len(rest) > 1 else None
        if known is not None and self.noise.depth:  # a coarse value is as precise as its samples are many
            precision, known = np.maximum(known, 0.02) * (precision if len(precision) else 1), None
        estimate = rest[0] if rest else values
        return Tile(
            values, estimate, shape, self.level, self.noise.depth, precision, self.noise.spectrum, known
        ), offset

    def _paste(
        self, flat: Array, result: Array, corner: Sequence[int], core: Sequence[int], offset: float
    ) -> None:
        _kernels.paste(
            flat, self._box(result, corner, core), self.margin, offset, self.noise.sigma, result.ravel()
        )

    def _box(self, array: Array, corner: Sequence[int], core: Sequence[int]) -> Array:
        return np.array([array.shape, [i - self.margin for i in corner], [n + 2 * self.margin for n in core]])


@lru_cache(maxsize=256)
def _divide(shape: tuple[int, ...], size: int | None) -> tuple[int, ...]:
    """The shape of equal tiles, as near to cubes as may be, that have at most ``size`` values."""
    counts, core = [1] * len(shape), list(shape)
    while size and math.prod(core) > size:
        axis = core.index(max(core))
        counts[axis] = max(counts[axis] + 1, counts[axis] * 9 // 8)
        core[axis] = -(-shape[axis] // counts[axis])
    return tuple(core)


def _scatter(shape: Sequence[int], core: Sequence[int], k: int) -> tuple[int, ...]:
    """The corner of the k-th of four windows, no two of which lie at the same height along any axis."""
    heights = (k, (1, 3, 0, 2)[k], (2, 0, 3, 1)[k], 3 - k)
    return tuple((2 * h + 1) * (n - m) // 8 for h, n, m in zip(heights, shape, core, strict=False))


def _measure_ends(values: Any, sigma: float, length: int) -> Array:
    """For each end of each axis, the slope of the data there and how far it holds, in units of the noise."""
    ends = np.empty((values.ndim, 2, 2))
    for axis in range(values.ndim):
        lines = [slice(None, None, -(-n // 16)) for n in values.shape]
        for end, part in enumerate((slice(length), slice(None, -length - 1, -1))):
            lines[axis] = part
            strip = np.asarray(values[tuple(lines)], float).swapaxes(0, axis)
            strip = strip.reshape(len(strip), -1)
            slope, reach = _kernels.end_slope(
                (strip / strip.shape[1]).sum(axis=1), sigma / strip.shape[1] ** 0.5
            )
            ends[axis, end] = (-slope if end else slope) / strip.shape[1] ** 0.5, 4 * reach
    return ends


@lru_cache(maxsize=16)
def _probe(core: tuple[int, ...], margin: int, count: int, dtype: type) -> Probe:
    padding = [(0, 0)] + [(margin, margin)] * len(core)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, *core))
    return Probe(*(np.pad(array, padding).astype(dtype).ravel() for array in (signs, abs(signs))))


def _probed(tiles: Sequence[Tile], probe: Probe) -> tuple[Tile, Probe]:
    """The tiles end to end, twice over, the second time nudged; and the probe, made like their noise."""
    first = tiles[0]
    names = ["values", "precision"] + ["estimate"] * (first.estimate is not first.values)
    names += ["known"] * (first.known is not None)
    joined = {name: np.concatenate([getattr(tile, name) for tile in tiles] * 2) for name in names}
    tile = replace(first, **{"estimate": joined["values"], **joined})
    nudge, n = probe.noise, len(probe.noise)
    if tile.spectrum is not None:
        nudge = (
            np.ravel([colour(white, tile.spectrum) for white in nudge.reshape(-1, *tile.shape)]) * probe.core
        )
    if len(tile.precision):
        nudge = nudge / np.sqrt(tile.precision[:n])
    known = 1 if tile.known is None else tile.known[:n]
    tile.values[n:] += probe.STEP * known * nudge
    return tile, Probe(nudge * known, probe.core * known)
