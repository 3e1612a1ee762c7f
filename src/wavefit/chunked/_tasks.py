"""Running a function on every block of a Dask array, with progress."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.callbacks import Callback
from distributed import as_completed, futures_of

from .._threads import listener, tracked
from ..checks import Array
from ..grid.tiles import Box
from ._memory import reusing_memory


def locate(block_info: Any) -> Box:
    """Where the block of a `map_blocks` call lies in its array."""
    return tuple(slice(*ends) for ends in block_info[0]["array-location"])


def each_block(work: Callable[[Any, Box], Any], array: da.Array) -> da.Array:
    """An array of objects: ``work(block, box)`` for each block."""

    def task(block: Any, block_info: Any) -> Array:
        result = np.empty((1,) * ndim, object)
        with reusing_memory():
            result[(0,) * ndim] = work(block, locate(block_info))
        return result

    ndim = array.ndim
    return array.map_blocks(task, chunks=(1,) * ndim, dtype=object, meta=np.empty((0,) * ndim, object))


def settle(label: str, *arrays: da.Array) -> tuple[da.Array, ...]:
    """Compute the arrays together, leave them where the scheduler put them, and report progress."""

    def finished(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        done = len(state["finished"])
        if report:
            report(label, done, done + sum(len(state[stage]) for stage in ("ready", "waiting", "running")))

    report = listener.get()
    with Callback(posttask=finished) if report else nullcontext():  # callbacks are global, so not needlessly
        arrays = dask.persist(*arrays)
    if futures := futures_of(arrays):
        for future in tracked(as_completed(futures), len(futures), label):
            if future.status != "finished":
                future.result()
    return arrays


def collect(label: str, work: Callable[[Any, Box], Any], array: da.Array) -> list[Any]:
    """``work(block, box)`` for each block, now."""
    return settle(label, each_block(work, array))[0].compute().ravel().tolist()
