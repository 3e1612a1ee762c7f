"""Running a transform's tables, on one thread or several."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from math import prod

import numba
import numpy as np

from .._threads import count_workers, map_jobs
from ..checks import Array, read_only
from ._kernels import run, transpose
from ._tables import LEVEL, PANEL, SWEEP, Tables
from .layout import Layout

#: Takes C-ordered floats and ``workers``. Returns the result, and False if an analysis met NaN or infinity.
Plan = Callable[[Array, int | None], tuple[Array, bool]]

_THREAD_COST = 2**24  # bytes times taps: about twice as long as a thread takes to wake
_THIN = 64  # the two ends of a line cost as much as moving this many values
_NARROW = 8  # rows of fewer numbers leave most of a vector idle

# glibc gives memory back to the system, to be faulted in again at the next call, until it has once freed a
# larger block. That triples the time of a middle-sized transform. This block is never touched.
np.empty(2**25 - 2**16, np.uint8)


@lru_cache(maxsize=256)
def plan(layout: Layout, dtype: np.dtype, inverse: bool, adjoint: bool = False) -> Plan:
    """A transform, its inverse or the adjoint of either, for arrays of one layout and dtype."""
    if not layout.depth or not prod(layout.shape):
        return lambda source, workers: (source.copy(), bool(np.isfinite(source).all()))
    cut = _find_thin_end(layout)
    return (
        _direct(layout, dtype, inverse, adjoint)
        if cut is None
        else _turned(layout, cut, dtype, inverse, adjoint)
    )


def _find_thin_end(layout: Layout) -> int | None:
    """The first of the last axes, if they are so short that the kernel would spend its time between lines."""
    shape, moving = layout.shape, layout.axes_at(1)
    cut = len(shape)
    while cut > moving[0] and shape[cut - 1] < _THIN:
        cut -= 1
    if cut == moving[0] or cut - 1 not in moving or prod(shape[cut:]) == 1:
        return None
    row = prod(shape[moving[-1] + 1 :])  # the numbers in one value of the last sweep
    return cut if shape[cut - 1] >= 4 * max(shape[cut:]) and row < _NARROW else None


def _turned(layout: Layout, cut: int, dtype: np.dtype, inverse: bool, adjoint: bool) -> Plan:
    """Move the axes from ``cut`` on to the front of each item, transform, and move them back."""
    shape, first = layout.shape, layout.axes_at(1)[0]
    order = [*range(first), *range(cut, len(shape)), *range(first, cut)]
    axes, levels = zip(*sorted(zip(map(order.index, layout.axes), layout.levels, strict=True)), strict=True)
    turned = Layout(tuple(shape[axis] for axis in order), layout.bank, layout.boundary, axes, levels)
    inner, long, short = _direct(turned, dtype, inverse, adjoint), prod(shape[first:cut]), prod(shape[cut:])

    def apply(source: Array, workers: int | None) -> tuple[Array, bool]:
        target = np.empty(shape, dtype)
        transpose(read_only(source.ravel()), target.ravel(), long, short, False)
        result, finite = inner(target, workers)
        transpose(read_only(result.ravel()), target.ravel(), long, short, True)
        return target, finite

    return apply


def _direct(layout: Layout, dtype: np.dtype, inverse: bool, adjoint: bool) -> Plan:
    shape, kernel, merges = layout.shape, _compiled(dtype), inverse != adjoint
    levels, *tables = Tables(layout, inverse, adjoint).arrays(dtype)
    sweeps, panels, integers, weights = tables
    item_size, shared, private = levels[["item_size", "shared_size", "private_size"]][0].tolist()
    n_items = prod(shape) // item_size
    cost = dtype.itemsize * (len(layout.bank.low) + 4) * len(layout.axes_at(1))  # of a value at one level
    item_threads = [_count_threads(level, cost) for level in levels]
    batch_threads = min(n_items, prod(shape) * cost // _THREAD_COST)

    def serial(source: Array, workers: int | None) -> tuple[Array, bool]:
        if workers is not None and not (type(workers) is int and workers > 0):
            count_workers(workers)  # which refuses a wrong one, but would be a quarter of a small transform
        target, work = np.empty(shape, dtype), np.empty(shared + private, dtype)
        return target, kernel(
            source.ravel(), target.ravel(), work, levels, sweeps, panels, integers, weights, merges, 0, 1
        )

    def share_batch(sources: Array, targets: Array, part: int, parts: int) -> bool:
        cut = slice(n_items * part // parts, n_items * (part + 1) // parts)
        work = np.empty(shared + private, dtype)
        return kernel(sources[cut].ravel(), targets[cut].ravel(), work, levels, *tables, merges, 0, 1)

    def share_levels(source: Array, target: Array, threads: int) -> bool:
        work, finite = np.empty(shared + threads * private, dtype), True
        for level, most in zip(levels[:, None], item_threads, strict=True):
            job = partial(kernel, source, target, work, level, *tables, merges)
            finite &= _side_by_side(job, min(threads, most))
        return finite

    def threaded(source: Array, workers: int | None) -> tuple[Array, bool]:
        if (threads := count_workers(workers)) == 1:
            return serial(source, None)
        target = np.empty(shape, dtype)
        sources, targets = source.reshape(n_items, -1), target.reshape(n_items, -1)
        if n_items % threads and n_items < 4 * threads and max(item_threads) > 1:
            threads = min(threads, max(item_threads))
            finite = [share_levels(*item, threads) for item in zip(sources, targets, strict=True)]
            return target, all(finite)
        return target, _side_by_side(partial(share_batch, sources, targets), min(threads, batch_threads))

    return threaded if max(batch_threads, *item_threads) > 1 else serial


def _count_threads(level: np.void, cost: int) -> int:
    """Among how many threads a level is worth sharing."""
    if level["one_line"] and level["deepest"]:  # its coarse block is checked as soon as it is written
        return 1
    most = level["slabs"] * level["slab_size"] * cost // _THREAD_COST
    if level["ring_length"]:  # every thread fills a ring of its own, which is wasted on only a few slabs
        most = min(most, level["slabs"] // level["ring_length"])
    return max(int(most), 1)


@cache
def _compiled(dtype: np.dtype) -> Callable[..., bool]:
    """The kernel for one dtype. Calling it directly saves finding the types of its arguments each time."""
    floats = np.empty(0, dtype)
    tables = *(np.empty(0, record) for record in (LEVEL, SWEEP, PANEL, np.int64)), floats
    return run.compile(tuple(map(numba.typeof, (read_only(floats), floats, floats, *tables, True, 0, 0))))


def _side_by_side(job: Callable[[int, int], bool], parts: int) -> bool:
    """Whether ``job(part, parts)`` holds for all parts, each on a thread."""
    return job(0, 1) if parts == 1 else all(map_jobs(lambda part: job(part, parts), range(parts), parts))
