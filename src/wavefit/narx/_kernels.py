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

#: An output this many standard deviations from the training mean has diverged.
RUNAWAY = 1e6
NO_REGRESSORS = np.empty((0, 0))


def _compile(stamp: int) -> Callable[..., int]:
    @kernel
    def run(
        system: Any, state: Array, measured: Array, memory: Array, first: int, out: Array, Z: Array
    ) -> int:
        """Predict samples ``first`` onwards into ``out``. Returns where that diverged, or else the length.

        ``state`` has a row for each sample and a column for each channel, the outputs first, which are
        overwritten. After sample t, the remembered outputs keep the share ``memory[t]`` of their distance
        from ``measured``: 1 is a free run. The regressors go to the columns of ``Z``, if it has any.
        """
        _ = stamp
        layout, parameters, mothers, ends, regressors, limits = system
        z, scratch, depth = np.ones(len(regressors) + 1), np.empty(1), 0
        for i in range(len(regressors)):
            depth = max(depth, regressors[i, 1] * (regressors[i, 0] < out.shape[1]))
        for t in range(first, len(state)):
            for j in range(out.shape[1]):
                out[t, j] = 0.0
            for i in range(len(regressors)):
                value = state[uint64(t - regressors[i, 1]), uint64(regressors[i, 0])]
                z[i + 1] = value
                if not limits[i, 0] <= value <= limits[i, 1]:
                    z[i + 1] = limits[i, 0] if value < limits[i, 0] else limits[i, 1]
                    for j in range(out.shape[1]):
                        out[t, j] += limits[i, 2 + j] * (value - z[i + 1])
            for i in range(len(z) if Z.shape[1] else 0):
                Z[i, t] = z[i]
            for j in range(out.shape[1]):
                a, b = ends[j], ends[j + 1]
                out[t, j] += value_at((layout[a:b], parameters[a:b], mothers), z, scratch)
                state[t, j] = out[t, j]
                if not abs(out[t, j]) < RUNAWAY:
                    return t
                for k in range(t - depth + 1, t + 1 if memory[t] < 1 else 0):
                    state[k, j] = measured[k, j] + memory[t] * (state[k, j] - measured[k, j])
        return len(state)

    return run


# Numba's cache would not notice an edit to `value_at`, which is in another file.
run = _compile(zlib.crc32(inspect.getsource(engine).encode()))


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
