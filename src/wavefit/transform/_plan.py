"""Running a transform's tables, on one thread or several."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from math import prod

import numba
import numpy as np

from .._threads import count_workers, map_jobs
from ..checks import Array, read_only
from ._kernels import run
from ._tables import LEVEL, PANEL, SWEEP, Tables
from .layout import Layout

#: Takes C-ordered floats and ``workers``. Returns the result, and False if an analysis met NaN or infinity.
Plan = Callable[[Array, int | None], tuple[Array, bool]]

_THREAD_SIZE = 2**19  # fewer values than this do not repay starting a thread


@lru_cache(maxsize=256)
def plan(layout: Layout, dtype: np.dtype, inverse: bool, adjoint: bool = False) -> Plan:
    """A transform, its inverse or the adjoint of either, for arrays of one layout and dtype."""
    shape, size = layout.shape, prod(layout.shape)
    if not layout.depth or not size:
        return lambda source, workers: (source.copy(), bool(np.isfinite(source).all()))
    kernel, merges = _compiled(dtype), inverse != adjoint
    levels, *tables = Tables(layout, inverse, adjoint).arrays(dtype)
    sweeps, panels, integers, weights = tables
    item_size, shared, private = levels[["item_size", "shared_size", "private_size"]][0].tolist()

    def serial(source: Array, target: Array) -> bool:
        work = np.empty(shared + private, dtype)
        return kernel(
            source.ravel(), target.ravel(), work, levels, sweeps, panels, integers, weights, merges, 0, 1
        )

    def level_by_level(source: Array, target: Array, threads: int) -> bool:
        work, finite = np.empty(shared + threads * private, dtype), True
        for level in levels[:, None]:
            parts = _count_parts(level[0], threads)
            jobs = [(source, target, work, level, *tables, merges, part, parts) for part in range(parts)]
            finite &= all(map_jobs(lambda job: kernel(*job), jobs, parts))
        return finite

    def apply(source: Array, workers: int | None) -> tuple[Array, bool]:
        target = np.empty(shape, dtype)
        threads = 1 if workers is None and size < 2 * _THREAD_SIZE else count_workers(workers)
        if threads == 1 or size < 2 * _THREAD_SIZE:
            return target, serial(source, target)
        sources, targets = source.reshape(-1, item_size), target.reshape(-1, item_size)
        if item_size >= 2 * _THREAD_SIZE and len(sources) % threads:
            finite = [level_by_level(*item, threads) for item in zip(sources, targets, strict=True)]
        else:
            threads = min(threads, len(sources), size // _THREAD_SIZE)
            cuts = [
                slice(*ends) for ends in pairwise(len(sources) * k // threads for k in range(threads + 1))
            ]
            finite = map_jobs(lambda cut: serial(sources[cut], targets[cut]), cuts, threads)
        return target, all(finite)

    return apply


def _count_parts(level: np.void, threads: int) -> int:
    """Among how many threads to share a level."""
    if level["one_line"] and level["deepest"]:  # its coarse block is checked as soon as it is written
        return 1
    # Every thread fills a ring of its own, which is wasted on a share of only a few slabs.
    rings = level["slabs"] // level["ring_length"] if level["ring_length"] else threads
    return max(int(min(threads, rings, level["slabs"] * level["slab_size"] // _THREAD_SIZE)), 1)


@cache
def _compiled(dtype: np.dtype) -> Callable[..., bool]:
    """The kernel for one dtype. Calling it directly saves finding the types of its arguments each time."""
    floats = np.empty(0, dtype)
    tables = *(np.empty(0, record) for record in (LEVEL, SWEEP, PANEL, np.int64)), floats
    return run.compile(tuple(map(numba.typeof, (read_only(floats), floats, floats, *tables, True, 0, 0))))
