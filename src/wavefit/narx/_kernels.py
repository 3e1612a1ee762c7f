"""The two loops that run along time: the model's recursion, and the recursion of its sensitivities."""

from typing import Any

import numpy as np
from numba import uint64

from .._compile import kernel
from ..checks import Array
from ..mothers.compiled import apply_mother
from ..scattered.table import SHAPE, SHIFT, TERM, WEIGHT

#: An output this many standard deviations from the training mean has diverged.
RUNAWAY = 1e6
NO_REGRESSORS = np.empty((0, 0))


@kernel
def _slots(layout: Array, parameters: Array, n_mothers: int, first: int) -> tuple[Array, Array, Array]:
    """Number the factors from ``first``, so that those of one mother are neighbours and share a call.

    Returns each SHIFT row's number; each call's mother, first number and count; and its shape parameters.
    """
    slots, calls = np.zeros(len(layout), np.int64), np.zeros((len(layout), 3), np.int64)
    shapes, count = np.zeros((len(layout), 2)), 0
    for mother in range(n_mothers):
        mine, shared = False, False
        for row in range(len(layout)):
            if layout[row, 0] == SHIFT:
                mine = layout[row, 1] == mother
                if mine:
                    if not shared:
                        calls[count, 0], calls[count, 1], count = mother, first, count + 1
                    calls[count - 1, 2] += 1
                    slots[row], first, shared = first, first + 1, True
            elif layout[row, 0] == SHAPE and mine:
                shapes[count - 1, layout[row, 1]], shared = parameters[row], False
    return slots, calls[:count], shapes


@kernel
def _steps(layout: Array, parameters: Array, slots: Array, start: Array) -> tuple[Array, Array, Array]:
    """A table as three lists of steps on z, which holds the inputs and then the factors.

    Terms (k, i, j, row) add ``parameters[row] z_i z_j`` to z_k, whose shift goes to ``start``. Products
    (k, i) multiply z_k by z_i. Wavelons (i, j, row) add ``parameters[row] z_i z_j`` to an output.
    """
    terms, products = np.empty((len(layout), 4), np.uint32), np.empty((len(layout), 2), np.uint32)
    wavelons = np.empty((len(layout), 3), np.uint32)
    t, p, w, slot = 0, 0, 0, 0
    for row in range(len(layout)):
        role, i, j = layout[row, 0], layout[row, 1], layout[row, 2]
        if role == WEIGHT:
            wavelons[w, 0], wavelons[w, 1], wavelons[w, 2], w = i, j, row, w + 1
        elif role == TERM:
            terms[t, 0], terms[t, 1], terms[t, 2], terms[t, 3], t = slot, i, j, row, t + 1
        elif role == SHIFT:
            slot = slots[row]
            start[slot] = parameters[row]
            if wavelons[w - 1, 1]:
                products[p, 0], products[p, 1], p = slot, wavelons[w - 1, 1], p + 1
            wavelons[w - 1, 1] = slot
    return terms[:t], products[:p], wavelons[:w]


@kernel
def run(system: Any, state: Array, measured: Array, memory: Array, first: int, out: Array, Z: Array) -> int:
    """Add the networks' outputs to ``out`` from sample ``first``. Returns where that diverged, or else n.

    ``state`` has a row for each sample and a column for each channel, the outputs first, which are
    overwritten. After sample t, the remembered outputs keep the share ``memory[t]`` of their distance from
    ``measured``: 1 is a free run. If ``Z`` has columns, the outputs' past goes to its rows as it is read.

    The engine evaluates one factor on many samples. A recursion has one sample, so it takes many factors.
    """
    layout, parameters, mothers, ends, regressors, limits, rails = system
    m, d = out.shape[1], len(regressors)
    slots, calls, shapes = _slots(layout, parameters, len(mothers), d + 1)
    z, start = np.ones(d + 1 + len(layout)), np.ones(d + 1 + len(layout))
    terms, products, wavelons = _steps(layout, parameters, slots, start)
    size = calls[-1, 1] + calls[-1, 2] if len(calls) else 0
    wanted, read, count, depth = np.zeros(d + 1, np.bool_), np.empty(d, np.uint64), 0, 0
    for row in range(len(layout)):
        if layout[row, 0] == WEIGHT or layout[row, 0] == TERM:
            wanted[layout[row, 1]] = wanted[layout[row, 2]] = True
    for i in range(d):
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
        for k in range(d + 1, size):
            z[uint64(k)] = start[uint64(k)]
        slot, total = np.uint32(0), 0.0
        for k in range(len(terms)):
            if terms[k, 0] != slot:
                slot, total = terms[k, 0], start[terms[k, 0]]
            total += parameters[terms[k, 3]] * z[terms[k, 1]] * z[terms[k, 2]]
            z[slot] = total
        for k in range(len(calls)):
            address, factors, p, q = mothers[calls[k, 0]], z[calls[k, 1] :], shapes[k, 0], shapes[k, 1]
            apply_mother(address, factors, z, p, q, calls[k, 2], False)  # type: ignore[call-arg]
        for k in range(len(products)):
            z[products[k, 0]] *= z[products[k, 1]]
        for j in range(m):
            total = out[t, j]
            for k in range(ends[j], ends[j + 1]):
                w = uint64(k)
                total += parameters[wavelons[w, 2]] * z[wavelons[w, 0]] * z[wavelons[w, 1]]
            total = rails[j, 0] if total < rails[j, 0] else rails[j, 1] if total > rails[j, 1] else total
            state[t, j] = out[t, j] = total
            if not abs(total) < RUNAWAY:
                return t
            for k in range(t - depth + 1, t + 1 if memory[t] < 1 else 0):
                at = uint64(k)
                state[at, j] = measured[at, j] + memory[t] * (state[at, j] - measured[at, j])
    return len(state)


@kernel
def step(system: Any, state: Array, measured: Array, units: Array, inputs: Array, outputs: Array) -> bool:
    """Move a window of samples on by one, and `run` the last. Returns whether that stayed finite.

    ``inputs`` and ``outputs`` are in the user's units, whose centers and scales are the rows of ``units``.
    """
    m, last = len(outputs), len(state) - 1
    for t in range(last):
        for c in range(state.shape[1]):
            state[t, c], measured[t, c] = state[t + 1, c], measured[t + 1, c]
    for c in range(m, state.shape[1]):
        state[last, c] = (inputs[c - m] - units[0, c]) / units[1, c]
    out = np.zeros((len(state), m))
    end = run(system, state, state, np.ones(len(state)), last, out, np.empty((0, 0)))
    for c in range(state.shape[1]):
        measured[last, c] = state[last, c]
    for j in range(m):
        outputs[j] = out[last, j] * units[1, j] + units[0, j]
    return end > last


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
