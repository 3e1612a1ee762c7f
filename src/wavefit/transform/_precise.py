"""Linear algebra on arrays of `Decimal`, for the few set-up steps that are too ill-conditioned for float64.

Decimal arithmetic is done in software, so its results are also the same on every processor.
"""

import decimal
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array


def precision(n_taps: int) -> AbstractContextManager[decimal.Context]:
    """Work with enough digits for a filter of this length, whatever context the caller has set."""
    traps = [decimal.InvalidOperation, decimal.DivisionByZero]
    return decimal.localcontext(decimal.Context(38 + 2 * n_taps, decimal.ROUND_HALF_EVEN, traps=traps))


def decimals(values: ArrayLike) -> Array:
    """The same numbers, exactly."""
    return np.frompyfunc(decimal.Decimal, 1, 1)(np.asarray(values, dtype=float))


def powers(points: Array, count: int) -> Array:
    """Rows 1, x, x^2, ... at the given points."""
    return np.cumprod([decimals(np.ones(len(points))), *[points] * (count - 1)], axis=0)


def orthonormal(rows: Array) -> Array:
    """Gram-Schmidt: row k of the result lies in the span of the first k + 1 rows."""
    basis = rows.copy()
    for k, row in enumerate(basis):
        row -= (basis[:k] @ row) @ basis[:k]
        row /= (row @ row).sqrt()
    return basis
