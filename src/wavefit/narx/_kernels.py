"""The two loops that run along time: the model's recursion, and the recursion of its sensitivities."""

import inspect
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from .._compile import kernel
from ..checks import Array
from ..scattered import _kernels as engine
from ..scattered._kernels import value_at
from ..scattered.table import TERM, WEIGHT

#: An output this many standard deviations from the training mean has diverged.
RUNAWAY = 1e6
NO_REGRESSORS = np.empty((0, 0))


def _compile(stamp: int) -> Callable[..., int]:
    @kernel
    def run(
        system: Any, state: Array, measured: Array, memory: Array, first: int, out: Array, Z: Array
    ) -> int:
        """Add the networks' outputs to ``out`` from sample ``first``. Returns where that diverged, or n.

        ``state`` has a row for each sample and a column for each channel, the outputs first, which are
        overwritten. After sample t, the remembered outputs keep the share ``memory[t]`` of their distance
        from ``measured``: 1 is a free run. If ``Z`` has columns, the regressors that were read go to it.
        """
        _ = stamp
        layout, parameters, mothers, ends, regressors, limits = system
        m, z, scratch, depth = out.shape[1], np.ones(len(regressors) + 1), np.empty(1), 0
        wanted = np.zeros(len(z), np.bool_)
        for row in range(len(layout)):
            if layout[row, 0] == WEIGHT or layout[row, 0] == TERM:
                wanted[layout[row, 1]] = wanted[layout[row, 2]] = True
        read, count = np.empty(len(regressors), np.uint64), 0
        for i in range(len(regressors)):
            for j in range(m):
                wanted[i + 1] |= limits[i, 2 + j] != 0 or (Z.shape[1] > 0 and regressors[i, 0] == j)
            if wanted[i + 1]:
                read[count], count = i, count + 1
                depth = max(depth, regressors[i, 1] * (regressors[i, 0] < m))
        for t in range(first, len(state)):
            for k in range(count):
                r = read[k]
                value = state[uint64(t - regressors[r, 1]), uint64(regressors[r, 0])]
                if not limits[r, 0] <= value <= limits[r, 1]:
                    edge = limits[r, 0] if value < limits[r, 0] else limits[r, 1]
                    for j in range(m):
                        out[t, j] += limits[r, 2 + j] * (value - edge)
                    value = edge
                z[r + uint64(1)] = value
                if Z.shape[1]:
                    Z[r + uint64(1), t] = value
            for j in range(m):
                a, b = ends[j], ends[j + 1]
                out[t, j] += value_at((layout[a:b], parameters[a:b], mothers), z, scratch)
                state[t, j] = out[t, j]
                if not abs(out[t, j]) < RUNAWAY:
                    return t
                for k in range(t - depth + 1, t + 1 if memory[t] < 1 else 0):
                    at = uint64(k)
                    state[at, j] = measured[at, j] + memory[t] * (state[at, j] - measured[at, j])
        return len(state)

    return run


# Numba's cache would not notice an edit to `value_at`, which is in another file.
run = _compile(zlib.crc32(inspect.getsource(engine).encode()))


@kernel
def reading(layout: Array, inputs: Array) -> Array:
    """A mask of the rows of every wavelon that reads one of the marked ``inputs``."""
    mask, end, found = np.zeros(len(layout), np.bool_), len(layout), False
    for row in range(len(layout) - 1, -1, -1):
        if layout[row, 0] == WEIGHT or layout[row, 0] == TERM:
            found = found or inputs[layout[row, 1]] or inputs[layout[row, 2]]
        if layout[row, 0] == WEIGHT:
            mask[row:end], end, found = found, row, False
    return mask


@kernel
def propagate(rows: Array, slopes: Array, lags: Array, memory: Array, roots: Array) -> None:
    """Turn each row's direct effect on the output into its whole effect, times ``roots``, in place.

    ``slopes[k, t]`` is the output's derivative in its own value ``lags[k]`` samples before; lags rise.
    """
    size = lags[-1] + 1 if len(lags) else 1
    for top in range(0, len(rows), 64):  # as many rows as stay in the first-level cache
        width = uint64(min(64, len(rows) - top))
        ring, now = np.zeros((size, 64)), 0
        for t in range(rows.shape[1]):
            for p in range(width):
                ring[now, p] = rows[uint64(top) + p, t]
            kept, back = 1.0, 0
            for k in range(len(lags)):
                while back < lags[k]:
                    back += 1
                    kept *= memory[t - back] if back <= t else 0.0
                c, before = slopes[k, t] * kept, now - back + size * (back > now)
                for p in range(width):
                    ring[now, p] += c * ring[before, p]
            for p in range(width):
                rows[uint64(top) + p, t] = roots[t] * ring[now, p]
            now = now + 1 if now + 1 < size else 0
