"""The loops of the constructive engine. They call one another, so they share a file and hence a cache stamp.

Matrices have one row for each parameter or wavelon, and samples run along the rows. The linear algebra is
here too: a greedy search turns a difference in the last bit into another network, and BLAS does not give
the same bits for every number of threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64
from numba.extending import register_jitable

from .._compile import kernel
from ..checks import Array
from ..mothers.compiled import apply_mother
from .table import MAX_FACTORS, SHAPE, SHIFT, TERM, WEIGHT

VALUES, COLUMNS, JACOBIAN, GRADIENT = np.arange(4)  # what `sweep` writes
SQUARED, LOGISTIC, LOG_VARIANCE = range(3)  # losses
# Numba compiles a callee anew for each plain constant that it is passed, but not for NumPy's.
_ZERO, _YES, _NO = np.int64(0), np.True_, np.False_
BLOCK = 512  # samples at a time, so that a factor's values stay in the first-level cache
_SPARE = MAX_FACTORS  # the first of the rows of scratch space that follow the factors'


@kernel
def _factor(
    table: Any, row: int, Z: Array, at: int, n: int, values: Array, slopes: Array, sloped: bool
) -> int:
    """Evaluate the factor that starts at ``row`` on ``n`` samples from ``at``; return the row after it."""
    layout, parameters, mothers = table
    address, shift, p, q = mothers[layout[row, 1]], parameters[row], 0.0, 0.0
    for t in range(uint64(n)):
        values[t] = shift
    row += 1
    while row < len(layout) and layout[row, 0] >= TERM:
        c, i, j = parameters[row], layout[row, 1], layout[row, 2]
        if layout[row, 0] == TERM:
            for t in range(uint64(n)):
                values[t] += c * Z[i, uint64(at) + t] * Z[j, uint64(at) + t]
        else:
            p, q = (c, q) if i == 0 else (p, c)
        row += 1
    apply_mother(address, values, slopes, p, q, n, sloped)  # type: ignore[call-arg]
    return row


@kernel
def _product(values: Array, count: int, without: int, n: int, out: Array) -> None:
    """The product of the first ``count`` rows of ``values``, leaving out the row ``without``."""
    for t in range(uint64(n)):
        out[t] = 1.0
    for factor in range(count):
        if factor != without:
            for t in range(uint64(n)):
                out[t] *= values[factor, t]


@kernel
def _put(c: float, values: Array, Z: Array, i: int, j: int, at: int, n: int, out: Array, add: bool) -> None:
    """Write c values z_i z_j to ``out``, or add it."""
    if add:
        for t in range(uint64(n)):
            out[t] += c * values[t] * Z[i, uint64(at) + t] * Z[j, uint64(at) + t]
    else:
        for t in range(uint64(n)):
            out[t] = c * values[t] * Z[i, uint64(at) + t] * Z[j, uint64(at) + t]


@kernel
def sweep(table: Any, Z: Array, first: int, n: int, mode: int, out: Array, offset: int) -> None:
    """Evaluate a network on ``n`` samples from ``first``, into the columns of ``out`` from ``offset``.

    VALUES adds the output to ``out[0]``, and GRADIENT adds the derivative in z_i to ``out[i]``. COLUMNS
    writes a row for each wavelon, without its weight, and JACOBIAN a row for each parameter.
    """
    layout, parameters, mothers = table
    values, slopes = np.empty((_SPARE + 3, BLOCK)), np.empty((_SPARE + 1, BLOCK))
    rest, above, below = values[_SPARE], values[_SPARE + 1], values[_SPARE + 2]
    for done in range(0, n, BLOCK):
        at, to, m, head, wavelon = first + done, offset + done, min(BLOCK, n - done), _ZERO, 0
        while head < len(layout):
            weight, a, b = parameters[head], layout[head, 1], layout[head, 2]
            end, count = head + 1, _ZERO
            while end < len(layout) and layout[end, 0] == SHIFT:
                end = _factor(table, end, Z, at, m, values[count], slopes[count], mode >= JACOBIAN)
                count += 1
            _product(values, count, count, m, rest)
            if mode == GRADIENT:
                _put(weight, rest, Z, b, _ZERO, at, m, out[a, to:], _YES)
                _put(weight, rest, Z, a, _ZERO, at, m, out[b, to:], _YES)
            else:
                place = head if mode == JACOBIAN else wavelon * mode
                _put(weight if mode == VALUES else 1.0, rest, Z, a, b, at, m, out[place, to:], mode == VALUES)
            factor, start = _ZERO - 1, head
            for row in range(head + 1, end if mode >= JACOBIAN else 0):
                role, i, j = layout[row, 0], layout[row, 1], layout[row, 2]
                if role == SHIFT:
                    factor, start, i = factor + 1, np.int64(row), _ZERO
                    _product(values, count, factor, m, above)
                    _put(weight, above, Z, a, b, at, m, rest, _NO)
                    for t in range(uint64(m)):
                        slopes[factor, t] *= rest[t]
                if mode == JACOBIAN and role == SHAPE:  # by a central difference, good to ten digits
                    nudged = parameters.copy()
                    nudged[row] += 1e-5
                    _factor((layout, nudged, mothers), start, Z, at, m, above, above, _NO)
                    nudged[row] -= 2e-5
                    _factor((layout, nudged, mothers), start, Z, at, m, below, below, _NO)
                    for t in range(m):
                        out[row, to + t] = rest[t] * (above[t] - below[t]) / 2e-5
                elif mode == JACOBIAN:
                    _put(1.0, slopes[factor], Z, i, j, at, m, out[row, to:], _NO)
                elif role == TERM:
                    _put(parameters[row], slopes[factor], Z, j, _ZERO, at, m, out[i, to:], _YES)
                    _put(parameters[row], slopes[factor], Z, i, _ZERO, at, m, out[j, to:], _YES)
            head, wavelon = end, wavelon + 1


@kernel(sums=True)
def add_products(A: Array, a0: int, B: Array, b0: int, n: int, lower: bool, out: Array) -> None:
    """Add A[:, a0:a0+n] @ B[:, b0:b0+n].T to ``out``; if ``lower``, only on and below the diagonal.

    Sixteen sums at a time stay in registers, which brings this near the speed of BLAS.
    """
    for i in range(0, len(A), 4):
        i1, i2, i3 = min(i + 1, len(A) - 1), min(i + 2, len(A) - 1), min(i + 3, len(A) - 1)
        for j in range(0, i + 1 if lower else len(B), 4):
            j1, j2, j3 = min(j + 1, len(B) - 1), min(j + 2, len(B) - 1), min(j + 3, len(B) - 1)
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = (
                0.0
            )
            for t in range(uint64(n)):
                u, v = uint64(a0) + t, uint64(b0) + t
                x0, x1, x2, x3 = A[i, u], A[i1, u], A[i2, u], A[i3, u]
                y0, y1, y2, y3 = B[j, v], B[j1, v], B[j2, v], B[j3, v]
                s00, s01, s02, s03 = s00 + x0 * y0, s01 + x0 * y1, s02 + x0 * y2, s03 + x0 * y3
                s10, s11, s12, s13 = s10 + x1 * y0, s11 + x1 * y1, s12 + x1 * y2, s13 + x1 * y3
                s20, s21, s22, s23 = s20 + x2 * y0, s21 + x2 * y1, s22 + x2 * y2, s23 + x2 * y3
                s30, s31, s32, s33 = s30 + x3 * y0, s31 + x3 * y1, s32 + x3 * y2, s33 + x3 * y3
            sums = (s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33)
            for k in range(min(4, len(A) - i)):
                for m in range(min(4, len(B) - j)):
                    out[i + k, j + m] += sums[4 * k + m]


@kernel(sums=True)
def _dot(a: Array, b: Array, n: int) -> float:
    total = 0.0
    for t in range(uint64(n)):
        total += a[t] * b[t]
    return total


@kernel
def cholesky(gram: Array) -> None:
    """Overwrite the lower triangle by its Cholesky factor. A row that depends on those before drops out."""
    for i in range(len(gram)):
        row = gram[i]
        for j in range(i):
            row[j] = (row[j] - _dot(row, gram[j], j)) / gram[j, j]
        pivot = row[i] - _dot(row, row, i)
        row[i] = np.sqrt(pivot) if pivot > 1e-14 * row[i] + 1e-200 else np.inf


@kernel
def solve(gram: Array, right: Array) -> None:
    """Overwrite ``right`` by the solution of a positive definite system. ``gram`` is destroyed."""
    cholesky(gram[: len(right)])
    for i in range(len(right)):
        right[i] = (right[i] - _dot(gram[i], right, i)) / gram[i, i]
    for i in range(len(right) - 1, -1, -1):
        x = right[i] = right[i] / gram[i, i]
        for j in range(uint64(i)):
            right[j] -= gram[i, j] * x


@kernel
def inverse_root(gram: Array) -> Array:
    """The upper triangular R with R @ R.T the inverse of ``gram``, which is destroyed."""
    cholesky(gram)
    root = np.zeros((len(gram), len(gram)))
    for k in range(len(gram)):
        row = root[k]
        for i in range(k, len(gram)):
            row[i] = ((i == k) - _dot(gram[i, k:], row[k:], i - k)) / gram[i, i]
    return root


@kernel
def add_loss(loss: int, f: Array, y: Array, weights: Array, roots: Array, residuals: Array) -> float:
    """The deviance of the outputs ``f``. Also fills in the least-squares problem that approximates it."""
    total = 0.0
    for t in range(len(f)):
        curvature, pull, cost = 1.0, y[t] - f[t], (y[t] - f[t]) ** 2
        if loss == LOGISTIC:
            small = np.exp(-abs(f[t]))
            curvature, pull = small / (1 + small) ** 2 + 1e-9, y[t] - (1 if f[t] > 0 else small) / (1 + small)
            cost = 2 * (np.log1p(small) + max(f[t], 0.0) - y[t] * f[t])
        elif loss == LOG_VARIANCE:  # y is a squared error, and f the logarithm of its mean
            ratio = y[t] * np.exp(-max(f[t], -200.0))
            curvature, pull, cost = 0.5, (ratio - 1) / 2, ratio + f[t]
        roots[t] = np.sqrt(weights[t] * curvature)
        residuals[t] = roots[t] * pull / curvature
        total += weights[t] * cost
    return total


@kernel
def normal_equations(problem: Any, parameters: Array, mode: int, J: Array) -> tuple[float, Array]:
    """The penalised loss, and a lower triangle that holds J J' + prior above a last row of J r.

    J is the weighted Jacobian, in all parameters for JACOBIAN and in the weights for COLUMNS. It is left in
    ``J`` above two more rows, r and the square roots of the samples' weights, if that has room for it all.
    """
    layout, mothers, Z, y, weights, offsets, loss, precisions, _ = problem
    size, cost, f = len(J) - 2, 0.0, np.empty(BLOCK)
    system = np.zeros((size + 1, size + 1))
    for at in range(0, len(y), BLOCK):
        n, to = min(BLOCK, len(y) - at), at if J.shape[1] >= len(y) else _ZERO
        sweep((layout, parameters, mothers), Z, at, n, mode, J, to)
        for t in range(n):
            f[t] = offsets[at + t]
        k = 0
        for row in range(len(layout)):
            if layout[row, 0] == WEIGHT:
                _put(parameters[row], J[k, to:], Z, _ZERO, _ZERO, at, n, f, _YES)
            k += mode == JACOBIAN or layout[row, 0] == WEIGHT
        cost += add_loss(loss, f[:n], y[at:], weights[at:], J[size + 1, to:], J[size, to:])
        for k in range(size):
            _scale(J[k, to:], J[size + 1, to:], n)
        add_products(J[: size + 1], to, J[: size + 1], to, n, _YES, system)
    k = 0
    for row in range(len(layout)):
        cost += precisions[row] * parameters[row] ** 2
        if mode == JACOBIAN or layout[row, 0] == WEIGHT:
            system[k, k] += precisions[row]
            system[size, k] -= precisions[row] * parameters[row]
            k += 1
    return cost, system


@kernel
def _scale(values: Array, roots: Array, n: int) -> None:
    for t in range(uint64(n)):
        values[t] *= roots[t]


@kernel
def overlaps(table: Any, terms: Array, Z: Array, J: Array, count: int) -> tuple[Array, Array]:
    """Products of new columns with the rows of ``J``, and the sums of their squares and fourth powers.

    The columns are those of ``count`` candidate wavelons, and then J[row] z_i z_j for each (row, i, j) of
    ``terms``. ``J`` is as `normal_equations` leaves it.
    """
    size = count + len(terms)
    new, cross, powers = np.empty((size, BLOCK)), np.zeros((size, len(J) - 1)), np.zeros((2, size))
    for at in range(0, Z.shape[1], BLOCK):
        n = min(BLOCK, Z.shape[1] - at)
        sweep(table, Z, at, n, COLUMNS, new, _ZERO)
        for k in range(count):
            _scale(new[k], J[-1, at:], n)
        for k in range(len(terms)):
            _put(1.0, J[terms[k, 0], at:], Z, terms[k, 1], terms[k, 2], at, n, new[count + k], _NO)
        add_products(new, _ZERO, J[:-1], at, n, _NO, cross)
        for k in range(size):
            powers[0, k] += _dot(new[k], new[k], n)
            _scale(new[k], new[k], n)
            powers[1, k] += _dot(new[k], new[k], n)
    return cross, powers


@kernel
def damped_step(system: Array, start: Array, damping: float, limits: Array) -> Array:
    """Where one step leads from ``start``. ``limits`` has rows of lower bounds, upper bounds and damping."""
    size = len(start)
    gram, step = system.copy(), system[size, :size].copy()
    for k in range(size):
        gram[k, k] *= 1 + damping * limits[2, k]
        if (start[k] <= limits[0, k] and step[k] <= 0) or (start[k] >= limits[1, k] and step[k] >= 0):
            gram[k, k] = np.inf  # held by its bound
    solve(gram, step)
    for k in range(size):
        step[k] = min(max(start[k] + step[k], limits[0, k]), limits[1, k])
    return step


@register_jitable
def minimise(
    measure: Callable[[Any, Array], float],
    linearise: Callable[[Any, Array], Array],
    problem: Any,
    start: Array,
    limits: Array,
    steps: int,
    tolerance: float,
) -> Array:
    """The Levenberg-Marquardt loop, which runs both in Python and in kernels: see `levenberg_marquardt`."""
    best, damping = start.copy(), 1e-3
    cost = measure(problem, best)
    for _ in range(steps):
        system, gain = linearise(problem, best), 0.0
        while gain == 0 and damping < 1e5:
            trial = damped_step(system, best, damping, limits)
            reached = measure(problem, trial)
            if reached < cost:
                best, cost, gain, damping = trial, reached, cost - reached, damping / 5
            else:
                damping = max(damping * 8, 1e-9)
        if gain <= tolerance:
            break
    return best


@register_jitable
def _measure(problem: Any, parameters: Array) -> float:
    """The penalised loss, after solving for the weights in place if the problem says so."""
    layout, projected, size = problem[0], problem[-1], 0
    for row in range(len(layout)):
        size += layout[row, 0] == WEIGHT
    cost, system = normal_equations(problem, parameters, COLUMNS, np.empty((size + 2, BLOCK)))
    if projected:
        step, k = system[size, :size].copy(), 0
        solve(system, step)
        for row in range(len(layout)):
            if layout[row, 0] == WEIGHT:
                parameters[row] += step[k]
                cost -= step[k] * system[size, k]
                k += 1
    return cost


@register_jitable
def _linearise(problem: Any, parameters: Array) -> Array:
    return normal_equations(problem, parameters, JACOBIAN, np.empty((len(parameters) + 2, BLOCK)))[1]


@kernel
def refine(problem: Any, start: Array, limits: Array, steps: int, tolerance: float) -> Array:
    """`minimise` for a network, without the interpreter, so that small fits gain from threads too."""
    return minimise(_measure, _linearise, problem, start, limits, steps, tolerance)
