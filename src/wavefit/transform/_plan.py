"""A transform of one shape, laid out once as tables that a single kernel call can run.

Leading axes that are not transformed make a batch of *items*, which are done one by one, in cache. A *sweep*
applies a step to lines along one axis. Each level has two *phases*, whose *units* are independent: one sweep
along the first axis, in tiles; then the sweeps along all other axes, slab by slab. The last of these writes
the details to their final place and the coarse block to where the next level reads it. The inverse is the
same list backwards. A *panel* is a piece of a step's block that yields at most two vectors of outputs.
"""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from math import prod
from typing import Any

import numba
import numpy as np

from .._threads import count_workers, map_jobs
from ..checks import Array, read_only
from ._kernels import COEFFICIENTS, PRIVATE, SAMPLES, SHARED, run
from ._simd import LANES
from .layout import Layout
from .steps import Block, Step, level_step

_TILE = 512  # the rows under a long filter fit in the fastest caches at this width
_THREAD_SIZE = 2**18  # fewer values than this do not repay starting a thread


def _record(names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


_PANEL = _record("first last start_a count_a start_b count_b")
_SWEEP = _record(
    "n n_coarse interior last_edge repeats "  # the step
    "lines stride tiled width "  # the lines of a unit
    "samples samples_start samples_step bands bands_start bands_step "  # buffer, offset, offset per unit
    "first_axis last_axis deepest corner_start "  # where coefficients go
    "units phase_length private_start private_size"  # the phase
)

Sweep = dict[str, int]
Place = tuple[int, int, int]


class _Tables:
    """Collects the sweeps of one item."""

    def __init__(self, layout: Layout, inverse: bool, adjoint: bool) -> None:
        self.layout, self.inverse, self.adjoint = layout, inverse, adjoint
        self.panels: list[tuple[int, ...]] = []
        self.integers: list[int] = []
        self.weights: list[Array] = []
        active = [axis for axis, levels in zip(layout.axes, layout.levels, strict=True) if levels]
        self.first, self.last = active[0], active[-1]
        sizes = [prod(corner[self.first :]) for corner in layout.corners]
        self.item_size = sizes[0]
        # Shared work space: two coarse blocks, used in turn, then the result of the first sweep.
        self.corner_starts = 0, sizes[1] if len(sizes) > 2 else 0
        self.first_result = self.corner_starts[1] + (sizes[2] if len(sizes) > 3 else 0)
        self.shared_size = self.first_result + (sizes[0] if len(active) > 1 else 0)
        self.private_size = min(len(active) - 2, 2) * prod(layout.shape[self.first + 1 :]) * (len(active) > 2)
        self.phases = [phase for level in range(1, len(sizes)) for phase in self._level(level)]

    def _level(self, level: int) -> Iterator[tuple[int, list[Sweep]]]:
        """The number of units and the sweeps of each phase."""
        shape = self.layout.corners[level - 1]
        active = self.layout.axes_at(level)
        units = shape[self.first] if self.first < self.last else 1
        slab = prod(shape[self.first :]) // units
        place = (SAMPLES, 0, slab) if level == 1 else (SHARED, self.corner_starts[level % 2], slab)
        if self.first in active and self.first < self.last:
            width = LANES * -(-slab // (LANES * -(-slab // _TILE)))
            sweep = self._sweep(level, self.first, (*place[:2], width), (SHARED, self.first_result, width))
            yield -(-slab // width), [sweep | {"tiled": 1, "width": width}]
            place = SHARED, self.first_result, slab
        sweeps = []
        for turn, axis in enumerate(axis for axis in active if self.first < axis < self.last):
            sweeps.append(self._sweep(level, axis, place, place := (PRIVATE, turn % 2 * slab, 0)))
        yield (
            units,
            [*sweeps, self._sweep(level, self.last, place, (COEFFICIENTS, 0, 0)) | self._homes(level)],
        )

    def _sweep(self, level: int, axis: int, samples: Place, bands: Place) -> Sweep:
        shape, step = self.layout.corners[level - 1], self._step(level, axis)
        interior = len(self.panels)
        for block in step.interior, *step.edges:
            self._add_panels(block)
        return {
            **{"n": step.n, "n_coarse": step.n_coarse, "repeats": step.repeats},
            **{"interior": interior, "last_edge": len(self.panels) - 1},
            **{"lines": prod(shape[self.first + 1 : axis]), "stride": prod(shape[axis + 1 :])},
            **dict(zip(("samples", "samples_start", "samples_step"), samples, strict=True)),
            **dict(zip(("bands", "bands_start", "bands_step"), bands, strict=True)),
        }

    def _step(self, level: int, axis: int) -> Step:
        layout = self.layout
        if axis in layout.axes_at(level):
            return level_step(
                layout.bank, layout.boundary, layout.shape[axis], level, self.inverse, self.adjoint
            )
        n = layout.corners[level][axis]  # this axis has stopped, but its lines must still be moved
        copy = Block(np.arange(n), np.arange(n), np.eye(n))
        return Step(n, n, Block(np.arange(2), np.arange(2), np.eye(2)), 0, (copy,))

    def _add_panels(self, block: Block) -> None:
        """Each half of a block's rows is a run of adjacent outputs."""
        half = (len(block.rows) + 1) // 2
        for start in range(0, half, LANES):
            a = np.arange(start, min(start + LANES, half))
            b = (a + half)[a + half < len(block.rows)]
            weights = np.zeros((len(block.columns), 2 * LANES))
            weights[:, : len(a)], weights[:, LANES : LANES + len(b)] = block.weights[a].T, block.weights[b].T
            span = len(self.integers), len(self.integers) + len(weights)
            self.panels.append((*span, block.rows[a[0]], len(a), block.rows[b[0]] if b.size else 0, len(b)))
            self.integers.extend(block.columns)
            self.weights.append(weights)

    def _homes(self, level: int) -> Sweep:
        """What turns the number of a line into its place: length, coarse length and stride of each axis."""
        layout, first_axis = self.layout, len(self.integers)
        for axis in reversed(range(self.first, self.last)):
            before, after = layout.corners[level - 1][axis], layout.corners[level][axis]
            self.integers += [before, after, prod(layout.shape[axis + 1 :])]
            self.weights.append(np.zeros((3, 2 * LANES)))  # the two tables share their indices
        return {
            **{"first_axis": first_axis, "last_axis": len(self.integers)},
            **{"deepest": level == layout.depth, "corner_start": self.corner_starts[(level + 1) % 2]},
        }

    def arrays(self, dtype: np.dtype) -> tuple[Array, ...]:
        order = 1 if self.inverse == self.adjoint else -1
        work = {"private_start": self.shared_size, "private_size": self.private_size}
        sweeps = [
            sweep | work | {"units": units, "phase_length": len(phase)}
            for units, phase in self.phases[::order]
            for sweep in phase[::order]
        ]
        return (
            np.array([tuple(sweep.get(name, 0) for name in _SWEEP.names or ()) for sweep in sweeps], _SWEEP),
            np.array(self.panels, _PANEL),
            np.array(self.integers, np.int64),
            np.concatenate(self.weights, dtype=dtype),
        )


class Plan:
    """A transform, its inverse or one of their adjoints, for C-ordered arrays of one layout and dtype."""

    def __init__(self, layout: Layout, dtype: np.dtype, inverse: bool, adjoint: bool) -> None:
        tables = _Tables(layout, inverse, adjoint)
        self.shape, self.dtype = layout.shape, dtype
        self.item_size, self.shared_size = tables.item_size, tables.shared_size
        self.private_size = tables.private_size
        self.arguments = (*tables.arrays(dtype), tables.item_size, inverse != adjoint)
        self.sweeps = self.arguments[0]
        self.kernel = _compiled(dtype)

    def __call__(self, source: Array, workers: int | None = None) -> tuple[Array, bool]:
        """The result, and whether the coarse block is finite, which it is only if all samples were."""
        target = np.empty(self.shape, self.dtype)
        if workers is None and source.size < 2 * _THREAD_SIZE:
            return target, self._serial(source.ravel(), target.ravel())
        threads = min(count_workers(workers), max(source.size // _THREAD_SIZE, 1))
        sources, targets = source.reshape(-1, self.item_size), target.reshape(-1, self.item_size)
        if self.item_size >= 2 * _THREAD_SIZE and len(sources) % threads:
            finite = [self._shared(*item, threads) for item in zip(sources, targets, strict=True)]
            return target, all(finite)
        threads = min(threads, len(sources))
        cuts = [slice(*ends) for ends in pairwise(len(sources) * k // threads for k in range(threads + 1))]
        finite = map_jobs(lambda cut: self._serial(sources[cut].ravel(), targets[cut].ravel()), cuts, threads)
        return target, all(finite)

    def _serial(self, source: Array, target: Array) -> bool:
        work = np.empty(self.shared_size + self.private_size, self.dtype)
        return self.kernel(source, target, work, *self.arguments, 0, len(self.sweeps), 0, 1)

    def _shared(self, source: Array, target: Array, threads: int) -> bool:
        """One large item: threads share each phase, and wait for each other before the next."""
        work = np.empty(self.shared_size + threads * self.private_size, self.dtype)
        finite, first = True, 0
        while first < len(self.sweeps):
            sweep = self.sweeps[first]
            last = first + sweep["phase_length"]
            size = sweep["n"] * sweep["lines"] * sweep["stride"] * (1 if sweep["tiled"] else sweep["units"])
            parts = int(np.clip(size // _THREAD_SIZE, 1, threads))
            if sweep["units"] == 1 and (last > first + 1 or sweep["deepest"]):
                parts = 1  # a second sweep, or the check of the coarse block, needs the whole unit done
            jobs = [(source, target, work, *self.arguments, first, last, k, parts) for k in range(parts)]
            finite &= all(map_jobs(lambda job: self.kernel(*job), jobs, parts))
            first = last
        return finite


@lru_cache(maxsize=256)
def plan(layout: Layout, dtype: np.dtype, inverse: bool, adjoint: bool = False) -> Callable[..., Any]:
    """The `Plan` for these settings, or a plain copy if there is nothing to do."""
    if layout.depth and prod(layout.shape):
        return Plan(layout, dtype, inverse, adjoint)
    return lambda source, workers=None: (source.copy(), bool(np.isfinite(source).all()))


@cache
def _compiled(dtype: np.dtype) -> Callable[..., bool]:
    """The kernel for one dtype. Calling it directly saves finding the types of its arguments each time."""
    floats = np.empty(0, dtype)
    tables = np.empty(0, _SWEEP), np.empty(0, _PANEL), np.empty(0, np.int64), floats
    return run.compile(
        tuple(map(numba.typeof, (read_only(floats), floats, floats, *tables, 0, True, 0, 0, 0, 0)))
    )
